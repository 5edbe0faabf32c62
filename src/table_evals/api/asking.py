"""What a user's function is given: one turn of a question, and never its gold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from table_evals.databases.from_tables import Stored
from table_evals.errors import InputError
from table_evals.files import JsonObject

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, slots=True)
class GivenTable:
    """One table of a question."""

    name: str  # as a query would name it: a file's name without its extension
    title: str  # the lines above its header, or nothing
    _read: Callable[[], Stored] | None = field(repr=False)

    def frame(self) -> "DataFrame":
        """Return a new DataFrame, with the column names and types that `method=python` gets."""
        if self._read is None:
            raise InputError("This task's tables exist only as text, with no grid of cells. Read `messages`.")
        return self._read().frame()


@dataclass(frozen=True, kw_only=True)
class Asking:
    """One turn of a question."""

    id: str  # of the item, as its dataset has it
    task: str
    text: str  # what this turn asks
    earlier: Sequence[str]  # what the earlier turns of its dialogue asked
    context: str  # prose that goes with the tables, such as a caption
    messages: list[JsonObject]  # the prompt that a model would get, as a chat API takes it
    database: str | None = None  # the path of the question's database, or its server's address with no password
    dialect: str | None = None  # that database's, as sqlglot names it: sqlite, duckdb or postgres
    files: Sequence[Path] = ()  # the data, where a task hands over files and no tables
    _read_tables: Callable[[], list[GivenTable]] = field(repr=False)

    @cached_property
    def tables(self) -> list[GivenTable]:
        """The question's tables. They are read only if this is used."""
        return self._read_tables()
