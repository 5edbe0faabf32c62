"""The `dabench` metric. Written by generate.py. Change that, not this."""

import table_evals


class Dabench(table_evals.EvaluateMetric):
    metric_name = "dabench"
