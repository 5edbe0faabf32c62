"""A question set: a folder with `questions.jsonl` (or `.csv`, `.xlsx`), and `tables/` or a database."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from table_evals.answers.literals import read_stretch
from table_evals.answers.query_results import ResultShape
from table_evals.answers.result_sets import MatchSettings, compare, read_tolerance
from table_evals.answers.structured import flatten
from table_evals.databases.excluded import Excluded
from table_evals.errors import InputError
from table_evals.files import JsonObject, blob_id, check_version, digest, inside
from table_evals.own_data.database_fields import DatabaseView, SetDatabases, names_in
from table_evals.own_data.date_order import DateOrders
from table_evals.own_data.gold_queries import GoldQueries, QueriedGold, SavedQueries, queries_in
from table_evals.own_data.other_answers import accepted, unanswerable_gold
from table_evals.own_data.question_file import FIELDS, locate, read_fields, records
from table_evals.own_data.table_files import TYPES_OF_PART, TableFolder, View, part_fields
from table_evals.own_data.warnings import warn_of_answer, warn_of_breakdowns
from table_evals.records import check_nesting, read_json

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MANIFEST = "set.json"  # written by the generators; a user's own set needs none
# The generators, with their versions, that invent tables. `long` has other versions for sets on a user's tables.
_INVENTING = (("hct", 1), ("long", 1))

_TRUTH = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}


@dataclass(frozen=True, slots=True, kw_only=True)
class SetEntry:
    """One question, or one dialogue, of a set."""

    id: str
    views: list[View]  # none if it shows a database that is not under tables/
    questions: list[str]
    references: list[str]  # JSON text
    ordered: bool
    tolerances: list[float | None] | None  # for each turn, if any has one
    facets: Mapping[str, str | list[str]]
    accept: list[list[str]] | None = None  # for each turn, if any has some: other right answers, as JSON text
    typed: list[bool] | None = None  # for each turn, if any is so: its gold is from a database
    cluster: str | None = None
    month_first: bool = False
    database: DatabaseView | None = None  # that its golds and a model's SQL both query
    shows_database: bool = False  # its tables are that database's, and no other files
    shapes: list[list[ResultShape]] | None = None  # for each turn, if any has a query: those of its first answers
    sql: Sequence[Sequence[str]] = ()  # for each turn, whether its gold comes from them or not
    live: Sequence[SavedQueries | None] = ()  # for each turn, if any has queries whose results can change

    @property
    def gold_texts(self) -> list[str]:
        """Each text in each of its right answers."""
        answers = [*self.references, *(other for others in self.accept or () for other in others)]
        return [value for answer in answers for value in flatten(json.loads(answer)) if isinstance(value, str)]

    @property
    def tables(self) -> list[str]:
        """The names of its files."""
        return [view.name for view in self.views]

    @property
    def sources(self) -> list[View]:
        """Its files, or else its database by its address."""
        return self.views or [View(name=self.database.address if self.database else "")]

    @property
    def reads_whole_files(self) -> bool:
        """Whether it gives no encoding, sheet, range or header."""
        return all(view == View(name=view.name) for view in self.views)


@dataclass(frozen=True, slots=True)
class QuestionSet:
    folder: Path
    rows: list[SetEntry]
    revision: str
    databases: SetDatabases = field(compare=False)
    has_invented_tables: bool = False


def _signed(entry: SetEntry) -> JsonObject:
    """Return what a set's revision covers. Any change here would make stored runs look like runs on other data."""
    signed = {name: getattr(entry, name) for name in ("id", "tables", "questions", "references", "ordered", "facets")}
    if not entry.reads_whole_files:
        signed["views"] = [
            {name: value for name, value in asdict(view).items() if name != "header" or value is not None}
            for view in entry.views
        ]
    if entry.database and (entry.database.exclude or not entry.views):
        signed["database"] = [entry.database.tables, entry.database.exclude]
    if any(shape.ordered != entry.ordered for shapes in entry.shapes or () for shape in shapes):
        signed["sorted"] = [[shape.ordered for shape in shapes] for shapes in entry.shapes or ()]
    if entry.tolerances:
        signed["tolerances"] = entry.tolerances
    if entry.accept:
        signed["accept"] = entry.accept
    return signed


