"""The `fetaqa_bleu` metric. Written by generate.py. Change that, not this."""

import table_evals


class FetaqaBleu(table_evals.EvaluateMetric):
    metric_name = "fetaqa_bleu"
