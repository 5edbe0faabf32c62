"""Stored runs: their identity, and how they are read, merged, scored again, compared and judged."""
