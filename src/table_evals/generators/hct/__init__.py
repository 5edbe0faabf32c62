"""`table-evals generate hct`: human-centric tables with questions."""
