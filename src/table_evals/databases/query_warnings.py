"""Says where a saved query runs, but may not give what its author meant."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

from table_evals.errors import InputError
from table_evals.tables.lossless import sql_name
from table_evals.tables.typed import TypedCell

QueryRows = list[list[TypedCell]]
RunQuery = Callable[[str], QueryRows]

_CHANGING = re.compile(
    r"'now'|\brandom(?:blob)?\s*\(|\bcurrent_(?:date|time|timestamp)\b|\b(?:date|time|datetime|julianday|unixepoch)\(\s*\)",
    re.IGNORECASE,
)
_LAST_LIMIT = re.compile(r"\blimit\s++\d++(?:(?:\s++offset\s|\s*+,)\s*+\d++)?[\s;]*+\Z", re.IGNORECASE)
_PICKS_A_ROW = re.compile(r"\blimit\b|\b(?:min|max)\s*+\(", re.IGNORECASE)
# A text, a comment, or a name in any of its quotes.
_QUOTED = re.compile(
    r"""'[^']*+'|(?P<comment>--[^\n]*+|/\*.*?(?:\*/|\Z))|`[^`]*+`|\[[^\]]*+\]|"(?P<name>(?:[^"]|"")*+)\"""", re.DOTALL
)
_LOCAL_DATE = re.compile(r"\d\d?[./-]\d\d?[./-](?:\d\d){1,2}\b.*")
_CODE_WITH_A_POINT = re.compile(r"'(\d+\.\d*0)'")  # such as the version 1.10
_SAMPLE = 50  # cells of a column


def _mistyped_name(database: sqlite3.Connection, sql: str) -> str | None:
    """SQLite takes a name in double quotes for a text if no column has it. It never does so in backticks."""

    def in_backticks(found: re.Match[str]) -> str:
        return found[0] if found["name"] is None else "`" + found["name"].replace('""', '"').replace("`", "``") + "`"

    try:
        database.execute("EXPLAIN " + _QUOTED.sub(in_backticks, sql)).close()
    except sqlite3.Error as error:
        return str(error).partition("no such column: ")[2] or None
    return None


def _unordered(rows: QueryRows) -> Counter[str]:
    return Counter(str([f"{cell:.9g}" if isinstance(cell, float) else cell for cell in row]) for row in rows)


def _last_limit_cuts_a_tie(sql: str, width: int, run: RunQuery) -> bool:
    """Say whether a last LIMIT keeps other rows when its ties are broken the other way."""
    limit = _LAST_LIMIT.search(sql)

    def kept(limit: re.Match[str], joiner: str, direction: str) -> Counter[str]:
        columns = ", ".join(f"{number} {direction}" for number in range(1, width + 1))
        return _unordered(run(f"{sql[: limit.start()]} {joiner} {columns} {limit[0]}"))

    for joiner in ("ORDER BY", ","):  # the first is a syntax error where the query has an order of its own
        with suppress(InputError):
            return bool(limit and kept(limit, joiner, "ASC") != kept(limit, joiner, "DESC"))
    return False


def _rests_on_row_order(database: sqlite3.Connection, sql: str, rows: QueryRows, run: RunQuery) -> bool:
    """Say whether it picks other rows from tables that are read backwards, as `SELECT name, max(score)` may."""
    database.execute("PRAGMA reverse_unordered_selects = ON")
    try:
        return _unordered(run(sql)) != _unordered(rows)
    finally:
        database.execute("PRAGMA reverse_unordered_selects = OFF")


def _picks_among_ties(database: sqlite3.Connection, sql: str, rows: QueryRows, run: RunQuery) -> bool:
    return _last_limit_cuts_a_tie(sql, len(rows[0]), run) or _rests_on_row_order(database, sql, rows, run)


def _columns_read(database: sqlite3.Connection, sql: str) -> list[tuple[str, str]]:
    found = []

    def note(action: int, table: str | None, column: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and table and column:
            found.append((table, column))
        return sqlite3.SQLITE_OK

    database.set_authorizer(note)
    with suppress(sqlite3.Error):
        database.execute(f"EXPLAIN {sql}").close()
    database.set_authorizer(None)
    return list(dict.fromkeys(found))


def _of_columns(database: sqlite3.Connection, sql: str, run: RunQuery) -> Iterator[str]:
    code = _CODE_WITH_A_POINT.search(sql)
    for table, column in _columns_read(database, sql):
        source = f"SELECT {sql_name(column)} FROM {sql_name(table)} WHERE typeof({sql_name(column)})"
        with suppress(InputError):  # a function such as json_each is no table
            texts = [str(cell) for (cell,) in run(f"{source} = 'text' LIMIT {_SAMPLE}")]
            has_numbers = bool(run(f"{source} IN ('integer', 'real') LIMIT 1"))
            if texts and has_numbers:
                yield f"the column {column} mixes numbers with text such as {texts[0]!r}, which SQL ranks highest."
            elif texts and all(map(_LOCAL_DATE.fullmatch, texts)):
                yield f"the column {column} has dates such as {texts[0]}, which SQL compares as text. Use ISO's."
            elif code and run(f"{source} = 'real' AND {sql_name(column)} = {code[1]} LIMIT 1"):
                yield f"the column {column} holds numbers, so {code[0]} also matches {float(code[1])}."


def query_warnings(database: sqlite3.Connection, sql: str, rows: QueryRows, run: RunQuery) -> Iterator[str]:
    """Yield a sentence for each warning about a query that gave these rows. `run` runs another query."""
    sql = _QUOTED.sub(lambda found: " " if found["comment"] else found[0], sql)
    if all(cell is None for row in rows for cell in row):
        yield f"`sql` gives {'NULL' if rows else 'no row'}, so that is the gold. Check its filters."
    name = _mistyped_name(database, sql)
    if name:
        yield f'no column is named "{name}", so `sql` takes it for a text. Put a text in single quotes.'
    yield from _of_columns(database, sql, run)
    if _CHANGING.search(sql):
        yield "`sql` uses the clock or chance, so its gold changes from run to run."
    elif rows and _PICKS_A_ROW.search(sql) and _picks_among_ties(database, sql, rows, run):
        yield "`sql` chooses between rows that tie, so another answer is as right."
