"""TabFact: statements that a table entails or refutes."""
