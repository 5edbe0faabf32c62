"""The `wikitq_accuracy` metric."""
