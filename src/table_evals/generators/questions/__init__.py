"""`table-evals generate questions`: what an analyst would ask of a user's own tables."""
