"""One definition per benchmark. The registry finds each by itself: see `table_evals.core.registry`."""
