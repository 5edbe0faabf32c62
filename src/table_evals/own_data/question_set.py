"""A question set: a folder with `questions.jsonl` (or `.csv`, `.xlsx`) and `tables/`."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from table_evals.answers.literals import read_stretch
from table_evals.answers.result_sets import read_tolerance
from table_evals.answers.structured import flatten
from table_evals.databases.query_warnings import QueryRows
from table_evals.errors import InputError
from table_evals.files import JsonObject, blob_id, check_version, digest, inside
from table_evals.own_data.date_order import DateOrders
from table_evals.own_data.gold_queries import GoldQueries
from table_evals.own_data.other_answers import accepted, unanswerable_gold
from table_evals.own_data.table_files import TYPES_OF_PART, TableFolder, View, fold_name, part_fields
from table_evals.own_data.warnings import warn_of_answer, warn_of_breakdowns
from table_evals.records import check_nesting, json_records, json_values, read_json, read_text
from table_evals.tables.read.files import read_tables
from table_evals.tables.table import MAX_FILE_BYTES

FORMAT_VERSION = 1
MANIFEST = "set.json"  # written by the generators; a user's own set needs none

_QUESTION_FILES = ("questions.jsonl", "questions.json", "questions.csv", "questions.tsv", "questions.xlsx")
# These count only where none of the above is, since a folder may keep the workbook from which its CSV was saved.
_OTHER_QUESTION_FILES = ("questions.xlsm", "questions.xls", "questions.xlsb", "questions.ods")
_FIELDS = (
    "id", "tables", "question", "answer", "accept", "unanswerable", "turns", "ordered", "sql", "database", "tolerance",
    "encoding",
)  # fmt: skip
_LIST_FIELDS = ("tables", "answer", "accept", "turns")
_SYNONYMS = {"table": "tables", "answers": "answer"}
_TRUTH = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}


@dataclass(frozen=True, slots=True, kw_only=True)
class SetEntry:
    """One question, or one dialogue, of a set."""

    id: str
    views: list[View]
    questions: list[str]
    references: list[str]  # JSON text
    ordered: bool
    tolerances: list[float | None] | None  # for each turn, if any has one
    facets: Mapping[str, str | list[str]]
    accept: list[list[str]] | None = None  # for each turn, if any has some: other right answers, as JSON text
    typed: list[bool] | None = None  # for each turn, if any is so: its gold is from a database
    month_first: bool = False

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
    def reads_whole_files(self) -> bool:
        """Whether it gives no encoding, sheet or range."""
        return all(view == View(name=view.name) for view in self.views)


@dataclass(frozen=True, slots=True)
class QuestionSet:
    folder: Path
    rows: list[SetEntry]
    revision: str


def _signed(entry: SetEntry) -> JsonObject:
    """Return what a set's revision covers. Any change here would make stored runs look like runs on other data."""
    signed = {name: getattr(entry, name) for name in ("id", "tables", "questions", "references", "ordered", "facets")}
    if not entry.reads_whole_files:
        signed["views"] = [asdict(view) for view in entry.views]
    if entry.tolerances:
        signed["tolerances"] = entry.tolerances
    if entry.accept:
        signed["accept"] = entry.accept
    return signed


def _children(folder: Path, names: tuple[str, ...]) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if fold_name(path.name) in names]


def _fields(pairs: list[tuple[str, Any]], place: str) -> JsonObject:
    """Return a record with our field names in lower case, and without its blank values."""
    record: JsonObject = {}
    for key, value in pairs:
        name = _SYNONYMS.get(key.strip().lower(), key.strip().lower())
        name = name if name in _FIELDS else key.strip()
        if name in record and name:
            raise InputError(f"{place}: the field {name!r} is given twice. Keep one.")
        record[name] = value
    return {k: v for k, v in record.items() if k and v is not None and not (isinstance(v, str) and not v.strip())}


def _no_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice. Keep one.")
    return record


