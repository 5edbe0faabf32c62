"""Runs a model's code with no network, no view of the user's files, and limits."""
