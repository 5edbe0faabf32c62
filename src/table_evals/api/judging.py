"""A model as judge: its prompt, the one retry, and the scores that a verdict gives."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Formatter
from typing import NamedTuple

from table_evals.api.faults import fault
from table_evals.api.prompts import Prompts
from table_evals.api.scores import Metric
from table_evals.api.transcripts import Verdict
from table_evals.data.records import MAX_CONFIG_BYTES, read_text
from table_evals.errors import InputError, ModelError
from table_evals.files import digest
from table_evals.scoring import verdicts

BUDGET = 512
RETRY_BUDGET = 1024
UNSCORED = "judge_unscored"
_PLACEHOLDERS = ("question", "ground_truth", "prediction")

Ask = Callable[[Sequence[str], int], Sequence[str | None]]  # prompts and a budget to replies; None is a failure


class RawPrompt(str):
    """A prompt that is to be completed as it stands. An `Ask` that can do so has a true `takes_raw`."""


class Case(NamedTuple):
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
    read: Callable[[str], float | None] = verdicts.corrected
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

    def scores(self, case: Case, verdict: Verdict) -> dict[str, float]:
        """Return the value of each of `metrics` for one turn."""
        scores = {}
        if self.read_as_paper:
            paper = verdict.paper_score
            if paper is None and case.paper and verdict.replies:
                paper = self.read_as_paper(verdict.replies[0])
            scores["judge_acc"] = float(paper == 1)
        corrected = self._score(verdict) if case.corrected else 0.0
        return scores | {self.headline[1]: float(corrected == 1), UNSCORED: float(corrected is None)}


def _read_template(path: Path) -> str:
    template = read_text(path, MAX_CONFIG_BYTES).replace("\r\n", "\n").replace("\r", "\n").strip()
    try:
        found = {name for _, name, _, _ in Formatter().parse(template) if name is not None}
        if found == set(_PLACEHOLDERS):
            template.format(**dict.fromkeys(_PLACEHOLDERS, ""))
            return template
        missing = sorted(set(_PLACEHOLDERS) - found)
        unknown = sorted(found - set(_PLACEHOLDERS))
        problem = f"lacks {{{missing[0]}}}" if missing else f"has the unknown placeholder {{{unknown[0]}}}"
    except (ValueError, KeyError, IndexError) as error:
        problem = f"cannot be filled ({error})"
    raise InputError(
        f"The judge prompt {path} {problem}. It needs {{question}}, {{ground_truth}} and {{prediction}}, "
        "and any other brace written twice: {{ and }}."
    )


def _quoted(value: str) -> str:
    """A JSON string stays on its line, so an answer cannot pass for part of the prompt."""
    text = json.dumps(value, ensure_ascii=False).replace("[Evaluation", "\\u005bEvaluation")
    return text.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}).replace("<|", "\\u003c|")


def _replies(ask: Ask, prompts: Sequence[str | None], budget: int) -> dict[str, str | None]:
    distinct = list(dict.fromkeys(filter(None, prompts)))
    replies = list(ask(distinct, budget)) if distinct else []
    if len(replies) != len(distinct):
        raise ModelError(f"The judge gave {len(replies)} replies to {len(distinct)} prompts.")
    return dict(zip(distinct, replies, strict=True))


class Judge:
    """Gets verdicts for one benchmark, with its template, or with the user's file at `path`."""

    def __init__(
        self, judging: Judging, prompts: Prompts, path: Path | None = None, *, as_authors: bool = False
    ) -> None:
        self._judging = judging
        self._prompts = prompts
        prompts.require("judge", "ground_truth", "prediction")
        self._is_raw = as_authors and judging.authors_prompt is not None
        owner = "user" if path else "ours"
        if as_authors and judging.authors_prompt and not path:
            path = judging.authors_prompt()
            owner = "authors"
        self._own = _read_template(path) if path else None
        self.signature = f"{owner}-{digest(self.fill(Case('q', 'g', 'p', 'p')), 8)}"

    def signature_with(self, ask: Ask) -> str:
        """Return the signature of the prompt as this model gets it."""
        return f"{self.signature}-raw" if self._is_raw and getattr(ask, "takes_raw", False) else self.signature

    def fill(self, case: Case) -> str:
        """Return the prompt for a case."""
        values = dict(zip(_PLACEHOLDERS, (case.question, case.reference, case.paper or case.corrected), strict=True))
        if self._own:
            text = self._own.format(**values)
            return RawPrompt(text) if self._is_raw else text
        return self._prompts.render("judge", **{name: _quoted(value) for name, value in values.items()})

    def judge(self, cases: Sequence[Case], ask: Ask, name: str) -> list[Verdict]:
        """Ask once for each prediction, and once more where the verdict cannot be read."""
        prompts = [self.fill(case) if case.paper or case.corrected else None for case in cases]
        first = _replies(ask, prompts, BUDGET)
        unread = [
            prompt if prompt and case.corrected and self._judging.read(first[prompt] or "") is None else None
            for prompt, case in zip(prompts, cases, strict=True)
        ]
        second = _replies(ask, unread, RETRY_BUDGET)
        if first and all(reply is None for reply in (*first.values(), *second.values())):
            raise ModelError(f"Every request to the judge {name} failed.")
        signature = self.signature_with(ask)
        found = []
        for prompt, again in zip(prompts, unread, strict=True):
            said = tuple(replies[key] or "" for replies, key in ((first, prompt), (second, again)) if key)
            found.append(Verdict(replies=said, judge=name, prompt=signature))
        return found
