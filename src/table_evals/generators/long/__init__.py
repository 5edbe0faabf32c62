"""`table-evals generate long`: long, related tables with questions."""
