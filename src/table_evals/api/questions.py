"""Questions, as a benchmark's `load` gives them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar, get_type_hints

from table_evals.api.tables import DatabaseTables, TableRef
from table_evals.databases.database import QuerySession
from table_evals.databases.parts import DatabasePart
from table_evals.tables.perturb import asks_about_layout

T = TypeVar("T")
Facet = str | Sequence[str]  # the group that an item is in, or several
LOGGED_AS = "logged_as"  # in a field's metadata: its name in a sample log, or None to leave it out


def unlogged(default: Any = None) -> Any:
    """Declare a field of a question that only prompts and datasets need.

    It stays out of sample logs, so it may be large. A question that is read from a log has the default.
    """
    return field(default=default, repr=False, metadata={LOGGED_AS: None})


def logged_as(key: str, default: Any) -> Any:
    """Declare a field of a question that has another name in sample logs."""
    return field(default=default, metadata={LOGGED_AS: key})


class Turn(NamedTuple):
    """One thing that is asked."""

    text: str
    gold: str  # the right answer, as the dataset's `reference` holds it. Use JSON text for a list


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """What one episode asks: a single question, or a dialogue of several turns.

    To carry more, subclass it as a frozen, keyword-only dataclass, and name the subclass in `Definition.question`.
    Each new field is written to the sample log, and checked against its type when the log is read. So all that
    scoring needs must be in fields that JSON can hold. Declare the others with `unlogged`.
    """

    id: str  # unique in its task, and the same in every run
    # Questions that are not independent, such as those on one table, share a cluster. Intervals, tests and samples
    # take a cluster as one unit.
    cluster: str
    turns: Sequence[Turn]
    tables: Sequence[TableRef] = ()  # a question that is read from a log has none
    context: str = ""  # prose that goes with the tables, such as a caption. It is shown after them, and never logged
    facets: Mapping[str, Facet] = field(default_factory=dict)  # its group in each breakdown, such as {"topic": "sport"}
    stratum: str = ""  # the option `sample` takes the same share of the clusters of each stratum

    def table_group(self) -> str:
        """Return what the questions on the same tables share, for shards and examples. By default the cluster."""
        return self.cluster

    def asked(self) -> str:
        """Return the first turn as a prompt asks it. Override it to add a hint that is no part of the question."""
        return self.turns[0].text

    def bare_question(self) -> str:
        """Return the question by itself, for `overlap`. Override it if its first turn holds instructions too."""
        return self.turns[0].text

    def golds(self) -> Sequence[Any]:
        """Return what the scorers get as each turn's gold. Override it to decode the text, or to add a tolerance."""
        return [turn.gold for turn in self.turns]

    def references(self) -> Sequence[str]:
        """Return each turn's gold as a dataset has it. Override it to add what a reward needs and no log holds."""
        return [turn.gold for turn in self.turns]

    def gold_for_judge(self, turn: int, written: str) -> str:
        """Return what a judge is told is right for the turn at this place, counting from 0.

        `written` is the gold as `Definition.write_gold` writes it, without its label or its fence. Override this to
        add what else counts, such as other right answers or a tolerance. The question may come from a log, so use no
        `unlogged` field. A benchmark with a `Judging` of its own gives its judge the gold's text as it is.
        """
        return written

    def is_ordered(self) -> bool:
        """Say whether the same values in another order are another answer, for `majority`."""
        return False

    def database_part(self) -> DatabasePart | None:
        """Return the database that a model's SQL runs on, or None for a typed copy of the question's tables."""
        return self.tables[0].part if len(self.tables) == 1 and isinstance(self.tables[0], DatabaseTables) else None

    def input_files(self) -> Sequence[Path]:
        """Return the files that an agent's Python finds in its folder, byte for byte, in place of loaded tables."""
        return ()

    def gold_query(self, turn: int) -> str:
        """Return a query whose result is a turn's gold, if it has one, for training. That gold is JSON text."""
        return ""

    def has_live_golds(self) -> bool:
        """Say whether its golds come from data that can change during a run, such as a server's."""
        return False

    def changed_gold(self, turn: int, session: QuerySession) -> str:
        """Return a turn's gold as its database gives it now, or nothing if that is the gold that it has."""
        return ""

    def with_golds(self, changed: Sequence[str]) -> Self:
        """Return it with what `changed_gold` gave for each turn. The question may come from a log."""
        return self

    def is_changed_by(self, perturbation: str, tables: Sequence[TableRef]) -> bool:
        """Say whether its answer may be another on these tables, which are its own under a perturbation."""
        return any(asks_about_layout(turn.text, perturbation) for turn in self.turns)

    def item_ids(self) -> Sequence[str]:
        """Return the ids under which it is scored. Override it with an id for each turn, to count the turns apart."""
        return (self.id,)

    def item_facets(self, place: int) -> Mapping[str, Facet]:
        """Return the groups of the item at this place in `item_ids`. Override it where its items' groups differ."""
        return self.facets

    def items(self, by_turn: Sequence[T]) -> list[tuple[str, Sequence[T]]]:
        """Return each item's id, with its part of a list that has an entry for each turn."""
        ids = self.item_ids()
        if len(ids) == 1:
            return [(ids[0], by_turn)]
        return [(item_id, [entry]) for item_id, entry in zip(ids, by_turn, strict=True)]


AnyQuestion = TypeVar("AnyQuestion", bound=Question)


@dataclass(frozen=True, kw_only=True)
class Corpus(Generic[AnyQuestion]):
    """A task's questions, and what a run's signature says of them."""

    questions: Sequence[AnyQuestion]
    # Names the data: it must change whenever a question or a table does. Left empty, it is a checksum of them all.
    revision: str = ""
    # The tables come from a fixed release, so a report may take them from a copy that has another revision.
    pinned: bool = False
    signed: Mapping[str, object] = field(default_factory=dict)  # more fields for the signature. None leaves one out
    # Gives its tables back to a question that was read from a log, where its logged fields name them. A user's
    # `process_docs` may then change those fields, and the id.
    restore: Callable[[AnyQuestion], AnyQuestion] | None = None


class LoggedField(NamedTuple):
    name: str
    key: str  # in the doc
    kind: Any
    default: Any


_TAKEN_KEYS = {"benchmark", "id", "cluster", "questions", "references", "facets", "stratum"}  # in a sample log
_OWN_FIELDS: dict[type[Question], list[LoggedField]] = {}


def own_fields(kind: type[Question]) -> list[LoggedField]:
    """Return the logged fields that a subclass of `Question` adds."""
    if kind in _OWN_FIELDS:
        return _OWN_FIELDS[kind]
    inherited = {field.name for field in fields(Question)}
    hints = get_type_hints(kind)
    found = []
    for own in fields(kind):
        key = own.metadata.get(LOGGED_AS, own.name)
        if own.name in inherited or key is None:
            continue
        if key in _TAKEN_KEYS:
            raise TypeError(f"the field `{key}` of {kind.__name__} has a name that sample logs use. Rename it")
        default = own.default if own.default_factory is MISSING else own.default_factory()
        found.append(LoggedField(own.name, key, hints[own.name], default))
    _OWN_FIELDS[kind] = found
    return found