def _switch(record: JsonObject, name: str, place: str) -> bool:
    is_on = _TRUTH.get(_facet(record.get(name, False)).lower())
    if is_on is None:
        raise InputError(f"{place}: `{name}` must be true or false, but is {record[name]!r}.")
    return is_on


class _SetTurn(NamedTuple):
    question: str
    reference: str
    accept: list[str]


def _turn(record: JsonObject, place: str, queried: Sequence[QueriedGold]) -> _SetTurn:
    question = record["question"]
    answer = unanswerable_gold(record, place) if _switch(record, "unanswerable", place) else record.get("answer")
    if queried:
        answer = queried[0].rows
    if answer is None:
        raise InputError(
            f"{place}: `answer` is missing or empty. Give a value, or [] if nothing matches, or a query in `sql`. "
            "If the data cannot tell, set `unanswerable` to true."
        )
    check_nesting(answer, place)
    if not queried:
        warn_of_answer(answer, place)
    reference, *others = (json.dumps(one, ensure_ascii=False) for one in (answer, *(gold.rows for gold in queried[1:])))
    return _SetTurn(question.strip().replace("\r\n", "\n"), reference, [*others, *accepted(record, answer, place)])


def _turns(record: JsonObject, place: str) -> dict[str, JsonObject]:
    """Return each turn's fields by its place. A plain question is its own one turn."""
    turns = record.get("turns")
    if turns is None:
        return {place: record}
    if isinstance(turns, list):
        turns = [{"question": t[0], "answer": t[1]} if isinstance(t, list) and len(t) == 2 else t for t in turns]
    if not isinstance(turns, list) or not turns or not all(isinstance(turn, dict) for turn in turns):
        raise InputError(f'{place}: `turns` must be a list like [{{"question": "...", "answer": 1}}, ...].')
    if "question" in record:
        raise InputError(f"{place}: give either `question` or `turns`, not both.")
    if "accept" in record or _switch(record, "unanswerable", place):
        raise InputError(f"{place}: `accept` and `unanswerable` are about one answer. Give them in its turn.")
    places = (f"{place}, turn {number}" for number in range(1, len(turns) + 1))
    return {at: read_fields(list(turn.items()), at) for turn, at in zip(turns, places, strict=True)}


def _facet(value: Any) -> str:
    if isinstance(value, float):
        return f"{Decimal(repr(value)).normalize():f}"
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _groups(value: Any) -> str | list[str]:
    """Return the breakdown groups of an extra field: its value, its list's texts, or its mapping's true keys."""
    if isinstance(value, dict):
        return [name for name, holds in value.items() if holds is True]
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else _facet(value)


def _manifest(folder: Path) -> JsonObject:
    if not (folder / MANIFEST).is_file():
        return {}
    manifest = read_json(folder / MANIFEST)
    check_version(manifest.get("format") if isinstance(manifest, dict) else None, FORMAT_VERSION, folder / MANIFEST)
    return dict(manifest)


def _tolerance(record: JsonObject, place: str, default: float | None = None) -> float | None:
    if "tolerance" not in record:
        return default
    tolerance = read_tolerance(record["tolerance"])
    if tolerance is None:
        raise InputError(
            f"{place}: `tolerance` must be a share of the answer from 0 to below 1, such as 0.01 or 1%, "
            f"but is {record['tolerance']!r}."
        )
    return tolerance


def _reading(record: JsonObject) -> JsonObject:
    """Return the fields that say which tables a question shows. A spreadsheet's cell holds a list as text."""
    fields = {
        key.lower(): value for key, value in record.items() if key.lower() in (*TYPES_OF_PART, "encoding", "header")
    }
    lists = {key: read_stretch(value.strip()) for key, value in fields.items() if isinstance(value, str)}
    return fields | {key: items for key, items in lists.items() if items} | {"tables": record.get("tables")}


class _Shown(NamedTuple):
    views: list[View]
    database: DatabaseView | None
    is_database: bool


