"""Says where a saved query runs, but may not give what its author meant."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from table_evals.databases.database import Database, QueryResult
from table_evals.databases.from_tables import Column, Stored
from table_evals.databases.statements import UsedColumn, changes_by_itself, tables_in, used_columns
from table_evals.databases.ties import MOST_TIED, RunQuery, TiedRows
from table_evals.sandbox.inner.queries import QueryFailed
from table_evals.tables.column_hazards import AS_A_NUMBER, ColumnUse, hazard_of
from table_evals.tables.lossless import sql_name, sql_text
from table_evals.tables.typed import MISSING, PLAIN_NUMBER, Typed

if TYPE_CHECKING:
    from sqlglot import exp

_SAMPLE = 200  # cells of a column
_BY_SIZE = AS_A_NUMBER | {ColumnUse.COMPARED_WITH_TEXT}


def _is_of(used: UsedColumn, table: str, column: str, tables: Sequence[str]) -> bool:
    """A column of a subquery, or of no named table, may be that of any table."""
    return used.name == column.lower() and (used.table == table.lower() or used.table not in tables)


def _misses_a_spelling(used: UsedColumn, table: str, column: str, run: RunQuery) -> bool:
    """Say whether the text `01` is passed over for the number 1."""
    name = sql_name(column)
    numbers = ", ".join(used.numbers)
    sql = f"SELECT 1 FROM {sql_name(table)} WHERE CAST({name} AS NUMERIC) IN ({numbers}) AND {name} NOT IN ({numbers})"
    return bool(run(f"{sql} LIMIT 1").rows)


def _other_than_a_date(table: str, column: str, run: RunQuery) -> object:
    """Return a value with digits that SQLite would not take for the date or the time that it is."""
    name = sql_name(column)
    is_read = f"{name} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]*' OR {name} GLOB '[0-9][0-9]:[0-9][0-9]*'"
    sql = f"SELECT {name} FROM {sql_name(table)} WHERE {name} GLOB '*[0-9]*' AND NOT ({is_read}) LIMIT 1"
    return next((cell for (cell,) in run(sql).rows), None)


def _text_never_found(used: UsedColumn, table: str, column: Column, run: RunQuery) -> str | None:
    """Return a text that a query looks for, and that the cells had only before they were typed."""
    for text in used.texts:
        is_retyped = column.kind != "text" and not PLAIN_NUMBER.fullmatch(text)
        sql = f"SELECT 1 FROM {sql_name(table)} WHERE {sql_name(column.name)} = {sql_text(text)} LIMIT 1"
        if not text or (is_retyped and not run(sql).rows):
            return text
    return None


def _fault_of(used: UsedColumn, table: str, column: Column, run: RunQuery) -> str | None:
    """Return what follows the column's name in a refusal."""
    text = _text_never_found(used, table, column, run)
    if text is not None:
        held = "NULL" if not text or text.lower() in MISSING else "a plain number"
        return f"has {held} where the file has {text!r}. Write {'IS NULL' if held == 'NULL' else 'the number'}."
    other = used.use is ColumnUse.AS_AN_ISO_DATE and _other_than_a_date(table, column.name, run)
    if other:
        return f"has dates such as {other}, which SQL does not read. Write them as 2031-01-31."
    if column.kind == "mixed" and used.use is ColumnUse.SORTED and used.is_out_of_reach:
        return "has words, which rank above its numbers. Sort by its name, outside any UNION."
    if not column.hazard or used.use not in column.hazard.uses:
        return None
    is_of_digits = column.kind == "text" and ColumnUse.AS_A_TRUTH not in column.hazard.uses
    if (
        used.use is ColumnUse.MATCHED_WITH_A_NUMBER
        and is_of_digits
        and not _misses_a_spelling(used, table, column.name, run)
    ):
        return None
    return f"{column.hazard.cause}. {column.hazard.fix}"


def typing_fault(tree: "exp.Query", result: QueryResult, tables: Sequence[Stored], run: RunQuery) -> str | None:
    """Return how the types that a file's columns were given would make a query's result wrong."""
    read = [table for table in tables if table.name.lower() in tables_in(tree)]
    names = [table.name.lower() for table in read]
    columns = [(table.name, column) for table in read for column in table.columns]
    for used in used_columns(tree, result.columns) if read else ():
        for table, column in columns:
            fault = _is_of(used, table, column.name, names) and _fault_of(used, table, column, run)
            if fault:
                return f"the column {sql_name(column.name)} of {table} {fault}"
    return None


def _of_declared_columns(tree: "exp.Query", result: QueryResult, database: Database, run: RunQuery) -> Iterator[str]:
    """Name each column of a database that holds numbers or dates as text, and is sorted or compared."""
    read = [relation for relation in database.relations if relation.own_name.lower() in tables_in(tree)]
    names = [relation.own_name.lower() for relation in read]
    uses = [used for used in used_columns(tree, result.columns) if used.use in _BY_SIZE]
    columns = [(relation, column) for relation in read for column in relation.columns]
    for relation, column in columns:
        own = {used.use for used in uses if _is_of(used, relation.own_name, column.name, names)}
        with suppress(QueryFailed):
            sql = f"SELECT {sql_name(column.name)} FROM {relation.sql} LIMIT {_SAMPLE}"
            cells = [cell for (cell,) in run(sql).rows if cell is not None] if own else []
            texts = [cell for cell in cells if isinstance(cell, str)]
            hazard = hazard_of(texts, Typed("text", texts))
            if texts and len(texts) < len(cells):
                yield f"the column {column.name} mixes numbers with text such as {texts[0]!r}, which ranks highest."
            elif hazard and own & hazard.uses and ColumnUse.COMPARED in hazard.uses:
                yield f"the column {column.name} holds text such as {texts[0]!r}, which `sql` ranks as text."


def query_warnings(
    tree: "exp.Query | None", result: QueryResult, ranking: TiedRows, declared: Database | None, run: RunQuery
) -> Iterator[str]:
    """Yield a sentence for each warning. `declared` is the database, unless it was typed from files."""
    if all(cell is None for row in result.rows for cell in row):
        yield f"`sql` gives {'NULL' if result.rows else 'no row'}, so that is the gold. Check its filters."
    if tree and result.rows == [[0]] and "count" in tree.selects[0].sql().lower():
        yield "`sql` counts no row, so 0 is the gold. Check its filters."
    if tree is None:
        yield "`sql` runs, but sqlglot cannot read it. So its ties are not found, and only `ordered` sets its order."
        return
    if ranking.starts_with_null:
        yield "`sql` sorts NULL first, so rows with no value lead its result. Add NULLS LAST, or leave them out."
    if not ranking.is_whole:
        yield f"`sql` may have rows that tie, which were not all found. At most {MOST_TIED:,} are accepted."
    if tree.args.get("limit") and not tree.args.get("order"):
        yield "`sql` has a LIMIT and no ORDER BY, so the engine chooses its rows."
    if changes_by_itself(tree):
        yield "`sql` uses the clock or chance, so its gold changes from run to run."
    if declared:
        yield from _of_declared_columns(tree, result, declared, run)
