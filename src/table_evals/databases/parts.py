"""The part of a database that a question shows, and its rows as tables."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from table_evals.databases.database import READING_SECONDS, Database, FileDatabase, QuerySession
from table_evals.databases.from_tables import Column, TypedTable
from table_evals.databases.schema import DatabaseRelation, named, without
from table_evals.errors import InputError
from table_evals.sandbox.inner.queries import PlainCell, QueryFailed, plain_cell
from table_evals.tables.lossless import sql_name
from table_evals.tables.table import Table, TableError, TooManyCells, counted, most_cells
from table_evals.tables.typed import ColumnType, TypedCell
from table_evals.tables.values import CellWriter

log = logging.getLogger(__name__)

VIEW_SECONDS = 60  # a view is a program, and may never end


def select_all(database: Database, relation: DatabaseRelation, most: int) -> str:
    """Return the query for a relation's first rows, with only the columns that it shows."""
    columns = ", ".join(sql_name(column.name) for column in relation.columns)
    return f"SELECT {columns} FROM {database.in_stored_order(relation)} LIMIT {most}"


def _storable(cell: PlainCell, writer: CellWriter) -> TypedCell:
    if isinstance(cell, bytes):
        return writer.text(cell)
    return float(cell) if isinstance(cell, int) and abs(cell) >= 2**63 else cell


def kind_of(cells: Sequence[PlainCell]) -> ColumnType:
    """Return the type of a column's values. A column that has no value is text."""
    types = set(map(type, cells)) - {type(None)}
    if not types & {int, bool, float}:
        return "text"
    return "integer" if types <= {int, bool} else "real" if types <= {int, float} else "mixed"


@dataclass(frozen=True)
class DatabasePart:
    """All of a database, or the tables and views that `names` gives, less what `exclude` does."""

    database: Database
    names: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        chosen = [f"tables {self.names}"] if self.names else []
        return ", ".join([self.database.address, *chosen, *([f"without {self.exclude}"] if self.exclude else [])])

    @cached_property
    def relations(self) -> list[DatabaseRelation]:
        """A view could show an excluded column under another name, so with `exclude` one must be asked for."""
        allowed = without(self.database.relations, self.exclude)
        if self.names:
            return [named(allowed, name, self.database.address) for name in self.names]
        tables = [relation for relation in allowed if not relation.is_view]
        found = tables if self.exclude and tables else allowed
        if not found:
            raise InputError(f"{self.database.address} is empty: it holds no table.")
        return found

    @property
    def with_rows(self) -> list[DatabaseRelation]:
        """Those whose rows are shown. Views repeat the tables, so they are left out unless there is nothing else."""
        return [one for one in self.relations if self.names or not one.is_view] or self.relations

    @contextmanager
    def _reading(self, relation: DatabaseRelation) -> Iterator[float]:
        seconds = VIEW_SECONDS if relation.is_view else READING_SECONDS
        try:
            yield seconds
        except QueryFailed as failure:
            cause = f"it takes more than {seconds} seconds" if failure.status == "time-out" else failure
            raise TableError(f"{self.database.address}: {relation.name} cannot be read: {cause}.") from None

    def rows(self, session: QuerySession, relation: DatabaseRelation, most: int) -> Iterator[list[PlainCell]]:
        """Yield a relation's first rows."""
        sql = select_all(self.database, relation, most)
        with self._reading(relation) as seconds, session.cursor(sql, seconds) as (_, rows):
            yield from (list(map(plain_cell, row)) for row in rows)

    def check_size(self, session: QuerySession, relations: Sequence[DatabaseRelation]) -> None:
        """Refuse tables that together pass the limit on cells, before any is read."""
        left = most_cells()
        for relation in relations:
            sql = f"SELECT count(*) FROM (SELECT 1 FROM {relation.sql} LIMIT {left // len(relation.columns) + 1}) AS t"
            with self._reading(relation) as seconds:
                left -= int(str(session.query(sql, seconds).rows[0][0])) * len(relation.columns)
            if left < 0:
                raise TooManyCells(
                    f"{self.database.address}: its tables have more than the limit of {most_cells():,} cells. Use "
                    "method=sql, which queries a database of any size, or name smaller tables in the question's "
                    "`sheet` field. For a function, use format=none."
                )

    def typed_tables(self, relations: Sequence[DatabaseRelation]) -> list[TypedTable]:
        """Return tables for pandas. Each value keeps the type that the database gives it."""
        tables = []
        writer = CellWriter(self.database.address)
        with self.database.session() as session:
            self.check_size(session, relations)
            for relation in relations:
                rows = self.rows(session, relation, most_cells() // len(relation.columns))
                cells = [list(column) for column in zip(*rows, strict=True)] or [[] for _ in relation.columns]
                cells = [[_storable(cell, writer) for cell in column] for column in cells]
                columns = [
                    Column(column.name, kind_of(own)) for column, own in zip(relation.columns, cells, strict=True)
                ]
                tables.append(TypedTable(relation.name, columns, cells, relation.comment))
        return tables

    def _title(self, relation: DatabaseRelation, *, is_alone: bool) -> str:
        if not isinstance(self.database, FileDatabase):
            return relation.name
        stem = Path(self.database.address).stem
        return stem if is_alone and not self.names else f"{stem} ({relation.name})"

    def grids(self) -> list[Table]:
        """Return its tables as text, for a prompt that shows them whole."""
        relations = self.with_rows
        writer = CellWriter(self.database.address)
        tables = []
        with self.database.session() as session:
            self.check_size(session, relations)
            for relation in relations:
                rows = [[column.name for column in relation.columns]]
                most = most_cells() // len(relation.columns)
                rows += (list(map(writer.text, row)) for row in self.rows(session, relation, most))
                name = self._title(relation, is_alone=len(relations) == 1)
                tables.append(Table(name, rows, name_in_database=relation.name, header_is_stated=True))
        writer.warn()
        left_out = len(self.relations) - len(relations)
        if left_out:
            advice = "To show one, name it in the question's `tables` field, or in `sheet` if that names the file."
            log.warning("%s: left out %s. %s", self.database.address, counted(left_out, "view"), advice)
        return tables