def _decode_cell(text: str, place: str, field: str) -> Any:
    """A cell that starts with a bracket holds a list; any other holds one value."""
    if not text.lstrip().startswith("["):
        return text.strip()
    try:
        (value,) = (value for _, value in json_values(text, place))
    except ValueError:
        value = read_stretch(text.strip())
    if value is None:
        raise InputError(
            f'{place}: {field} starts with "[" but is not a list: {text[:60]!r}. '
            'Write it as JSON, with straight quotes: ["Oslo", 12].'
        )
    return value


def _records(path: Path) -> Iterator[tuple[str, JsonObject]]:
    if path.suffix.lower().startswith(".json"):
        for place, record in json_records(read_text(path, MAX_FILE_BYTES), path, object_pairs_hook=_no_repeats):
            yield place, _fields(list(record.items()), place)
        return
    sheets = read_tables(path, holds_records=True)
    asking = [s for s in sheets if {"question", "turns"} & {name.strip().lower() for name in s.rows[0]}]
    if len(asking) != 1:
        raise InputError(
            f"{path}: expected one header with a `question` column, but found {len(asking)}. "
            f"The first header is: {', '.join(sheets[0].rows[0])[:200]}"
        )
    header, *rows = asking[0].rows
    for number, row in enumerate(rows, 1):
        place = f"{path}, question {number}"
        record = _fields(list(zip(header, row, strict=True)), place)
        lists = {k: _decode_cell(v, place, k) for k, v in record.items() if k in _LIST_FIELDS}
        yield place, record | lists


def _switch(record: JsonObject, name: str, place: str) -> bool:
    is_on = _TRUTH.get(_facet(record.get(name, False)).lower())
    if is_on is None:
        raise InputError(f"{place}: `{name}` must be true or false, but is {record[name]!r}.")
    return is_on


class _SetTurn(NamedTuple):
    question: str
    reference: str
    accept: list[str]
    is_queried: bool


def _turn(record: JsonObject, place: str, query: Callable[[object, str], QueryRows]) -> _SetTurn:
    question = record.get("question")
    answer = unanswerable_gold(record, place) if _switch(record, "unanswerable", place) else record.get("answer")
    is_queried = answer is None and "sql" in record
    if not isinstance(question, str):
        raise InputError(f"{place}: `question` is missing or is not text. The fields there: {', '.join(record)}.")
    if is_queried:
        answer = query(record["sql"], place)
    if answer is None:
        raise InputError(
            f"{place}: `answer` is missing or empty. Give a value, or [] if nothing matches, or a query in `sql`. "
            "If the data cannot tell, set `unanswerable` to true."
        )
    check_nesting(answer, place)
    warn_of_answer(answer, place)
    reference = json.dumps(answer, ensure_ascii=False)
    return _SetTurn(question.strip().replace("\r\n", "\n"), reference, accepted(record, answer, place), is_queried)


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
    return {at: _fields(list(turn.items()), at) for turn, at in zip(turns, places, strict=True)}


def _facet(value: Any) -> str:
    if isinstance(value, float):
        return f"{Decimal(repr(value)).normalize():f}"
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _groups(value: Any) -> str | list[str]:
    """Return the breakdown groups of an extra field: its value, its list's texts, or its mapping's true keys."""
    if isinstance(value, dict):
        return [name for name, holds in value.items() if holds is True]
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else _facet(value)


def _locate(folder: Path) -> Path:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. A question set is a folder with questions.jsonl and tables/.")
    found = _children(folder, _QUESTION_FILES) or _children(folder, _OTHER_QUESTION_FILES)
    if len(found) != 1:
        names = ", ".join(_QUESTION_FILES + _OTHER_QUESTION_FILES)
        raise InputError(f"{folder} must hold exactly one of {names}, but holds {len(found)}.")
    if not (folder / "tables").is_dir():
        raise InputError(f"{folder / 'tables'} is missing. Put the tables in a folder of that name.")
    if (folder / MANIFEST).is_file():
        manifest = read_json(folder / MANIFEST)
        check_version(manifest.get("format") if isinstance(manifest, dict) else None, FORMAT_VERSION, folder / MANIFEST)
    inside(folder, "tables", folder)
    return found[0]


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
    fields = {key.lower(): value for key, value in record.items() if key.lower() in (*TYPES_OF_PART, "encoding")}
    lists = {key: read_stretch(value.strip()) for key, value in fields.items() if isinstance(value, str)}
    return fields | {key: items for key, items in lists.items() if items} | {"tables": record.get("tables")}


