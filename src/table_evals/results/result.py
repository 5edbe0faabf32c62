"""One model's scored items on one task, wherever they came from."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType

from table_evals.answers.averages import mean
from table_evals.api import Definition, Estimate, Item, Metric, ScoredRun, TaskSpec
from table_evals.api.judging import JUDGE_ACC, UNSCORED
from table_evals.api.optional_metrics import SPREAD
from table_evals.files import digest
from table_evals.results import signature
from table_evals.results.boundaries import ONE_LOOK, Look
from table_evals.results.early_stop import EarlyStop
from table_evals.results.identity import Identity
from table_evals.results.statistics import ScoreSample, difference
from table_evals.results.usage import Usage
from table_evals.runtime.episode import LOST

log = logging.getLogger(__name__)


_LOSSES = (*LOST, "unfinished")  # the counts of items that score 0 with no answer weighed

Rescored = Mapping[str, float]  # values of the options of `Rescoring`, by name
AS_RUN: Rescored = MappingProxyType({})


def is_pinned(revision: str) -> bool:
    """Say whether a signature's `data` is a whole release, as it was published."""
    return "unpinned" not in revision and "partial" not in revision


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


@dataclass(frozen=True, slots=True, kw_only=True)
class IdFaults:
    """The ids in which a file of predictions and its task do not match."""

    missing: Sequence[str]
    unknown: Sequence[str]
    repeated: Sequence[str]
    conflicting: Sequence[str]  # those of the task's that are repeated with other predictions


