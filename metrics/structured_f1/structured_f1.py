"""The `structured_f1` metric. Written by generate.py. Change that, not this."""

import table_evals


class StructuredF1(table_evals.EvaluateMetric):
    metric_name = "structured_f1"
