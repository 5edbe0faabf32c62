"""Reads replies and compares values, for the rules of every benchmark. All of it is pure."""
