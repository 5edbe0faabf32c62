"""Gets the golds of a question from its `sql`. Each query can only read, and reads what a model's does."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from cachetools import LRUCache

from table_evals.answers.query_results import Cell, ResultShape
from table_evals.databases.database import Database, FileDatabase, QueryResult, QueryRows, QuerySession
from table_evals.databases.from_tables import Databases, Stored
from table_evals.databases.query_warnings import query_warnings, typing_fault
from table_evals.databases.schema import listed
from table_evals.databases.sqlite import SqliteDatabase, typed_copy
from table_evals.databases.statements import changes_by_itself, looks_for, parsed
from table_evals.databases.ties import MOST_TIED, TiedRows, bag, other_results, ranking
from table_evals.errors import InputError
from table_evals.own_data.table_files import View
from table_evals.sandbox.inner.queries import READS_ONLY, QueryFailed
from table_evals.sandbox.process import scratch_folder
from table_evals.sandbox.runners import MOST_VALUES
from table_evals.tables.headers import header_doubt, stray_row
from table_evals.tables.nesting import header_depth, unmerged
from table_evals.tables.odd_rows import rows_of_totals
from table_evals.tables.table import Table

log = logging.getLogger(__name__)

MAX_SECONDS = 60
_MOST_RANKED = 50 * (MOST_VALUES + MOST_TIED)  # values that are read to find a result's ties
_NO_SUCH_TABLE = ("no such table", "Table with name", 'relation "')


class QueriedGold(NamedTuple):
    rows: Sequence[Sequence[Cell]]
    shape: ResultShape


# A set is loaded several times in one command, and its queries may be slow. A server's are always run again.
_golds: LRUCache[object, list[QueriedGold]] = LRUCache(maxsize=10_000)
_warned: LRUCache[object, bool] = LRUCache(maxsize=10_000)


def queries_in(given: object, place: str) -> tuple[str, ...]:
    """Read the field `sql`."""
    entries = given if isinstance(given, list) else [given]
    queries = tuple(sql for sql in entries if isinstance(sql, str) and sql.strip())
    if not queries or len(queries) < len(entries):
        raise InputError(f"{place}: `sql` must be a query as text, or a list of queries of which any is right.")
    return queries


def _refusal(failure: QueryFailed, database: Database, place: str) -> InputError:
    if failure.status == "time-out":
        return InputError(f"{place}: `sql` runs for more than the limit of {MAX_SECONDS} seconds. Give its `answer`.")
    if failure.status == "too large":
        return InputError(f"{place}: `sql` is past a limit, as {failure}. Narrow it.")
    if failure.status == "no output" or str(failure) == READS_ONLY:
        return InputError(f"{place}: `sql` must be one SELECT, which only reads.")
    is_unknown = any(words in str(failure) for words in _NO_SUCH_TABLE)
    tables = f" The tables are: {listed(database.relations)}." if is_unknown else ""
    return InputError(f"{place}: `sql` fails in {database.engine}: {str(failure).rstrip('.')}.{tables}")


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedQueries:
    """The queries of one turn."""

    sql: tuple[str, ...]
    ordered: bool | None  # None leaves it to each query
    database: Database
    typed_tables: Sequence[Stored] = ()  # if the database was made from files
    place: str

    def _run(self, session: QuerySession, sql: str, most_values: int = _MOST_RANKED) -> QueryResult:
        return session.query(self.database.as_run(sql), MAX_SECONDS, most_values)

    def _result(self, session: QuerySession, sql: str) -> QueryResult:
        try:
            result = self._run(session, sql, MOST_VALUES)
        except QueryFailed as failure:
            raise _refusal(failure, self.database, self.place) from None
        if any(isinstance(cell, bytes) for row in result.rows for cell in row):
            raise InputError(f"{self.place}: `sql` gives a BLOB, which no reply can match. Select text or numbers.")
        return result

    def _golds_of(self, session: QuerySession, sql: str, *, is_saved: bool) -> Iterator[QueriedGold]:
        """A query that ends in ORDER BY asks for that order. With a LIMIT, it may only choose the rows."""
        run = partial(self._run, session)
        dialect = self.database.dialect
        result = self._result(session, sql)
        tree = parsed(sql, dialect)
        if tree and self.ordered is False and not any(map(tree.args.get, ("limit", "offset", "distinct"))):
            tree.set("order", None)  # it neither chooses rows nor counts
        fault = tree and typing_fault(tree, result, self.typed_tables, run)
        if fault:
            raise InputError(f"{self.place}: `sql` would give a wrong gold, as {fault}")
        ranks = ranking(tree, dialect, result, run) if tree else TiedRows()
        said = (Path(self.place).name, sql, Path(self.database.address).resolve())  # however the folder is spelt
        if is_saved and said not in _warned:
            _warned[said] = True
            for warning in query_warnings(tree, result, ranks, None if self.typed_tables else self.database, run):
                log.warning("%s: %s", self.place, warning)
        is_sorted = bool(tree and tree.args.get("order") and not tree.args.get("limit"))
        ordered = is_sorted if self.ordered is None else self.ordered
        ties = [tie for tie in ranks.ties if ordered or tie.others]
        yield QueriedGold(result.rows, ResultShape(columns=result.columns, ordered=ordered, ties=ties))  # type: ignore[arg-type]
        for other in other_results(tree, dialect, result, run) if tree and is_saved else ():
            yield from self._golds_of(session, other, is_saved=False)

    def golds(self, session: QuerySession) -> list[QueriedGold]:
        """Return each result that is right."""
        return [gold for sql in self.sql for gold in self._golds_of(session, sql, is_saved=True)]

    @property
    def can_change(self) -> bool:
        """Whether a result may be another by the time that a model answers."""
        if not isinstance(self.database, FileDatabase):
            return True
        trees = (parsed(sql, self.database.dialect) for sql in self.sql)
        return any(tree and changes_by_itself(tree) for tree in trees)

    def _is_among(self, sql: str, rows: QueryRows, recorded: Sequence[Any]) -> bool:
        if rows in recorded:
            return True
        tree = parsed(sql, self.database.dialect)
        return not (tree and tree.args.get("order")) and bag(rows) in map(bag, recorded)

    def changed_golds(self, recorded: Sequence[Any], session: QuerySession) -> str:
        """Return the golds as they are now, as JSON, or nothing if each query's result is among the recorded ones."""
        if all(self._is_among(sql, self._result(session, sql).rows, recorded) for sql in self.sql):
            return ""
        return json.dumps(msgspec.to_builtins(self.golds(session)), ensure_ascii=False)


