"""The `tablebench` metric. Written by generate.py. Change that, not this."""

import table_evals


class Tablebench(table_evals.EvaluateMetric):
    metric_name = "tablebench"
