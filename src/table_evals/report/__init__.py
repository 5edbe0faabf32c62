"""Writes runs up: the page, and tables for terminals and papers."""
