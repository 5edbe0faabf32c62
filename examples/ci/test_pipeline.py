"""A test that fails when a pipeline answers worse than it did.

python examples/ci/test_pipeline.py   # stores today's answers as the baseline. Commit it without report.html
pytest examples/ci/test_pipeline.py
"""

import shutil
from pathlib import Path

import table_evals

TASK = "table_evals_custom"
QUESTIONS = Path(__file__).parents[1] / "bakery"
BASELINE = Path(__file__).parent / "baseline"


def pipeline(turn):
    """Your retriever, agent or model goes here. This one knows only what a product costs."""
    frame = turn.tables[0].frame()
    named = frame[[name in turn.text for name in frame["product"]]]
    return named["price"].iloc[0] if len(named) else None


def test_the_pipeline_is_no_worse(tmp_path):
    table_evals.evaluate(pipeline, TASK, data=QUESTIONS, against=BASELINE, out=tmp_path)
    result = table_evals.gate(tmp_path, against=BASELINE, max_drop=0.02)  # in a small set, few drops are significant
    assert result.passed, result.summary


if __name__ == "__main__":
    shutil.rmtree(BASELINE, ignore_errors=True)
    table_evals.evaluate(pipeline, TASK, data=QUESTIONS, label="baseline", out=BASELINE)
