"""What turns a definition into tasks and scores: the registry, loading, grading, repeats and judging."""
