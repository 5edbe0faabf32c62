"""The options `against` and `precision`: gives a scheduler each task's jobs in a seeded order, until it has decided.

A look weighs a fixed start of that order, once all of it has ended. So which items count never depends on whose reply
came first. Meanwhile later questions go in, to keep the engine fed, but not beyond the look that seems likely to stop.
Those that are under way at a stop still end, and the resume store keeps their replies.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from table_evals.api import Estimate, Item, Question
from table_evals.core import selection
from table_evals.core.grading import grade
from table_evals.core.task import Task
from table_evals.results.boundaries import Look
from table_evals.results.early_stop import EarlyStop
from table_evals.results.result import Result
from table_evals.results.statistics import ScoreSample
from table_evals.results.stop_rule import Reason, StopRule, planned_looks
from table_evals.results.summary import samples, shape
from table_evals.runtime.episode import Job
from table_evals.runtime.order import NumberedJob
from table_evals.runtime.transcript import Recording, joined

_AHEAD = 2  # times the questions that have ended: the most that may have started
_PAST_THE_GUESS = 1.07  # times the likely stop. If that falls just short, the engine has not run dry for it
_NEWS = 1.03  # times as many questions must have ended, for a new guess at where the task will stop
_FEWEST_TO_GUESS = 16  # questions


@dataclass(eq=False, slots=True, kw_only=True)
class _Asked:
    question: Question
    jobs: Sequence[NumberedJob]  # one for each sample
    turn: int  # of its cluster, in the seeded order
    recordings: dict[int, Recording] = field(default_factory=dict)  # by the job's index
    items: list[Item] = field(default_factory=list)  # once all its jobs have ended


class StoppingTask:
    """One task's questions, and what its looks have found."""

    def __init__(
        self, task: Task, jobs: Sequence[tuple[Question, Sequence[NumberedJob]]], baseline: Result | None
    ) -> None:
        self._task = task
        self._baseline = baseline
        self._theirs = {item.id: item for item in baseline.items} if baseline else {}
        self._metric = task.definition.scorers["corrected"].metrics[0]
        order = selection.in_random_order([question for question, _ in jobs], task.options.seed)
        turns = {cluster: turn for turn, cluster in enumerate(order)}
        asked = (_Asked(question=question, jobs=own, turn=turns[question.cluster]) for question, own in jobs)
        self._asked = sorted(asked, key=lambda one: one.turn)
        looks = planned_looks(len(order), are_tests=baseline is not None)
        self._rule = StopRule(looks=looks, precision=task.options.precision)
        self._by_job = {index: one for one in self._asked for index, _ in one.jobs}
        self._by_tables: dict[tuple[str, ...], list[_Asked]] = {}
        for one in self._asked:
            self._by_tables.setdefault(_tables(one), []).append(one)
        self._started: set[_Asked] = set()
        self._ended = 0  # questions
        self.has_agents = any(job.checkpoint for _, own in jobs for _, job in own)
        self._start_looking()

    def _start_looking(self) -> None:
        self._next = 0  # no question before this place is still to start
        self._whole = 0  # and none before this one is still to end
        self._place = 0  # of the look that is due, or that was the last
        self._figure: Estimate | None = None  # of the last look, once there will be no other
        self._reason: Reason | None = None
        self._likely = len(self._rule.looks) - 1
        self._guessed_on = 0  # questions that had ended
        self._last_tables: tuple[str, ...] | None = None
        self._look()

    @property
    def indices(self) -> Collection[int]:
        return self._by_job.keys()

    @property
    def share_started(self) -> float:
        return len(self._started) / len(self._asked)

    def _samples(self, asked: Sequence[_Asked]) -> tuple[ScoreSample, ScoreSample | None]:
        items = [item for one in asked for item in one.items]
        like = shape(items, None)
        own = samples(items, [self._metric], None, like)[self._metric.name]
        if self._baseline is None:
            return own, None
        theirs = samples([self._theirs[item.id] for item in items], [self._metric], None, like)
        return own, theirs[self._metric.name]

    def _up_to(self, place: int) -> list[_Asked]:
        return [one for one in self._asked if one.turn < self._rule.looks[place]]

    def _look(self) -> None:
        """Take each look whose questions have all ended."""
        looks = self._rule.looks
        while self._whole < len(self._asked) and self._asked[self._whole].items:
            self._whole += 1
        clusters = self._asked[self._whole].turn if self._whole < len(self._asked) else looks[-1]
        while self._figure is None and looks[self._place] <= clusters:
            figure = self._rule.figure(self._place, *self._samples(self._up_to(self._place)))
            self._reason = self._rule.reason(figure)
            if self._reason or self._place == len(looks) - 1:
                self._figure = figure
            else:
                self._place += 1
                self._guessed_on = 0

    def _reach(self) -> float:
        """Return the clusters that may have started by now."""
        looks = self._rule.looks
        seen = self._ended / len(self._asked)
        if self._ended >= max(_FEWEST_TO_GUESS, _NEWS * self._guessed_on):
            self._guessed_on = self._ended
            ended = [one for one in self._asked if one.items]
            self._likely = self._rule.likely_stop(self._place, *self._samples(ended), seen)
        most = min(_PAST_THE_GUESS * looks[self._likely], _AHEAD * seen * looks[-1])
        allowed = [count for count in looks if count <= most]
        return max([looks[self._place], *allowed])

    def take(self) -> list[NumberedJob]:
        """Return the jobs of the next question, with those within reach that can share its tables' prefill."""
        while self._next < len(self._asked) and self._asked[self._next] in self._started:
            self._next += 1
        if self._figure or self._next == len(self._asked):
            return []
        first = self._asked[self._next]
        reach = self._reach()
        if first.turn >= reach:
            return []
        if _tables(first) == self._last_tables:  # they are still cached, so there is no gain in asking far ahead
            reach = next(count for count in self._rule.looks if count > first.turn)
        self._last_tables = _tables(first)
        taken = [one for one in self._by_tables[_tables(first)] if one.turn < reach and one not in self._started]
        self._started.update(taken)
        return [job for one in taken for job in one.jobs]

    def finish(self, index: int, recording: Recording) -> None:
        one = self._by_job[index]
        one.recordings[index] = recording
        if len(one.recordings) == len(one.jobs):
            definition = self._task.definition
            whole = joined([one.recordings[index] for index, _ in one.jobs], self._task.options.method)
            one.items = grade(definition, one.question, definition.read(whole))
            self._ended += 1
            self._look()

    def put_back(self, indices: Collection[int]) -> None:
        """Every look is taken again. A question's other samples come from the store."""
        for one in {self._by_job[index] for index in indices if index in self._by_job}:
            one.recordings = {}
            one.items = []
            self._started.remove(one)
            self._ended -= 1
        self._start_looking()

    @property
    def counted(self) -> set[str]:
        """The ids of the questions that count, once the run has ended."""
        return {one.question.id for one in self._up_to(self._place)}

    def record(self) -> EarlyStop:
        """Return what it decided, once the run has ended."""
        assert self._figure
        asked = [item for one in self._asked for item in one.items]
        planned = sum(len(one.question.item_ids()) for one in self._asked)
        tokens = sum(sum(item.tokens) for item in asked)
        return EarlyStop(
            reason=self._reason,
            metric=self._metric.name,
            figure=self._figure,
            look=Look(self._rule.looks, self._place),
            precision=self._rule.precision,
            baseline=self._baseline.name if self._baseline else None,
            baseline_replies=self._baseline.replies_digest if self._baseline else None,
            items=sum(len(one.items) for one in self._up_to(self._place)),
            asked=len(asked),
            planned=planned,
            tokens_saved=round(tokens * (planned - len(asked)) / len(asked)),
        )


def _tables(one: _Asked) -> tuple[str, ...]:
    job: Job = one.jobs[0][1]
    return job.lead or job.prefix


class StoppingSupply:
    """The tasks take turns, so that the others keep the engine fed while one waits for a look."""

    def __init__(self, tasks: Sequence[StoppingTask]) -> None:
        self._tasks = tasks
        self._by_job = {index: task for task in tasks for index in task.indices}

    def take(self, *, agents: bool) -> Sequence[NumberedJob]:
        tasks = sorted((task for task in self._tasks if task.has_agents == agents), key=lambda one: one.share_started)
        return next(filter(None, (task.take() for task in tasks)), [])

    def finish(self, index: int, recording: Recording) -> None:
        self._by_job[index].finish(index, recording)

    def put_back(self, indices: Collection[int]) -> None:
        for task in self._tasks:
            task.put_back(indices)
