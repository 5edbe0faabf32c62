import os
from pathlib import Path

import pytest

from support import json_lines, write_lines
from table_evals.core.task import Task


@pytest.fixture
def replies():
    folder = os.environ.get("TABLE_EVALS_REPLIES")
    if not folder:
        pytest.skip("needs the authors' replies: set TABLE_EVALS_REPLIES")
    return Path(folder)


@pytest.fixture
def scored(real_data, cli, tmp_path):
    """Scores a prediction for each question of a task, as `score --task` does."""

    def score(task, predict):
        records = [{"id": one.id, "prediction": predict(one)} for one in Task.named(task).questions]
        (line,) = json_lines(cli("score", write_lines(tmp_path / "p.jsonl", records), "--task", task, "--json"))
        return line

    return score
