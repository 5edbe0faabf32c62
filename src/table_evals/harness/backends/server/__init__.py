"""Models behind HTTP: local servers and hosted APIs."""
