"""The `judge_score` metric. Written by generate.py. Change that, not this."""

import table_evals


class JudgeScore(table_evals.EvaluateMetric):
    metric_name = "judge_score"
