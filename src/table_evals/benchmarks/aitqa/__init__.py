"""AIT-QA: look-ups in the tables of airlines' annual reports."""
