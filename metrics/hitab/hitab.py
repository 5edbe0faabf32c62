"""The `hitab` metric. Written by generate.py. Change that, not this."""

import table_evals


class Hitab(table_evals.EvaluateMetric):
    metric_name = "hitab"
