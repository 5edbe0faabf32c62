"""Gets a judge's verdicts: its prompt, and the one retry."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from string import Formatter

from table_evals.api.definition import Definition
from table_evals.api.judging import JudgeCase, Judging
from table_evals.api.prompts import Prompts
from table_evals.api.transcripts import Verdict, to_json
from table_evals.core.templates import judge_prompts_for
from table_evals.errors import InputError, ModelError
from table_evals.files import digest
from table_evals.options import Options, ProtocolOptions
from table_evals.records import MAX_CONFIG_BYTES, read_text
from table_evals.runtime.transcript import Recording, samples_in

BUDGET = 512
RETRY_BUDGET = 1024
_PLACEHOLDERS = ("question", "ground_truth", "prediction")
AskJudge = Callable[[Sequence[str], int], Sequence[str | None]]  # prompts and a budget to replies; None is a failure


class RawPrompt(str):
    """A prompt that is to be completed as it stands. An `AskJudge` that can do so has a true `takes_raw`."""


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


def _replies(ask: AskJudge, prompts: Sequence[str | None], budget: int) -> dict[str, str | None]:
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
        self.signature = f"{owner}-{digest(self.fill(JudgeCase('q', 'g', 'p', 'p')), 8)}"

    def signature_with(self, ask: AskJudge) -> str:
        """Return the signature of the prompt as this model gets it."""
        return f"{self.signature}-raw" if self._is_raw and getattr(ask, "takes_raw", False) else self.signature

    def fill(self, case: JudgeCase) -> str:
        """Return the prompt for a case."""
        values = dict(zip(_PLACEHOLDERS, (case.question, case.reference, case.paper or case.corrected), strict=True))
        if self._own:
            text = self._own.format(**values)
            return RawPrompt(text) if self._is_raw else text
        return self._prompts.render("judge", **{name: _quoted(value) for name, value in values.items()})

    def judge(self, cases: Sequence[JudgeCase], ask: AskJudge, name: str) -> list[Verdict]:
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


def judge_for(definition: Definition, options: Options) -> Judge:
    """Return what gets the verdicts of a benchmark that can have a judge."""
    assert definition.judging
    as_authors = bool(options.judge) and isinstance(options, ProtocolOptions) and options.follows_authors
    prompts = judge_prompts_for(definition, options)
    return Judge(definition.judging, prompts, options.judge_prompt, as_authors=as_authors)


def add_verdicts(recording: Recording, verdicts: Iterator[Verdict], turns: int) -> None:
    """Put the next verdicts into a recording, one for each turn of each sample, in place of any that it has."""
    for sample in samples_in(recording):
        logged = [to_json(next(verdicts)) for _ in range(turns)]
        if turns == 1:
            sample["outcome"]["verdict"] = logged[0]
        else:
            sample["outcome"]["verdicts"] = logged
