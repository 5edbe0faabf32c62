"""What happened in an episode, as scoring sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Generic, TypeVar

import msgspec

from table_evals.files import JsonObject
from table_evals.records import convert_json
from table_evals.runtime.episode import Reply
from table_evals.runtime.transcript import Recording, replies


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """What an episode found out beyond its replies. A method that finds out more returns a subclass.

    It is written to the sample log, so its fields must be of types that JSON can hold.
    """

    truncated: tuple[int, int] | None = None  # if the tables were cut: the characters kept at their start and end
    shortened: int = 0  # requests from which the oldest messages were dropped
    rows_shown: int | None = None  # if a program's tables did not fit: how many rows of each the prompt showed
    guessed_header: bool = False  # the depth of a table's header was guessed
    changed_golds: Sequence[str] = ()  # for each turn, if any gold had changed by the time that it was answered

    @property
    def cautions(self) -> Sequence[str]:
        """The names of the warnings that only its method knows it to deserve."""
        return ()

    def that_count(self, replies: Sequence[Reply]) -> Sequence[Reply]:
        """Return those of its episode's replies whose faults are the item's."""
        return replies

    @property
    def is_cut(self) -> bool:
        """Whether the prompt showed only a part of the tables."""
        return self.truncated is not None or self.rows_shown is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """What a judge said of one turn."""

    replies: tuple[str, ...]  # none if there was nothing to judge, and two after a retry
    judge: str = ""  # the model's name
    prompt: str = ""  # the signature of its prompt
    paper_score: float | None = None  # as the authors' script read it, in a verdict from their files


AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcript(Generic[AnyOutcome]):
    """An episode's replies and outcome. With its question, it is all that is needed to score it again."""

    replies: Sequence[Reply]  # one for each request, in order
    outcome: AnyOutcome
    verdicts: Sequence[Verdict] = ()  # one for each turn, or none if it was not judged
    method: str = "direct"  # the option's value in its run
    repeats: Sequence["Transcript[AnyOutcome]"] = ()  # the item's other samples
    had_tables: bool = True  # a prompt held the `tables` of its request, or an image

    @property
    def samples(self) -> list["Transcript[AnyOutcome]"]:
        """This episode, and then its repeats."""
        return [self, *self.repeats]

    @property
    def has_tokens(self) -> bool:
        """False where an earlier release counted a function's prompts, which that may never have sent."""
        return self.method == "agent" or not any(one.seconds is not None and one.estimated for one in self.replies)

    @property
    def tokens(self) -> tuple[int, int]:
        """How many the model read, and how many it wrote."""
        replies = self.replies if self.has_tokens else ()
        return sum(reply.prompt_tokens for reply in replies), sum(reply.reply_tokens for reply in replies)

    @property
    def seconds(self) -> float | None:
        """How long all its requests took, for a user's function or an agent. Otherwise None."""
        timed = [reply.seconds for reply in self.replies if reply.seconds is not None]
        return sum(timed) if timed else None

    @property
    def dollars(self) -> float | None:
        """What a user's function said that it spent, if it did."""
        told = [reply.dollars for reply in self.replies if reply.dollars is not None]
        return sum(told) if told else None


def to_json(record: Outcome | Verdict) -> JsonObject:
    """Return a record as it is logged: without the fields that have their defaults."""
    values = ((field, getattr(record, field.name)) for field in fields(record))
    return {field.name: msgspec.to_builtins(value) for field, value in values if value != field.default}


def read_transcript(kind: type[AnyOutcome], recording: Recording) -> Transcript[AnyOutcome]:
    """Return a recording as a transcript whose outcome is of this type, or raise `DamagedField`."""
    outcome = recording["outcome"]
    logged = [outcome["verdict"]] if outcome.get("verdict") else outcome.get("verdicts")
    return Transcript(
        replies=replies(recording),
        outcome=convert_json(outcome, kind, "outcome"),
        verdicts=convert_json(logged, list[Verdict], "verdict") if logged else (),
        method=recording.get("method", "direct"),
        had_tables=any(said.get("image") or said["parts"][1:] for said in recording["messages"]),
        repeats=[read_transcript(kind, sample) for sample in recording.get("repeats", ())],
    )
