"""LongTableBench's `evaluate` metric."""

import warnings
from typing import Any

from table_evals.answers import golds
from table_evals.answers.averages import mean
from table_evals.answers.rule_sets import is_paper
from table_evals.api import InputError, MetricSpec
from table_evals.benchmarks.longtablebench import paper_rules as longtablebench_paper
from table_evals.benchmarks.longtablebench import rules as longtablebench


def _warn_of_unfenced(predictions: list[str | None], decoded: list[Any], scores: list[float]) -> None:
    lost = sum(
        not score and "```" not in (reply or "") and longtablebench.score(reply, gold) > 0
        for reply, gold, score in zip(predictions, decoded, scores, strict=True)
    )
    if lost:
        warnings.warn(
            f"{lost:,} of {len(scores):,} predictions hold a right value and score 0. The `paper` rules need a fenced "
            "answer, a gold that is a list or a row, and the authors' spellings of values. "
            'Pass rules="corrected" to read them as they are.',
            stacklevel=5,
        )


def _compute(
    predictions: list[str | None],
    references: list[str],
    question_types: list[str] | None = None,
    rules: str = "paper",
    questions: list[str] | None = None,
) -> dict[str, float | dict[str, float]]:
    """Takes replies, golds as JSON text, `rules`, and perhaps `question_types` and `questions`.

    Returns f1, and f1 by type.
    """
    decoded = golds.decode_references(references)
    if is_paper(rules):
        scores = list(map(longtablebench_paper.score, predictions, decoded))
        _warn_of_unfenced(predictions, decoded, scores)
    else:
        scores = list(map(longtablebench.score, predictions, decoded, golds.questions_for(references, questions)))
    if question_types is None:
        return {"f1": mean(scores)}
    if len(kinds := list(question_types)) != len(scores):
        raise InputError(f"There are {len(kinds)} question_types for {len(scores)} predictions.")
    by_type = {kind: mean(s for s, k in zip(scores, kinds, strict=True) if k == kind) for kind in dict.fromkeys(kinds)}
    return {"f1": mean(scores), "f1_by_type": by_type}


STRUCTURED_F1 = MetricSpec(
    name="structured_f1",
    description="F1 between the list or the row in a reply and a LongTableBench gold.",
    citation="Li et al., LongTableBench, Findings of EMNLP 2025",
    example=('```\n["1,200", "Oslo"]\n```', '[1200, "Oslo"]'),
    compute=_compute,
)
