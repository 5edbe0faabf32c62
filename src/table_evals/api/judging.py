"""What a benchmark says of a model as judge, and the scores that a verdict gives."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from table_evals.answers import verdicts
from table_evals.answers.thinking import after_thinking
from table_evals.api.faults import fault
from table_evals.api.scores import Answer, Metric
from table_evals.api.transcripts import Verdict

JUDGE_ACC = "judge_acc"
UNSCORED = "judge_unscored"
# Among an item's scores, though no task reports it: the share of its replies that only the judge accepts.
DISAGREES = "judge_disagrees"


class JudgeCase(NamedTuple):
    """One turn, as a judge is asked about it."""

    question: str
    reference: str
    paper: str  # the prediction under each rule set
    corrected: str


def visible_reply(answer: Answer) -> str:
    """Return what a person would mark: the reply without its thinking, or what a program gave in its place."""
    if "corrected" in answer.extracted:
        given = answer.extracted["corrected"]
        return "" if given is None else str(given).strip()
    return (after_thinking(answer.reply) or "").strip()


@dataclass(frozen=True, slots=True, kw_only=True)
class Judging:
    """Makes a judge's score a benchmark's headline. Every answer is then judged, with the benchmark's own prompt.

    Without one, a user can still name a judge: it gets the replies that the rules fail, and they stay the headline.
    A run with no judge lacks the judge's metrics.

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
        return (JUDGE_ACC, "judge_acc_corrected") if self.read_as_paper else (None, JUDGE_ACC)

    @property
    def metrics(self) -> list[Metric]:
        return [*(Metric(name) for name in self.headline if name), fault(UNSCORED)]

    def score(self, verdict: Verdict) -> float | None:
        """Return the first score that can be read in a verdict."""
        return next((score for score in map(self.read, verdict.replies) if score is not None), None)

    def is_unreadable(self, verdict: Verdict) -> bool:
        """Say whether the judge was asked again, and still gave no score."""
        return len(verdict.replies) > 1 and self.score(verdict) is None

    def scores(self, case: JudgeCase, verdict: Verdict) -> dict[str, float]:
        """Return the value of each of `metrics` for one turn."""
        scores = {}
        if self.read_as_paper:
            paper = verdict.paper_score
            if paper is None and case.paper and verdict.replies:
                paper = self.read_as_paper(verdict.replies[0])
            scores[JUDGE_ACC] = float(paper == 1)
        corrected = self.score(verdict) if case.corrected else 0.0
        return scores | {self.headline[1]: float(corrected == 1), UNSCORED: float(corrected is None)}

    def scores_beside(self, is_right: bool | None, answer: Answer, verdict: Verdict) -> dict[str, float | None]:
        """Return one turn's values where the judge gets only what the `corrected` rule does not pass.

        A reply that passed when its run was judged, and fails under today's rule, has no verdict, and is unscored.
        """
        if is_right is None:  # the rule leaves it out of its mean
            return {JUDGE_ACC: None, UNSCORED: 0.0, DISAGREES: None}
        if is_right or not (verdict.replies or visible_reply(answer)):
            return {JUDGE_ACC: float(is_right), UNSCORED: 0.0, DISAGREES: 0.0}
        score = self.score(verdict)
        return {JUDGE_ACC: float(score == 1), UNSCORED: float(score is None), DISAGREES: float(score == 1)}
