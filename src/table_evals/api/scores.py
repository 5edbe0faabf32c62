"""Metrics, scorers, and the scored items that results are made of."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from table_evals.answers.explanations import Explanation
from table_evals.answers.thinking import after_thinking
from table_evals.api.questions import Facet
from table_evals.errors import DefinitionError

MetricKind = Literal["score", "share", "average", "total", "time"]


class Metric(NamedTuple):
    """A figure that a task reports.

    A `score` runs from 0 to 1, and gets an interval. A `share` counts items. The other kinds measure cost: the
    `average` or the `total` of the items' values, or the `time` that their spans cover.
    """

    name: str
    kind: MetricKind = "score"
    higher_is_better: bool = True
    # For a score whose total is not the mean of its items, such as corpus BLEU. Each `Score` then gives `statistics`
    # under this metric's name, and this function turns their sums into the score, from 0 to 1.
    from_sums: Callable[[Sequence[float]], float] | None = None
    unit: str = ""  # of a cost that the report shows, such as "steps a block"
    # True if the gold alone decides which items have this score. A lost reply then adds no item to its mean.
    by_gold: bool = False

    def admits(self, value: float) -> bool:
        """Say whether a value is on this metric's scale, but for rounding."""
        return -1e-9 <= value <= 1 + 1e-9 if self.kind in ("score", "share") else math.isfinite(value)

    def total(self, summed: Sequence[float]) -> float:
        """Return `from_sums` of some statistics, and refuse a figure that is off the scale."""
        assert self.from_sums
        value = self.from_sums(summed)
        if not self.admits(value):
            raise DefinitionError(f"The `from_sums` of {self.name} returned {value!r}. A score runs from 0 to 1.")
        return value


class Score(NamedTuple):
    """What one rule set makes of one reply."""

    values: Mapping[str, float | None]  # for each of the scorer's metrics. None leaves the item out of that mean
    answer: str | None = None  # what was read from the reply. None if it held no answer, which `answered` counts
    reason: str = ""  # why it got these values, for a person who reads the report
    statistics: Mapping[str, Sequence[float]] = MappingProxyType({})  # for each metric that has `from_sums`

    @classmethod
    def of_items(cls, metric: str, value: float, items: Sequence[str]) -> "Score":
        """Return the score of an answer that is right or wrong, with the items that were read from its reply."""
        if not items:
            return cls({metric: value}, None, "no answer")
        return cls({metric: value}, " | ".join(items), "matches the gold" if value else "differs from the gold")


class Answer(NamedTuple):
    """What a method got from the model for one turn."""

    reply: str  # empty if there was none
    # By rule set: the answer itself, where it does not come from reading the reply, as when a program printed it.
    extracted: Mapping[str, object] = MappingProxyType({})
    faults: Sequence[str] = ()  # the counts that it adds to, such as `failed`
    problem: str = ""  # why there is nothing to score. It stands in for the scorer's reason
    said: str = ""  # what the model wrote, for display, where `reply` is something else, such as its program's result
    has_steps: bool = False  # it was asked to reason first, so a scorer that cannot find an answer gets only that


@dataclass(frozen=True, slots=True, kw_only=True)
class Scorer:
    """One rule set: `paper`, which gives what the authors' scorer gives, or `corrected`."""

    metrics: Sequence[Metric]  # the first is the headline
    # Gets the answer and the turn's gold. It must be pure, and take any text: a lost reply comes as an empty one.
    score: Callable[..., Score]
    # Finds the answer in a reply. Without it, `score` gets the whole reply. A judge sees what this returns.
    extract: Callable[[str], str] | None = None
    # True if `extract` and `score` find the answer among any other text. Otherwise `corrected` gets no thinking.
    finds_answer: bool = False
    right: str = ""  # the metric that is 1 for a right answer, for `pass_at_k` and `majority`. By default the headline
    version: int = 1  # raise it whenever a change can move a score. Old logs are then signed with the new
    # For the report: gets what `score` gets, and says which values were matched, missing and extra.
    explain: Callable[..., Explanation] | None = None
    # True if `score` and `explain` also get the question, as a third argument. It is empty where none was given.
    takes_question: bool = False
    for_a_lost_reply: str = ""  # what `score` gets in its place, where it would leave an empty one out of the mean
    # For `majority`: gets the `Score.answer` of two samples, the gold for its settings, and the question. It says
    # whether the first would be right if the second were the gold. By default their values are compared.
    same: Callable[[str, str, Any, str], bool] | None = None

    @property
    def headline(self) -> str:
        return self.metrics[0].name

    def arguments(self, answer: Any, gold: Any, question: str) -> tuple[Any, ...]:
        """Return what `score` and `explain` are called with."""
        return (answer, gold, question) if self.takes_question else (answer, gold)

    def read(self, reply: str, rules: str = "corrected") -> str:
        """Return what `score` gets for a reply, where this scorer is that rule set."""
        if rules == "corrected" and not self.finds_answer:
            visible = after_thinking(reply) or ""
            reply = reply if visible == reply else visible.lstrip()
        return self.extract(reply) if self.extract else reply


class ScoredTurn(NamedTuple):
    """A scored turn, as results show it."""

    question: str
    reference: str
    reply: str
    answer: str  # what the corrected rule read from the reply


class RuleScore(NamedTuple):
    """One rule set on one turn."""

    given: Any  # what its `score` got
    value: float | None  # of its headline metric
    reason: str


class TurnScoring(NamedTuple):
    """How a turn was scored."""

    gold: Any  # as the scorers got it
    by_rules: Mapping[str, RuleScore]
    problem: str  # why there was nothing to score
    verdicts: Sequence[str]  # what a judge said
    reason: str  # its part of its item's


class Step(NamedTuple):
    """One step on the way to an answer, for a reader."""

    title: str
    text: str = ""
    code: str = ""
    output: str = ""
    error: str = ""


@dataclass(slots=True, kw_only=True)
class Item:
    """A scored question: the unit of every mean."""

    id: str
    cluster: str
    scores: dict[str, float | None]  # by metric. None where a rule leaves the item out of its mean
    turns: list[ScoredTurn]
    reason: str
    facets: Mapping[str, Facet] = field(default_factory=dict)
    statistics: Mapping[str, Sequence[float]] = field(default_factory=dict)  # for each metric that has `from_sums`
    weight: float = 1.0  # the items that it stands for, where its run stopped early
    had_tables: bool = True  # as its transcript says
    cut_short: float = 0.0  # the share of its replies that used their whole budget before they gave an answer
    span: tuple[float, float] | None = None  # an episode's start and end, on its first item
    tokens: tuple[int, int] = (0, 0)  # read and written
    dollars: float | None = None  # as a user's function reported them, on an episode's first item
    right: Sequence[bool | None] = ()  # each turn's answer, by the corrected rule. None where that leaves it out
    scorings: Sequence[TurnScoring] = ()  # for each turn
    steps: Sequence[Step] = ()  # such as a plan, a program's attempts or an agent's steps
    own_steps: Sequence[int] | None = None  # where items share their steps: the places of those that answer this one
    trace: str = ""  # any more for a reader, as plain text
    outcomes: Sequence[object] = ()  # what the method returned for each sample of an episode, on its first item