@dataclass(eq=False, kw_only=True)
class Result:
    source: str  # the file or folder, as the user named it
    model: str  # or the run's label
    task: str
    definition: Definition
    items: list[Item]
    identity: Identity = field(default_factory=Identity)
    place: str = ""  # the folder that holds all its sample logs
    step: int | None = None
    notes: list[str] = field(default_factory=list)  # all that a reader must know before trusting the scores
    spec: TaskSpec | None = None  # these two find the items' tables again
    options: Mapping[str, object] = field(default_factory=dict)
    estimated_tokens: bool = False
    usage: Usage | None = None
    is_pooled: bool = False  # it is made of several tasks
    stratum: str | None = None  # a facet whose groups weigh alike in every mean
    gaps: list[str] = field(default_factory=list)  # what it lacks of what was planned. With any, it has no headline
    absent: list[str] = field(default_factory=list)  # other tasks of its run, which left no result
    unfinished_run: str = ""  # a run that was started in its folder, and left no result
    altered: int = 0  # samples that fail their checksum
    has_old_weights: bool = False  # a later run in its folder found that the server's had changed
    unpredicted: int = 0  # items that a file of predictions lacks, or is in two minds about
    ids: IdFaults | None = None  # of such a file
    repeated: int = 0  # items whose id an earlier item of the same task has
    shared_name: str = ""  # its model's name, if `model` had to be changed to tell it from another run
    stops: Sequence[EarlyStop] = ()  # of each of its tasks that had `against` or `precision`
    mixed: list[str] = field(default_factory=list)  # of an average: the settings in which its tasks differ

    @property
    def benchmark(self) -> str:
        return self.definition.name

    @property
    def ended(self) -> float:
        """When its run ended, or 0 if that is not known."""
        return self.usage.ended if self.usage else 0.0

    @property
    def signature(self) -> str:
        return self.identity.signature

    @property
    def signed(self) -> dict[str, str]:
        """The fields of its signature."""
        return signature.read(self.signature)

    @property
    def estimates(self) -> list[EarlyStop]:
        """The records of those of its tasks that stopped before their end."""
        return [stop for stop in self.stops if stop.is_estimate]

    @cached_property
    def replies_digest(self) -> str:
        """What tells it from another run wherever it is moved, and under any later rules."""
        return digest(sorted([item.id, *(turn.reply for turn in item.turns)] for item in self.items))

    @property
    def look(self) -> Look | None:
        """What its intervals must allow for. None for an average of tasks that each stopped on a test of their own."""
        tested = [stop for stop in self.estimates if stop.baseline]
        if not tested:
            return ONE_LOOK
        return None if self.is_pooled else tested[0].look

    def look_beside(self, other: "Result") -> Look | None:
        """Return what a difference of two runs must allow for. Looks that did not stop a run were still taken."""
        if self.look is None or other.look is None:
            return None
        looks = [self.look, other.look]
        for one, baseline in ((self, other), (other, self)):
            tested = (stop for stop in one.stops if stop.baseline and not one.is_pooled)
            looks += (stop.look for stop in tested if stop.baseline_replies == baseline.replies_digest)
        return min(looks, key=lambda look: look.level)

    def gain_over(self, other: ScoredRun, metric: str, ids: Sequence[str]) -> Estimate:
        """Return the paired difference from another run, on some items that both have."""
        before = {item.id: item for item in other.items if item.turns}
        after = {item.id: item for item in self.items if item.turns}
        clusters = [before[name].cluster for name in ids]
        return difference(
            ScoreSample.of([before[name].scores[metric] for name in ids], clusters),
            ScoreSample.of([after[name].scores[metric] for name in ids], clusters),
            self.look_beside(other) if isinstance(other, Result) else self.look,
        )

    @cached_property
    def truncated(self) -> float:
        """The share of the items that had the middle of their tables cut out."""
        return mean(float(any(getattr(one, "truncated", None) for one in item.outcomes)) for item in self.items)

    @cached_property
    def left_out_by_paper(self) -> float:
        """The share of the items whose replies the `paper` rule leaves out of its means, which raises them."""
        name = self.headline[0]
        return mean(float(bool(item.turns) and item.scores.get(name) is None) for item in self.items) if name else 0.0

    @property
    def paper_mark(self) -> str:
        """What must be shown wherever a `paper` score of its is, and with no other. Empty if nothing."""
        share = self.left_out_by_paper
        return f"the paper rule leaves {_percent(share)} of its items out of {self.headline[0]}" if share else ""

    @cached_property
    def judge_mark(self) -> str:
        """What must be shown with the score of a judge that is not the headline, and with no other."""
        share = mean(item.scores.get(UNSCORED) for item in self.items) if self.is_judged_beside else 0.0
        return f"{_percent(share)} {UNSCORED}, which lowers only {JUDGE_ACC}" if share else ""

    @property
    def marks(self) -> str:
        """Its `mark`, its `paper_mark` and its `judge_mark`."""
        return "; ".join(filter(None, (self.mark, self.paper_mark, self.judge_mark)))

    @property
    def estimate_mark(self) -> str:
        """What says that it stopped early, or nothing."""
        if not self.estimates:
            return ""
        planned = len(self.items) + sum(stop.planned - stop.items for stop in self.estimates)
        tokens = sum(stop.tokens_saved for stop in self.estimates)
        saved = f", which saved about {float(f'{tokens:.2g}'):,.0f} tokens" if tokens else ""
        return f"an estimate from {_percent(len(self.items) / planned)} of its {planned:,} items{saved}"

    @property
    def loss_counts(self) -> tuple[str, ...]:
        """The counts of the items that its headline scores as 0 with no answer weighed."""
        return (*_LOSSES, UNSCORED) if self.definition.judge else _LOSSES

    @property
    def lost(self) -> list[str]:
        """Words such as `33.3% failed` for each way in which items were lost."""
        shares = {name: mean(item.scores.get(name) for item in self.items) for name in self.loss_counts}
        return [f"{_percent(share)} {name}" for name, share in shares.items() if share]

    @property
    def losses(self) -> list[str]:
        """Its `lost`, and the replies that were cut before an answer."""
        cut = mean(item.cut_short for item in self.items)
        return [*self.lost, f"{_percent(cut)} cut before an answer"] if cut else self.lost

    def is_paper_score(self, metric: str) -> bool:
        paper = self.definition.scorers.get("paper")
        return paper is not None and any(one.name == metric and one.kind == "score" for one in paper.metrics)

    def mark_of(self, metric: str) -> str:
        """Return what must be shown with one of its figures."""
        own = self.paper_mark if self.is_paper_score(metric) else self.judge_mark if metric == JUDGE_ACC else ""
        return "; ".join(filter(None, (self.mark, own)))

    @cached_property
    def mark(self) -> str:
        """What must be shown wherever its score is. Empty if nothing."""
        marks = [f"partial: {', '.join(self.gaps)}"] if self.gaps else []
        marks += filter(None, [self.estimate_mark])
        marks += self.losses
        if self.truncated:
            marks.append(f"{_percent(self.truncated)} truncated")
        left_out = sum(item.scores.get(self.headline[1]) is None for item in self.items)
        if left_out:
            marks.append(f"its scorer leaves {left_out:,} of its items out of {self.headline[1]}")
        if self.altered:
            marks.append(f"{self.altered:,} of its samples changed after the run")
        if self.has_old_weights:
            marks.append("it has replies from before the server's model changed, so run it again")
        if self.unpredicted:
            marks.append(f"no prediction for {self.unpredicted:,} of its items")
        if self.mixed:
            marks.append(f"its tasks differ in {', '.join(self.mixed)}")
        return "; ".join(marks)

    @property
    def name(self) -> str:
        return self.model if self.step is None else f"{self.model} @ {self.step}"

    @property
    def plain_name(self) -> str:
        """Its model's name, which other runs of that model share."""
        return self.shared_name or self.model

    @property
    def metrics(self) -> list[Metric]:
        reported = self.items[0].scores if self.items else {}
        found = [metric for metric in self.definition.all_metrics if metric.name in reported]
        if not self.is_pooled:
            return found
        # Its tasks may have had other options. And the mean of their spreads is not the spread of their mean.
        optional = set(self.definition.optional_metrics).intersection(found)
        lacking = {metric for metric in optional if any(metric.name not in item.scores for item in self.items)}
        return [metric for metric in found if metric not in lacking and metric != SPREAD]

    @property
    def is_judged(self) -> bool:
        return bool(self.items and self.definition.judging) and UNSCORED in self.items[0].scores

    @property
    def is_judged_beside(self) -> bool:
        """Whether it has a judge's scores, and its rules' are still the headline."""
        return self.is_judged and not self.definition.judge

    @property
    def fields_beside(self) -> tuple[str, ...]:
        """The fields of its signature that cannot move its headline."""
        return () if self.definition.judge else signature.JUDGE_FIELDS

    @property
    def headline(self) -> tuple[str | None, str]:
        """The main metric under each rule set."""
        judge = self.definition.judge
        return judge.headline if judge and self.is_judged else self.definition.headline

    def note_data(self, revision: str) -> None:
        if not is_pinned(revision):
            self.notes.append(f"The data is not the whole pinned release ({revision}).")

    def note_rescoring(self, values: Rescored) -> None:
        """Sign the value under which its items were scored, where `score` was given one."""
        rescoring = self.definition.rescoring
        if rescoring and rescoring.option in values:
            fields = {**self.signed, rescoring.option: values[rescoring.option]}
            self.identity = replace(self.identity, signature=signature.write(fields))

    def warn(self, note: str) -> None:
        self.notes.append(note)
        log.warning("%s: %s", self.source, note)


def by_run(results: Sequence[Result]) -> dict[str, list[Result]]:
    runs: dict[str, list[Result]] = {}
    for result in results:
        runs.setdefault(result.name, []).append(result)
    return runs
