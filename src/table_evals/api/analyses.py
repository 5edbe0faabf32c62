"""What a benchmark adds to `score` and the report beyond its metrics: its paper's analyses, and published scores."""

import csv
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from table_evals.api.scores import Item


@dataclass(frozen=True, slots=True)
class Estimate:
    """A score, or a difference of two, with its 95% interval."""

    value: float
    clusters: int
    error: float | None = None  # this and the rest are None with fewer than two clusters
    low: float | None = None
    high: float | None = None
    p_value: float | None = None  # of a difference


SignatureFields = Mapping[str, str]  # the fields of a signature
FindingCell = str | int | float | Estimate | None


class ScoredRun(Protocol):
    """One model's scored items on one task."""

    @property
    def name(self) -> str: ...
    @property
    def plain_name(self) -> str: ...
    @property
    def task(self) -> str: ...
    @property
    def items(self) -> Sequence[Item]: ...
    @property
    def headline(self) -> tuple[str | None, str]: ...
    @property
    def signed(self) -> SignatureFields: ...

    def gain_over(self, other: "ScoredRun", metric: str, ids: Sequence[str]) -> Estimate:
        """Return the paired difference from another run, on some items that both have."""


class Chart(NamedTuple):
    """How the report draws a finding. Its first columns name the rows."""

    # lines: a line for each column. intervals: a point and its interval for each row. shares: a row's parts as one bar.
    kind: Literal["lines", "intervals", "shares"]
    values: Sequence[int]  # the columns that are drawn
    names: int = 1  # how many columns name a row
    places: Sequence[float] = ()  # of the rows along the axis of `lines`


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A small table."""

    name: str  # its key in `score --json`
    title: str
    about: Sequence[ScoredRun]  # the results that it comes from
    headers: Sequence[str]
    rows: Sequence[Sequence[FindingCell]]
    notes: Sequence[str] = ()
    chart: Chart | None = None
    ids: Sequence[Sequence[str]] = ()  # of each row's items, where a row is about only some


# It gets all of its benchmark's results that are not partial.
Analysis = Callable[[Sequence[ScoredRun]], Iterable[Finding]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Rescoring:
    """An option that changes only the scores, so that `score --OPTION` can give a finished run another value."""

    option: str  # a number, of the benchmark's own options
    curve: Sequence[float]  # the values for a flag with none
    apply: Callable[[Any, float], Any]  # returns a question as `load` gives it under a value


class PublishedScore(NamedTuple):
    task: str
    model: str
    metric: str  # as the task reports it
    value: float  # from 0 to 1
    source: str
    is_second_hand: bool = False  # it was copied from someone who quotes its source
    group: str = ""  # of a breakdown, as `facet=label`. Empty for the whole task
    setting: str = ""  # a field that the run's signature must have, as `name=value`
    scorer: str = ""  # such as `a judge`, if it was not scored by the rule that gives `metric` here


def _our_prompt(signed: SignatureFields) -> Sequence[str]:
    return ["The published runs had prompts and methods of their own, and some were fine-tuned."]


@dataclass(frozen=True, slots=True, kw_only=True)
class Published:
    """Other people's scores. They are shown only beside a run of the whole set, on the pinned data."""

    scores: Callable[[], Sequence[PublishedScore]]
    items: Mapping[str, int]  # of each whole task, or of the benchmark's name where it pools its tasks
    # Gets a run's signature, and returns a sentence for each way in which its protocol is not the published runs'.
    differences: Callable[[SignatureFields], Sequence[str]] = _our_prompt
    caveat: str = ""  # that holds for every run
    window: int | None = None  # tokens, if their runs cut long tables. A run that cut to fewer is not set beside them


def read_published(path: Path) -> list[PublishedScore]:
    """Read a CSV file with a column for each field of `PublishedScore`.

    `value` is out of 100, and the column `second_hand` has `yes` or `no`.
    `group`, `setting` and `scorer` may be left out.
    """
    with path.open(encoding="utf-8", newline="") as file:
        return [
            PublishedScore(
                task=row["task"],
                model=row["model"],
                metric=row["metric"],
                value=round(float(row["value"]) / 100, 10),
                source=row["source"],
                is_second_hand={"yes": True, "no": False}[row["second_hand"]],
                group=row.get("group", ""),
                setting=row.get("setting", ""),
                scorer=row.get("scorer", ""),
            )
            for row in csv.DictReader(file)
        ]
