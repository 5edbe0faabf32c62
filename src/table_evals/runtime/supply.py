"""Where a scheduler gets its jobs: all at once, or a few at a time from a run that may stop early."""

from collections.abc import Collection, Sequence
from typing import Protocol

from table_evals.runtime.episode import Job
from table_evals.runtime.order import NumberedJob
from table_evals.runtime.transcript import Recording


class Supply(Protocol):
    def take(self, *, agents: bool) -> Sequence[NumberedJob]:
        """Return the next jobs to start, of the agents that hold a process or else of the others.

        It may return none while jobs that it gave out are unfinished, and is then asked again later.
        """

    def finish(self, index: int, recording: Recording) -> None:
        """Take note of a job that has ended."""

    def put_back(self, indices: Collection[int]) -> None:
        """Forget how these jobs ended, since the run has learnt something about its model."""


class AllJobs:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._waiting = list(enumerate(jobs))

    def take(self, *, agents: bool) -> Sequence[NumberedJob]:
        taken = [(index, job) for index, job in self._waiting if bool(job.checkpoint) == agents]
        self._waiting = [(index, job) for index, job in self._waiting if bool(job.checkpoint) != agents]
        return taken

    def finish(self, index: int, recording: Recording) -> None:
        pass

    def put_back(self, indices: Collection[int]) -> None:
        self._waiting += ((index, self._jobs[index]) for index in indices)