def _checked(tables: list[Table], path: Path) -> list[Table]:
    for table in tables:
        doubt = header_doubt(table) or stray_row(table)
        if doubt:
            raise InputError(f"{path}: a saved query could give a wrong gold, as {doubt}")
    return tables


def _totals_of(table: Table) -> dict[int, str]:
    """Return the place of each row of totals among all the rows, with what it is called."""
    depth = header_depth(table)
    totals = rows_of_totals(table.rows[depth:], must_add_up=table.header_is_stated)
    return {depth + place: label for place, label in totals.items()}


def _without_totals(table: Table) -> Table:
    plain = unmerged(table)
    totals = _totals_of(plain)
    return replace(plain, rows=[row for place, row in enumerate(plain.rows) if place not in totals])


def _state(path: Path) -> object:
    return path.resolve(), SqliteDatabase.state(path)


class GoldQueries(ExitStack):
    """Runs the queries of one set. Each database's are run on one state of it, until this is closed."""

    def __init__(self, tables: Path) -> None:
        super().__init__()
        self._tables = tables
        self._sessions: dict[Database, QuerySession] = {}
        self._totals: dict[View, list[str]] = {}  # what each file's rows of totals are called

    @cached_property
    def _typed(self) -> Databases:
        return Databases(self.enter_context(scratch_folder()))

    def _read(self, view: View) -> list[Table]:
        tables = _checked(view.read(self._tables), self._tables / view.name)
        self._totals[view] = [label for table in tables for label in _totals_of(table).values()]
        return tables

    def _check_totals(self, saved: SavedQueries, views: Sequence[View], golds: Sequence[QueriedGold]) -> None:
        """Refuse a query that counts a row of totals as a record, unless it speaks of that row."""
        labels = [label for view in views for label in self._totals[view]]
        unaware = [sql for sql in saved.sql if not any(looks_for(sql, label) for label in labels)]
        if not labels or not unaware:
            return

        def records(view: View) -> list[Table]:
            return list(map(_without_totals, view.read(self._tables)))

        sources = {f"records of {view!r}": partial(records, view) for view in views}
        database = typed_copy(self._typed, sources)
        with database.session() as session:
            of_records = replace(saved, sql=tuple(unaware), database=database)
            if of_records.changed_golds([gold.rows for gold in golds], session):
                raise InputError(
                    f"{saved.place}: `sql` would give a wrong gold, as it counts the row {labels[0]!r}, which adds up "
                    "others. Leave that out with WHERE. If it is a record, set the question's field `header`."
                )

    def on_database(self, saved: SavedQueries) -> list[QueriedGold]:
        """Run queries on a user's database."""
        database = saved.database
        file = database if isinstance(database, FileDatabase) and not saved.can_change else None
        key = (saved.sql, saved.ordered, file and (file.path.resolve(), file.state(file.path)))
        if key in _golds:
            return _golds[key]
        if database not in self._sessions:
            self._sessions[database] = self.enter_context(database.session())
        golds = saved.golds(self._sessions[database])
        if file:
            _golds[key] = golds
        return golds

    def on_files(
        self, sql: tuple[str, ...], ordered: bool | None, views: Sequence[View], place: str
    ) -> list[QueriedGold]:
        """Run queries on tables, as they are named and typed under `method=sql`."""
        key = (sql, ordered, tuple(views), tuple(_state(self._tables / view.name) for view in views))
        if key in _golds:
            return _golds[key]
        sources = {repr(view): partial(self._read, view) for view in views}
        tables = self._typed.tables(sources)
        database = typed_copy(self._typed, sources)
        saved = SavedQueries(sql=sql, ordered=ordered, database=database, typed_tables=tables, place=place)
        with database.session() as session:
            golds = saved.golds(session)
        if not saved.can_change:
            self._check_totals(saved, views, golds)
            _golds[key] = golds
        return golds
