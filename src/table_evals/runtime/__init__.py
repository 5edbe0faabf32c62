"""Drives episodes through a model: ordering, the context window, resuming and usage."""