def _shown(record: JsonObject, place: str, tables: TableFolder, databases: SetDatabases) -> _Shown:
    """With a `database`, the field `tables` names some of its tables, unless those are files under tables/."""
    reading = _reading(record)
    exclude = names_in(record.get("exclude"), "exclude", place)
    address = databases.address(record["database"], place) if "database" in record else None
    if address and not tables.has_any(names_in(reading["tables"], "tables", place)):
        naming = "tables" if "tables" in record else "sheet"
        names = names_in(reading.get(naming), naming, place)
        is_listed = address.startswith("tables/") and (tables.folder.parent / address).is_file()
        views = [View(name=address.removeprefix("tables/"), sheet=name) for name in names or [None] if is_listed]
        return _Shown(views, DatabaseView(address=address, tables=names, exclude=exclude), is_database=True)
    views = tables.views(reading, place)
    own = databases.address_of(views)
    if own and address in (None, own):
        names = () if any(view.sheet is None for view in views) else tuple(str(view.sheet) for view in views)
        return _Shown(views, DatabaseView(address=own, tables=names, exclude=exclude), is_database=True)
    if exclude:
        raise InputError(f"{place}: `exclude` hides parts of a database, and this question shows files. Remove it.")
    return _Shown(views, DatabaseView(address=address) if address else None, is_database=False)


class _Queried(NamedTuple):
    golds: list[QueriedGold]
    live: SavedQueries | None = None  # if they may give others later


class _EntryReader:
    """Reads the questions of one set."""

    def __init__(self, tables: TableFolder, databases: SetDatabases, queries: GoldQueries) -> None:
        self._tables = tables
        self._databases = databases
        self._queries = queries
        self._is_generated = (tables.folder.parent / MANIFEST).is_file()

    def _is_queried(self, turn: JsonObject, place: str, shown: _Shown) -> bool:
        """On files, an `answer` spares the query."""
        if not isinstance(turn.get("question"), str):
            raise InputError(f"{place}: `question` is missing or is not text. The fields there: {', '.join(turn)}.")
        is_needed = shown.is_database or "answer" not in turn or self._follows_its_data(shown)
        return "sql" in turn and not _switch(turn, "unanswerable", place) and is_needed

    def _follows_its_data(self, shown: _Shown) -> bool:
        """Say whether an `answer` only records what `sql` once gave: on a server, or in a set that was generated."""
        if shown.database is None:
            return False
        return self._databases.is_server(shown.database.address) or (shown.is_database and self._is_generated)

    def _run(self, turn: JsonObject, place: str, shown: _Shown, ordered: bool | None) -> _Queried:
        sql = queries_in(turn["sql"], place)
        if shown.database is None:
            return _Queried(self._queries.on_files(sql, ordered, shown.views, place))
        part = self._databases.part(shown.database, place)
        saved = SavedQueries(sql=sql, ordered=ordered, database=part.database, place=place)
        golds = self._queries.on_database(saved)
        hidden = next(filter(None, map(Excluded(part).named_in, sql)), None)
        if hidden:
            raise InputError(f"{place}: `sql` needs what `exclude` hides from the model, which would get: {hidden}.")
        return _Queried(golds, saved if saved.can_change else None)

    def _golds(self, turn: JsonObject, place: str, shown: _Shown, ordered: bool | None) -> _Queried:
        """An `answer` comes before a query that fails or disagrees, unless it only records that query's result."""
        if not self._is_queried(turn, place, shown):
            return _Queried([])
        if "answer" not in turn:
            return self._run(turn, place, shown, ordered)
        follows_its_data = self._follows_its_data(shown)
        try:
            queried = self._run(turn, place, shown, bool(ordered))
        except InputError:
            if follows_its_data:
                raise
            return _Queried([])
        answer = turn["answer"] if isinstance(turn["answer"], list | dict) else [turn["answer"]]
        matching = MatchSettings(ordered=bool(ordered))
        if any(compare(answer, gold.rows, matching).exact_match for gold in queried.golds):
            return queried
        gold = "the result of `sql`" if follows_its_data else "`answer`"
        log.warning("%s: `sql` does not give this `answer` on the data as it is now. The gold is %s.", place, gold)
        return queried if follows_its_data else _Queried([])

    def read(self, record: JsonObject, place: str, identifier: str) -> SetEntry:
        ordered = _switch(record, "ordered", place) if "ordered" in record else None
        turns = _turns(record, place)
        shown = _shown(record, place, self._tables, self._databases)
        if shown.is_database and shown.database:
            self._databases.part(shown.database, place)
        queried = [self._golds(turn, at, shown, ordered) for at, turn in turns.items()]
        read = [_turn(turn, at, golds) for (at, turn), (golds, _) in zip(turns.items(), queried, strict=True)]
        has_query = any(golds for golds, _ in queried)
        for_all_turns = _tolerance(record, place)
        tolerances = [_tolerance(turn, at, for_all_turns) for at, turn in turns.items()]
        has_tolerance = any(tolerance is not None for tolerance in tolerances)
        taken = (*FIELDS, *part_fields([view.name for view in shown.views]), *(["sheet"] if shown.is_database else []))
        extras = {key: _groups(value) for key, value in record.items() if key.lower() not in taken}
        return SetEntry(
            id=identifier,
            views=shown.views,
            questions=[turn.question for turn in read],
            references=[turn.reference for turn in read],
            ordered=bool(ordered),
            tolerances=tolerances if has_tolerance else None,
            facets={key: groups for key, groups in extras.items() if groups},
            cluster=_facet(record["cluster"]) if "cluster" in record else None,
            accept=[turn.accept for turn in read] if any(turn.accept for turn in read) else None,
            typed=[bool(golds) for golds, _ in queried] if has_query and shown.database else None,
            # Beside files and an `answer`, as in a generated set, a database only records where that came from.
            database=shown.database if shown.is_database or has_query else None,
            shows_database=shown.is_database,
            shapes=[[gold.shape for gold in golds] for golds, _ in queried] if has_query else None,
            sql=[[sql for sql in flatten(turn.get("sql")) if isinstance(sql, str)] for turn in turns.values()],
            live=[saved for _, saved in queried] if any(saved for _, saved in queried) else (),
        )


