"""The `answer_match` metric."""
