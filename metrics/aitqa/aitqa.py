"""The `aitqa` metric. Written by generate.py. Change that, not this."""

import table_evals


class Aitqa(table_evals.EvaluateMetric):
    metric_name = "aitqa"
