"""The `answer_match` metric. Written by generate.py. Change that, not this."""

import table_evals


class AnswerMatch(table_evals.EvaluateMetric):
    metric_name = "answer_match"
