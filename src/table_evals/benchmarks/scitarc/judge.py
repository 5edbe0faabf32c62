"""SciTaRC's judge. Copies of `judge_score` that were published with an earlier release import all of these names."""

from pathlib import Path

from table_evals.api.judging import Ask, Case, Judge, Judging
from table_evals.api.prompts import Prompts, package_folder
from table_evals.scoring import verdicts

__all__ = ["JUDGING", "TEMPLATES", "Ask", "Case", "JudgePrompt", "scores"]


def _authors_prompt() -> Path:
    from table_evals.dataset_builders import scitarc as builder  # a metric's Space has no builders

    return builder.source().get(builder.JUDGE_PROMPT)


JUDGING = Judging(read_as_paper=verdicts.paper, authors_prompt=_authors_prompt)
TEMPLATES = package_folder("prompts") / "scitarc"

scores = JUDGING.scores


class JudgePrompt(Judge):
    """The judge with our template, or with the user's file at `path`."""

    def __init__(self, path: Path | None = None) -> None:
        super().__init__(JUDGING, Prompts("scitarc", TEMPLATES), path)
