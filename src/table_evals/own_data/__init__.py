"""Reads a user's own question set: its questions, the table files that they name, and their saved queries."""