def _with_date_orders(entries: Sequence[SetEntry], places: Sequence[str], tables: Path) -> list[SetEntry]:
    """A database is not read whole for this. A query's own dates are read day first on both sides, if in doubt."""
    files = [[] if entry.shows_database and entry.shapes else entry.views for entry in entries]
    views = list(dict.fromkeys(view for own in files for view in own))
    orders = DateOrders(tables, views, (text for entry in entries for text in entry.gold_texts))
    return [
        replace(entry, month_first=orders.is_month_first(entry.gold_texts, own, place, must_tell=not entry.typed))
        for place, entry, own in zip(places, entries, files, strict=True)
    ]


def load(folder: Path, *, reads_dates: bool = True) -> QuestionSet:
    """Read and check the questions. The tables are found, and read only for a gold that is from `sql`, or a date.

    A set that was generated from invented tables has no date that could be misread, and needs no `reads_dates`.
    """
    path = locate(folder)
    manifest = _manifest(folder)
    inside(folder, "tables", folder)
    tables = TableFolder(folder / "tables")
    databases = SetDatabases(folder)
    rows: dict[str, SetEntry] = {}
    places = []
    with GoldQueries(tables.folder) as queries:
        reader = _EntryReader(tables, databases, queries)
        progress = tqdm(list(records(path)), desc="Reading questions", unit="question", delay=2, leave=False)
        for number, (place, record) in enumerate(progress, 1):
            identifier = _facet(record.get("id", number))
            if identifier in rows:
                raise InputError(f"{place}: the id {identifier!r} is used twice. Ids must be unique.")
            rows[identifier] = reader.read(record, place, identifier)
            places.append(place)
    if not rows:
        raise InputError(f"{path} holds no question.")
    warn_of_breakdowns(dict.fromkeys(name for row in rows.values() for name in row.facets), path)
    entries = list(rows.values())
    used = sorted({name for entry in entries for name in entry.tables})
    contents: list[object] = [blob_id(file) for name in used for file in tables.holding(name)]
    unlisted = {entry.database.address: entry.database for entry in entries if entry.database and not entry.views}
    contents += (databases.part(view, path).database.fingerprint() for view in unlisted.values())
    revision = digest([list(map(_signed, entries)), contents])
    dated = _with_date_orders(entries, places, tables.folder) if reads_dates else entries
    is_invented = (manifest.get("generator"), manifest.get("generator_version")) in _INVENTING
    return QuestionSet(folder, dated, revision, databases, is_invented)
