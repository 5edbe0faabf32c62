"""The `tabfact_accuracy` metric. Written by generate.py. Change that, not this."""

import table_evals


class TabfactAccuracy(table_evals.EvaluateMetric):
    metric_name = "tabfact_accuracy"
