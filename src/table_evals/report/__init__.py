"""Reads runs, compares them and writes them up."""
