"""The `structured_f1` metric."""
