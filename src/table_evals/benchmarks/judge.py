"""SciTaRC's judge: its prompt, the one retry, and the scores that a verdict gives."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

from table_evals.data.files import digest
from table_evals.data.records import MAX_CONFIG_BYTES, read_text
from table_evals.errors import InputError, ModelError
from table_evals.prompting import Prompts
from table_evals.scoring import verdicts

BUDGET, RETRY_BUDGET = 512, 1024
_PLACEHOLDERS = ("question", "ground_truth", "prediction")

Ask = Callable[[Sequence[str], int], Sequence[str | None]]  # prompts and a budget to replies; None is a failure
Verdict = dict[str, Any]  # `judge`, `prompt`, and `replies`: none if there was nothing to judge, two after a retry


class Case(NamedTuple):
    question: str
    reference: str
    paper: str  # the prediction under each rule set
    corrected: str


def _read_template(path: Path) -> str:
    template = read_text(path, MAX_CONFIG_BYTES).replace("\r\n", "\n").replace("\r", "\n").strip()
    try:
        found = {name for _, name, _, _ in Formatter().parse(template) if name is not None}
        if found == set(_PLACEHOLDERS):
            template.format(**dict.fromkeys(_PLACEHOLDERS, ""))
            return template
        missing, unknown = sorted(set(_PLACEHOLDERS) - found), sorted(found - set(_PLACEHOLDERS))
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


class JudgePrompt:
    def __init__(self, path: Path | None = None, prompts: Prompts | None = None) -> None:
        self._own = _read_template(path) if path else None
        self._prompts = prompts or Prompts("scitarc")
        self.signature = f"{'user' if path else 'ours'}-{digest(self.fill(Case('q', 'g', 'p', 'p')), 8)}"

    def fill(self, case: Case) -> str:
        values = dict(zip(_PLACEHOLDERS, (case.question, case.reference, case.paper or case.corrected), strict=True))
        if self._own:
            return self._own.format(**values)
        return self._prompts.render("judge", **{name: _quoted(value) for name, value in values.items()})

    def judge(self, cases: Sequence[Case], ask: Ask, name: str) -> list[Verdict]:
        """Ask once for each prediction, and once more where the verdict cannot be read."""
        prompts = [self.fill(case) if case.paper or case.corrected else None for case in cases]

        def replies_to(wanted: Sequence[str | None], budget: int) -> dict[str, str | None]:
            distinct = list(dict.fromkeys(filter(None, wanted)))
            replies = list(ask(distinct, budget)) if distinct else []
            if len(replies) != len(distinct):
                raise ModelError(f"The judge gave {len(replies)} replies to {len(distinct)} prompts.")
            return dict(zip(distinct, replies, strict=True))

        first = replies_to(prompts, BUDGET)
        unread = [
            prompt if prompt and case.corrected and verdicts.corrected(first[prompt] or "") is None else None
            for prompt, case in zip(prompts, cases, strict=True)
        ]
        second = replies_to(unread, RETRY_BUDGET)
        if first and all(reply is None for reply in (*first.values(), *second.values())):
            raise ModelError(f"Every request to the judge {name} failed.")
        return [
            {
                "judge": name,
                "prompt": self.signature,
                "replies": [answers[key] or "" for answers, key in ((first, prompt), (second, again)) if key],
            }
            for prompt, again in zip(prompts, unread, strict=True)
        ]


def corrected_score(verdict: Mapping[str, Any]) -> float | None:
    return next((score for score in map(verdicts.corrected, verdict["replies"]) if score is not None), None)


def unreadable(verdict: Mapping[str, Any]) -> bool:
    """Return whether the judge was asked again, and still gave no score."""
    return len(verdict.get("replies", ())) > 1 and corrected_score(verdict) is None


def scores(case: Case, verdict: Mapping[str, Any]) -> dict[str, float]:
    """Only a score of exactly 1 is correct. `paper_score`, from the authors' files, stands for their reading."""
    replies = verdict["replies"]
    paper = verdict.get("paper_score", verdicts.paper(replies[0]) if case.paper and replies else 0.0)
    corrected = corrected_score(verdict) if case.corrected else 0.0
    return {
        "judge_acc": float(paper == 1),
        "judge_acc_corrected": float(corrected == 1),
        "judge_unscored": float(corrected is None),
    }
