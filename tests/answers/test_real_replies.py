"""The rules against model-labelled real replies. The manual gives these error rates."""

import os
from pathlib import Path

import pytest

from perf.marking import error_rates, read_lines


@pytest.fixture
def marking():
    folder = os.environ.get("TABLE_EVALS_REPLIES")
    if not folder:
        pytest.skip("needs real replies: set TABLE_EVALS_REPLIES")
    return Path(folder) / "marking"


@pytest.mark.parametrize("labels", ["labels.jsonl", Path(__file__).parents[1] / "cases/marking/fresh_labels.jsonl"])
@pytest.mark.parametrize("with_questions", [True, False])
def test_few_right_replies_are_missed_and_hardly_any_wrong_one_passes(marking, labels, with_questions):
    pool = read_lines(marking / "pool.jsonl")
    rates = error_rates(pool, read_lines(marking / labels), with_questions=with_questions)
    assert rates.missed.share <= 0.10
    assert rates.missed_where_asked.share <= 0.08
    assert rates.passed.share <= 0.01
