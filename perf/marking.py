"""How often the `corrected` rules differ from labels on real replies.

`python -m perf.marking POOL LABELS` prints the rates. Both are JSON Lines files, joined on `key`.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from table_evals.core import registry
from table_evals.core.grading import checked_score


class Rate(NamedTuple):
    errors: int
    replies: int

    @property
    def share(self) -> float:
        return self.errors / self.replies

    def __str__(self) -> str:
        return f"{self.errors} of {self.replies} ({self.share:.1%})"


class ErrorRates(NamedTuple):
    missed: Rate  # of the right replies
    missed_where_asked: Rate  # of those whose prompt asked for an answer line
    passed: Rate  # of the wrong replies


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def passes(row: Any, *, with_question: bool = True) -> bool:
    """Say whether a reply of the pool gets the full `corrected` headline."""
    definition = registry.definition(row["benchmark"])
    scorer = definition.scorers["corrected"]
    gold = definition.reward.gold(row["reference"], {})
    question = row["question"] if with_question else ""
    score = checked_score(definition, "corrected", scorer.read(row["reply"]), gold, question)
    return score.values[scorer.headline] == 1


def error_rates(pool: Sequence[Any], labels: Sequence[Any], *, with_questions: bool) -> ErrorRates:
    """Borderline labels are left out."""
    rows = {row["key"]: row for row in pool}
    right = [rows[label["key"]] for label in labels if label["right"] and not label["borderline"]]
    wrong = [rows[label["key"]] for label in labels if not label["right"] and not label["borderline"]]
    missed = [row for row in right if not passes(row, with_question=with_questions)]
    return ErrorRates(
        missed=Rate(len(missed), len(right)),
        missed_where_asked=Rate(*(sum(row["asked_for_answer_line"] for row in some) for some in (missed, right))),
        passed=Rate(sum(passes(row, with_question=with_questions) for row in wrong), len(wrong)),
    )


if __name__ == "__main__":
    for is_given in (True, False):
        rates = error_rates(*(read_lines(Path(name)) for name in sys.argv[1:3]), with_questions=is_given)
        print("With questions:" if is_given else "Without:", *(f"{k} {v};" for k, v in rates._asdict().items()))
