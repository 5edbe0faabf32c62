"""SciTaRC: a question about a paper's tables, with or without a plan, answered in words or by a program."""
