"""The `wikitq_accuracy` metric. Written by generate.py. Change that, not this."""

import table_evals


class WikitqAccuracy(table_evals.EvaluateMetric):
    metric_name = "wikitq_accuracy"
