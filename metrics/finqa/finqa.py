"""The `finqa` metric. Written by generate.py. Change that, not this."""

import table_evals


class Finqa(table_evals.EvaluateMetric):
    metric_name = "finqa"
