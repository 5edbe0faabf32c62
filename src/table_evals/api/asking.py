"""What a user's function is given: one turn of a question, and never its gold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from table_evals.api.tables import TableRef, TextTable
from table_evals.errors import InputError
from table_evals.files import JsonObject
from table_evals.runtime.episode import Message
from table_evals.tables.databases import Databases, Stored
from table_evals.tables.image import data_url

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, slots=True)
class GivenTable:
    """One table of a question."""

    name: str  # as a query would name it: a file's name without its extension
    title: str  # the lines above its header, or nothing
    _stored: Stored | None = field(repr=False)

    def frame(self) -> "DataFrame":
        """Return a new DataFrame, with the column names and types that `method=python` gets."""
        if self._stored is None:
            raise InputError("This task's tables exist only as text, with no grid of cells. Read `messages`.")
        return self._stored.frame()


@dataclass(frozen=True, kw_only=True)
class Asking:
    """One turn of a question."""

    id: str  # of the item, as its dataset has it
    task: str
    text: str  # what this turn asks
    earlier: Sequence[str]  # what the earlier turns of its dialogue asked
    context: str  # prose that goes with the tables, such as a caption
    messages: list[JsonObject]  # the prompt that a model would get, as a chat API takes it
    _read_tables: Callable[[], list[GivenTable]] = field(repr=False)

    @cached_property
    def tables(self) -> list[GivenTable]:
        """The question's tables. They are read only if this is used."""
        return self._read_tables()


def given_tables(tables: Sequence[TableRef], databases: Databases, revision: str) -> list[GivenTable]:
    """Return a question's tables. `revision` names their data."""
    if any(isinstance(table, TextTable) for table in tables):
        return [GivenTable(f"table {number}", "", None) for number in range(1, len(tables) + 1)]
    stored = databases.tables({f"{revision} {table.key}": table.grids for table in tables})
    return [GivenTable(table.name, table.title, table) for table in stored]


def chat_message(message: Message) -> JsonObject:
    """Return a message as OpenAI's API takes it."""
    if not message.image:
        return {"role": message.role, "content": message.content}
    picture = {"type": "image_url", "image_url": {"url": data_url(message.image)}}
    return {"role": message.role, "content": [picture, {"type": "text", "text": message.content}]}
