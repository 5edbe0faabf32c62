"""The files that a benchmark's own scripts write. With a reader for them, `score` takes them as they are."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from table_evals.api.judging import JudgeCase
from table_evals.api.questions import Question
from table_evals.api.scores import Answer, Item
from table_evals.api.tasks import TaskSpec
from table_evals.api.transcripts import Verdict
from table_evals.files import JsonObject

# Scores a question's answers, one for each turn, with a verdict for each or with none.
ScoreAnswers = Callable[[Question, Sequence[Answer], Sequence[Verdict]], list[Item]]


class Hints(NamedTuple):
    """What some files do not say of themselves, from the flags of the same names."""

    tier: str | None = None
    table_format: str | None = None
    subset: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ResponseFile:
    """A file of JSON records, or a table with a header."""

    source: str  # as messages name it
    name: str  # without its folders
    records: Sequence[tuple[str, JsonObject]]  # each with its place, and with its keys in lower case
    keys: Collection[str]  # of its first records
    hints: Hints
    table: Path | None = None  # where it is, if it is a table


@dataclass(kw_only=True)
class Imported:
    """A file's scored items, and what it says of their run."""

    model: str
    task: str
    items: list[Item]
    spec: TaskSpec | None = None  # by which the report finds the tables
    signed: Mapping[str, object] = field(default_factory=dict)  # fields for the signature
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # notes that are also said at once
    gaps: list[str] = field(default_factory=list)  # what it lacks of what was planned
    unpredicted: int = 0  # of `items`: those that the file lacks. They have no turns


@dataclass(frozen=True, slots=True)
class Unjudged:
    """Predictions that wait for their verdicts."""

    cases: Sequence[JudgeCase]
    save: Callable[[Sequence[Verdict]], Path]  # gets a verdict for each case, and returns the file to score


@dataclass(frozen=True, slots=True, kw_only=True)
class Upstream:
    """A reader of the authors' files."""

    claims: Callable[[ResponseFile], bool]  # says whether a file is of this benchmark, by its content
    read: Callable[[ResponseFile, ScoreAnswers], Imported]
    expects: str  # the key that holds a reply, for the message about a file that no benchmark claims
    hints: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # each hint's values, and what each means
    main_file: str = ""  # in a folder that has files of this name, only those are read
    # Gets a JSON file and the folder to write to. Returns None if the file is not one that can be judged.
    to_judge: Callable[[Path, Path], Unjudged | None] | None = None
