"""Scores the files that the benchmarks' own scripts write, as they are."""
