"""The `hct_f1` metric."""
