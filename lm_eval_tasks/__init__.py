"""The YAML tasks and groups, written by `generate.py`."""
