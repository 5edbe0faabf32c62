"""The `judge_score` metric."""
