"""One definition per benchmark. The registry finds each by itself: see `table_evals.api.registry`."""
