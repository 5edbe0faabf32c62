"""The `hct_f1` metric. Written by generate.py. Change that, not this."""

import table_evals


class HctF1(table_evals.EvaluateMetric):
    metric_name = "hct_f1"
