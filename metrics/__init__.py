"""One folder per `evaluate` metric."""
