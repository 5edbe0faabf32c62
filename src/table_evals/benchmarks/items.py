"""A scored item, and the metrics that all benchmarks share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from table_evals.benchmarks.judge import unreadable
from table_evals.scoring.rules import mean

Transcript = dict[str, Any]


class Metric(NamedTuple):
    name: str
    # A score gets an interval. A share counts items; an average, a total and a time measure cost.
    kind: Literal["score", "share", "average", "total", "time"] = "score"
    higher_is_better: bool = True


def fault(name: str) -> Metric:
    return Metric(name, "share", higher_is_better=False)


ANSWERED = Metric("answered", "share")
FAULTS = (fault("too_long"), fault("unfinished"), fault("failed"), fault("refused"), fault("reply_cut"))


class Turn(NamedTuple):
    question: str
    reference: str
    reply: str
    answer: str  # what the corrected rule read from the reply


@dataclass(slots=True, kw_only=True)
class Item:
    id: str
    cluster: str  # the table, block or paper that it shares with other items
    scores: dict[str, float | None]  # None where a rule leaves the item out of its mean
    turns: list[Turn]
    reason: str
    facets: Mapping[str, str | Sequence[str]] = field(default_factory=dict)  # its groups in breakdowns
    span: tuple[float, float] | None = None  # an agent's start and end, on the first item of its block
    tokens: tuple[int, int] = (0, 0)  # read and written
    trace: str = ""
    doc: Mapping[str, Any] | None = None


def covered_time(spans: Iterable[tuple[float, float] | None]) -> float:
    """Return the time during which at least one span ran: wall-clock time, less any pause before a resume."""
    seconds, reached = 0.0, float("-inf")
    for start, end in sorted(filter(None, spans)):
        seconds += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return seconds


def aggregate(items: Sequence[Item], metric: Metric) -> float:
    if metric.kind == "time":
        return covered_time(item.span for item in items)
    values = (item.scores.get(metric.name) for item in items)
    return float(sum(filter(None, values))) if metric.kind == "total" else mean(values)


def _faults(step: Mapping[str, Any]) -> list[str]:
    return [*([step["status"]] if "status" in step else []), *(["reply_cut"] if step.get("cut") else [])]


def fault_shares(steps: Sequence[Mapping[str, Any]], *, any_step: bool = False) -> dict[str, float]:
    """Return the share of an item's turns with each fault, or with `any_step` whether any step had it."""
    counts = Counter(name for step in steps for name in _faults(step))
    return {m.name: float(counts[m.name] > 0) if any_step else counts[m.name] / max(len(steps), 1) for m in FAULTS}


def fault_reason(steps: Sequence[Mapping[str, Any]]) -> str:
    """Return why the model gave no usable reply, or nothing if it did."""
    for step in steps:
        if step.get("status") == "unfinished":
            return "the reasoning never ended"
        if "status" in step:
            return f"{step['status'].replace('_', ' ')}: {step.get('error', '')}"
    return ""


_CAUTIONS = {
    "too_long": "had a prompt too long for the context window. It was not cut or answered (`too_long`).",
    "unfinished": "had reasoning that never ended, and so no answer. Raise the option `reasoning` (`unfinished`).",
    "failed": "had a request that got no reply. It counts as unanswered, and a rerun asks again (`failed`).",
    "refused": "had a request that the model or its content filter refused. It counts as unanswered (`refused`).",
    "reply_cut": "had a reply that used its whole budget. See --gen_kwargs max_gen_toks=N (`reply_cut`).",
    "truncated": "had the middle of their tables cut out, to fit the context window (`truncated`).",
    "shortened": "had their oldest steps dropped, to fit the context window (`shortened`).",
    "judge_unscored": "got no readable verdict, and count as wrong. The judge's requests failed, or it is too weak "
    "(`judge_unscored`).",
    "blank": "had a blank reply, which counts as unanswered.",
}


def _is_blank(step: Mapping[str, Any]) -> bool:
    return not _faults(step) and not step.get("text", "").strip()


def cautions(transcripts: Sequence[Transcript]) -> list[str]:
    """Return a sentence for each thing that went wrong with some of the items."""
    counts: Counter[str] = Counter()
    causes = {}
    for transcript in transcripts:
        steps = transcript["steps"]
        counts.update({name for step in steps for name in _faults(step)})
        counts.update(name for name in ("truncated", "shortened") if transcript["outcome"].get(name))
        counts["judge_unscored"] += unreadable(transcript["outcome"].get("verdict") or {})
        counts["blank"] += any(map(_is_blank, steps))
        for step in steps:
            if step.get("status") == "failed" and step.get("error"):
                causes["failed"] = f" The last cause: {step['error'][:300]}"
    return [
        f"{counts[name]} of {len(transcripts)} items {text}{causes.get(name, '')}"
        for name, text in _CAUTIONS.items()
        if counts[name]
    ]
