"""The `tolerance_match` metric. Written by generate.py. Change that, not this."""

import table_evals


class ToleranceMatch(table_evals.EvaluateMetric):
    metric_name = "tolerance_match"
