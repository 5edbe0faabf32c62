"""A database's tables as frames: all rows of a small one, and an even sample of a large one, with their own types."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import shorten

import pyarrow as pa
from tqdm import tqdm

from table_evals.databases.database import READING_SECONDS, QuerySession
from table_evals.databases.parts import DatabasePart, kind_of, select_all
from table_evals.databases.schema import DatabaseRelation, DeclaredColumn
from table_evals.generators.frames import FEWEST_ROWS, Frame, FrameColumn, InDatabase, Reference
from table_evals.sandbox.inner.queries import PlainCell, QueryFailed, plain_cell
from table_evals.tables.lossless import sql_name
from table_evals.tables.table import counted

MOST_ROWS = 20_000  # of one table in memory
_MOST_CELLS = 400_000
_FEWEST_SAMPLED = 1000  # rows, however wide they are
_LONGEST_TEXT = 200  # characters that are kept of a cell. No question names a longer one
_BINARY = ("blob", "bytea")
_NO_PLAIN_VALUE = re.compile(r"(?i)json|interval|xml|^time\b|\]$|^(?:struct|map|union)\(")  # types of columns
_BOOKKEEPING = re.compile(
    r"(?i)^(?:(?:schema|django|knex|_prisma)_migrations|alembic_version|flyway_|databasechangelog|ar_internal_metadata)"
)


def _sample_query(part: DatabasePart, relation: DatabaseRelation, size: int, most: int) -> str:
    if size <= most:
        return select_all(part.database, relation, most)
    step = size // most + 1
    step += next(more for more in range(30) if math.gcd(step + more, 210) == 1)  # so no short cycle of values is missed
    columns = ", ".join(sql_name(column.name) for column in relation.columns)
    numbered = f'SELECT {columns}, ROW_NUMBER() OVER () AS "row of the sample" FROM {relation.sql}'
    return f'SELECT {columns} FROM ({numbered}) AS numbered WHERE "row of the sample" % {step} = 1 LIMIT {most}'


def _text(cell: PlainCell) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    return None if cell is None else str(cell)[:_LONGEST_TEXT]


def _column(declared: DeclaredColumn, cells: Sequence[PlainCell]) -> FrameColumn:
    """Text stays text, even if it is all digits, as an extension or a postcode is."""
    kind = "text" if any(isinstance(cell, bool) for cell in cells) else kind_of(cells)
    is_unusable = any(
        isinstance(cell, bytes) or (isinstance(cell, float) and not math.isfinite(cell)) for cell in cells
    )
    texts = pa.array(list(map(_text, cells)), pa.string())
    return FrameColumn(declared.name, texts, texts, "mixed" if is_unusable else kind, is_required=declared.is_required)


def _kept(cell: object) -> PlainCell:
    plain = plain_cell(cell)
    return plain[:_LONGEST_TEXT] if isinstance(plain, str | bytes) else plain


def _with_unseen_words(
    session: QuerySession, relation: DatabaseRelation, columns: Sequence[FrameColumn]
) -> list[FrameColumn]:
    """SQLite lets any cell be text, such as the `''` that importing a CSV file leaves. A sample can miss those."""
    tests = "".join(f", max(typeof({sql_name(column.name)}) IN ('text', 'blob'))" for column in columns)
    ((_, *has_words),) = session.records(f"SELECT count(*){tests} FROM {relation.sql}")
    return [
        replace(column, kind="mixed") if column.is_numeric and has_some else column
        for column, has_some in zip(columns, has_words, strict=True)
    ]


def _frame(
    part: DatabasePart, session: QuerySession, relation: DatabaseRelation, shown_as: str, notes: list[str]
) -> Frame | None:
    source = f"{shown_as} ({relation.name})"
    if _BOOKKEEPING.search(relation.own_name):
        notes.append(f"{source} is not used: it records the schema's versions.")
        return None
    ((size,),) = session.records(f"SELECT count(*) FROM {relation.sql}")
    if size < FEWEST_ROWS:
        notes.append(f"{source} is not used: it has {counted(size, 'row')}, and needs {FEWEST_ROWS}.")
        return None
    most = max(min(MOST_ROWS, _MOST_CELLS // len(relation.columns)), _FEWEST_SAMPLED)
    with session.cursor(_sample_query(part, relation, size, most), READING_SECONDS) as (_, rows):
        cells = list(zip(*(list(map(_kept, row)) for row in rows), strict=True))
    binary = [column.name for column in relation.columns if column.type.lower() in _BINARY]
    if binary:
        notes.append(f"{source}: columns that hold BLOBs were left out: {', '.join(binary)}.")
    columns = [
        _column(one, own)
        for one, own in zip(relation.columns, cells, strict=True)
        if one.name not in binary and not _NO_PLAIN_VALUE.search(one.type)
    ]
    if size > most and part.database.dialect == "sqlite":
        columns = _with_unseen_words(session, relation, columns)
    if any(len(key.columns) > 1 for key in relation.foreign_keys):
        notes.append(f"{source}: a foreign key of several columns is not followed.")
    references = [
        Reference(key.columns[0], f"{shown_as} ({key.table})", key.keys[0])
        for key in relation.foreign_keys
        if len(key.columns) == len(key.keys) == 1
    ]
    frame = Frame(relation.name, source, relation.own_name, columns, relation.primary_key, references)
    frame.in_database = InDatabase(part, relation.sql, size)
    return frame if columns else None


def database_frames(part: DatabasePart, shown_as: str, notes: list[str]) -> Iterator[Frame]:
    """Yield a frame for each table that can be asked about."""
    views = [relation.name for relation in part.relations if relation not in part.with_rows]
    if views:
        notes.append(f"{shown_as}: no question is about a view: {shorten(', '.join(views), 200)}.")
    with part.database.session() as session:
        for relation in tqdm(part.with_rows, desc="Reading", unit="table", delay=2, leave=False):
            try:
                yield from filter(None, [_frame(part, session, relation, shown_as, notes)])
            except QueryFailed as failure:
                notes.append(f"{shown_as} ({relation.name}) is not used: it cannot be read: {str(failure)[:200]}.")
