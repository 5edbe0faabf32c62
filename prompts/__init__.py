"""Jinja templates, one folder per benchmark."""
