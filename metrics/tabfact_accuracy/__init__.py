"""The `tabfact_accuracy` metric."""
