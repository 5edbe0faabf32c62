"""The `tatqa_f1` metric. Written by generate.py. Change that, not this."""

import table_evals


class TatqaF1(table_evals.EvaluateMetric):
    metric_name = "tatqa_f1"
