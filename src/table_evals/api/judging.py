"""What a benchmark says of a model as judge, and the scores that a verdict gives."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from table_evals.answers import verdicts
from table_evals.api.faults import fault
from table_evals.api.scores import Metric
from table_evals.api.transcripts import Verdict

UNSCORED = "judge_unscored"


class JudgeCase(NamedTuple):
    """One turn, as a judge is asked about it."""

    question: str
    reference: str
    paper: str  # the prediction under each rule set
    corrected: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Judging:
    """Lets users name a judge, by the option `judge` or with `table-evals judge`. With none, its metrics are absent.

    The benchmark needs a template named `judge`. It gets `question`, `ground_truth` and `prediction`, each as a JSON
    string. Only a score of exactly 1 counts as right.
    """

    # Returns the score in a judge's reply, or None if there is none, and the judge is then asked once more. The
    # default reads `Score: 1` or `{"score": 1}`, with a score of 0, 0.5 or 1.
    read: Callable[[str], float | None] = verdicts.read_verdict
    # The authors' reading, if they have one. `judge_acc` then follows it, and `judge_acc_corrected` follows `read`.
    read_as_paper: Callable[[str], float] | None = None
    # Fetches the authors' prompt, a file like a user's `judge_prompt`. Under `protocol=authors` it is sent raw.
    authors_prompt: Callable[[], Path] | None = None

    @property
    def headline(self) -> tuple[str | None, str]:
        """The metric under each rule set."""
        return ("judge_acc", "judge_acc_corrected") if self.read_as_paper else (None, "judge_acc")

    @property
    def metrics(self) -> list[Metric]:
        return [*(Metric(name) for name in self.headline if name), fault(UNSCORED)]

    def _score(self, verdict: Verdict) -> float | None:
        return next((score for score in map(self.read, verdict.replies) if score is not None), None)

    def is_unreadable(self, verdict: Verdict) -> bool:
        """Say whether the judge was asked again, and still gave no score."""
        return len(verdict.replies) > 1 and self._score(verdict) is None

    def scores(self, case: JudgeCase, verdict: Verdict) -> dict[str, float]:
        """Return the value of each of `metrics` for one turn."""
        scores = {}
        if self.read_as_paper:
            paper = verdict.paper_score
            if paper is None and case.paper and verdict.replies:
                paper = self.read_as_paper(verdict.replies[0])
            scores["judge_acc"] = float(paper == 1)
        corrected = self._score(verdict) if case.corrected else 0.0
        return scores | {self.headline[1]: float(corrected == 1), UNSCORED: float(corrected is None)}
