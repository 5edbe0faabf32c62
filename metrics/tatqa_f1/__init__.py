"""The `tatqa_f1` metric."""
