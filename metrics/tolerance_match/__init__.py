"""The `tolerance_match` metric."""
