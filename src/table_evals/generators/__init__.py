"""Generators of question sets whose answers come from SQL."""