def _as_table(database: Path, tables: Path, place: str) -> str:
    """Return the name under tables/ of a database that is all that its question shows."""
    if not database.resolve().is_relative_to(tables.resolve()):
        raise InputError(f"{place}: `tables` is missing. Name the files to show, or put the `database` in tables/.")
    return database.resolve().relative_to(tables.resolve()).as_posix()


def _row(record: JsonObject, place: str, identifier: str, tables: TableFolder, queries: GoldQueries) -> SetEntry:
    ordered = _switch(record, "ordered", place)
    turns = _turns(record, place)
    folder = tables.folder.parent
    database = inside(folder, str(record["database"]).strip(), place) if "database" in record else None
    if database and "tables" not in record:
        record = record | {"tables": _as_table(database, tables.folder, place)}
    views = tables.views(_reading(record), place)

    def query(sql: object, at: str) -> QueryRows:
        return queries.answer(sql, database, views, at)

    read = [_turn(turn, at, query) for at, turn in turns.items()]
    typed = [turn.is_queried and database is not None for turn in read]
    for_all_turns = _tolerance(record, place)
    tolerances = [_tolerance(turn, at, for_all_turns) for at, turn in turns.items()]
    has_tolerance = any(tolerance is not None for tolerance in tolerances)
    taken = (*_FIELDS, *part_fields([view.name for view in views]))
    extras = {key: _groups(value) for key, value in record.items() if key.lower() not in taken}
    return SetEntry(
        id=identifier,
        views=views,
        questions=[turn.question for turn in read],
        references=[turn.reference for turn in read],
        ordered=ordered,
        tolerances=tolerances if has_tolerance else None,
        facets={key: groups for key, groups in extras.items() if groups},
        accept=[turn.accept for turn in read] if any(turn.accept for turn in read) else None,
        typed=typed if any(typed) else None,
    )


def _with_date_orders(entries: Sequence[SetEntry], places: Sequence[str], tables: Path) -> list[SetEntry]:
    views = list(dict.fromkeys(view for entry in entries for view in entry.views))
    orders = DateOrders(tables, views, (text for entry in entries for text in entry.gold_texts))
    return [
        replace(entry, month_first=orders.is_month_first(entry.gold_texts, entry.views, place))
        for place, entry in zip(places, entries, strict=True)
    ]


def load(folder: Path, *, reads_dates: bool = True) -> QuestionSet:
    """Read and check the questions. The tables are found, and read only for a gold that is from `sql`, or a date.

    A set that was generated from invented tables has no date that could be misread, and needs no `reads_dates`.
    """
    path = _locate(folder)
    tables = TableFolder(folder / "tables")
    rows: dict[str, SetEntry] = {}
    places = []
    with GoldQueries(tables.folder) as queries:
        for number, (place, record) in enumerate(_records(path), 1):
            identifier = _facet(record.get("id", number))
            if identifier in rows:
                raise InputError(f"{place}: the id {identifier!r} is used twice. Ids must be unique.")
            rows[identifier] = _row(record, place, identifier, tables, queries)
            places.append(place)
    if not rows:
        raise InputError(f"{path} holds no question.")
    warn_of_breakdowns(dict.fromkeys(name for row in rows.values() for name in row.facets), path)
    used = sorted({name for row in rows.values() for name in row.tables})
    files = [file for name in used for file in tables.holding(name)]
    revision = digest([list(map(_signed, rows.values())), [blob_id(file) for file in files]])
    entries = list(rows.values())
    return QuestionSet(folder, _with_date_orders(entries, places, tables.folder) if reads_dates else entries, revision)
