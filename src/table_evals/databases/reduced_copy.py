"""Writes a copy of a database's file that lacks its excluded tables and columns, so that a set holds none of them."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from graphlib import TopologicalSorter
from pathlib import Path

from table_evals.databases.database import FileDatabase
from table_evals.databases.schema import DatabaseRelation, definition, without
from table_evals.tables.lossless import sql_name, sql_text


def _collations(table: DatabaseRelation, statement: str) -> dict[str, str]:
    """Return each column's. SQLite tells them only for an index, so one is made on an empty copy of the table."""
    columns = ", ".join(sql_name(column.name) for column in table.columns)
    with closing(sqlite3.connect(":memory:")) as empty, suppress(sqlite3.Error):
        empty.execute(statement)
        empty.execute(f'CREATE INDEX "of all" ON {table.sql} ({columns})')
        return dict(empty.execute("SELECT name, coll FROM pragma_index_xinfo('of all') WHERE coll <> 'BINARY'"))
    return {}


def _create_in_sqlite(copy: sqlite3.Connection, table: DatabaseRelation, tables: Sequence[DatabaseRelation]) -> None:
    """A table that loses nothing keeps its own statement, unless that needs another program's functions."""
    with suppress(sqlite3.OperationalError):
        if table.statement:
            copy.execute(table.statement)
            return
    ((statement,),) = copy.execute(
        "SELECT sql FROM original.sqlite_master WHERE name = ? AND type = 'table'", [table.own_name]
    )
    collations = _collations(table, statement)
    columns = [
        column._replace(type=f"{column.type} COLLATE {collations[column.name]}")
        if column.name in collations
        else column
        for column in table.columns
    ]
    copy.execute(definition(replace(table, columns=columns, statement=""), tables))


def _copy_in_sqlite(copy: sqlite3.Connection, table: DatabaseRelation, tables: Sequence[DatabaseRelation]) -> None:
    _create_in_sqlite(copy, table, tables)
    stored = [name for (name,) in copy.execute("SELECT name FROM pragma_table_info(?, 'main')", [table.own_name])]
    columns = ", ".join(map(sql_name, stored))
    copy.execute(f"INSERT INTO main.{table.sql} ({columns}) SELECT {columns} FROM original.{table.sql}")
    indexes = "SELECT name, partial FROM pragma_index_list(?, 'original') WHERE origin = 'c'"
    for name, is_partial in copy.execute(indexes, [table.own_name]).fetchall():
        keys = {key for (key,) in copy.execute("SELECT name FROM pragma_index_info(?, 'original')", [name])}
        if keys <= set(stored) and not is_partial:
            ((statement,),) = copy.execute("SELECT sql FROM original.sqlite_master WHERE name = ?", [name])
            copy.execute(statement)


def _for_duckdb(tables: Sequence[DatabaseRelation]) -> Iterator[str]:
    """DuckDB checks a foreign key as rows go in. So it keeps those to another table's primary key, filled before."""
    by_name = {table.name: table for table in tables}
    keys = {
        table.name: [
            key for key in table.foreign_keys if key.table != table.name and key.keys == by_name[key.table].primary_key
        ]
        for table in tables
    }
    for name in TopologicalSorter({name: [key.table for key in own] for name, own in keys.items()}).static_order():
        table = replace(by_name[name], foreign_keys=keys[name])
        yield f"CREATE SCHEMA IF NOT EXISTS {sql_name(table.schema or 'main')}"
        yield definition(table, tables)
        columns = ", ".join(sql_name(column.name) for column in table.columns)
        yield f"INSERT INTO {table.sql} SELECT {columns} FROM original.{table.sql}"
        if table.comment:
            yield f"COMMENT ON TABLE {table.sql} IS {sql_text(table.comment)}"
        for column in (column for column in table.columns if column.comment):
            yield f"COMMENT ON COLUMN {table.sql}.{sql_name(column.name)} IS {sql_text(column.comment)}"


def write_reduced(database: FileDatabase, exclude: Sequence[str], path: Path) -> None:
    """Copy the other tables and columns, with their types and keys. Views, which may show any column, are left out."""
    tables = [relation for relation in without(database.relations, exclude) if not relation.is_view]
    original = database.queried[0]
    if database.dialect == "sqlite":
        with closing(sqlite3.connect(path.absolute().as_uri(), uri=True)) as copy, copy:
            copy.execute("ATTACH ? AS original", [f"{original.as_uri()}?mode=ro&immutable=1"])
            for table in tables:
                _copy_in_sqlite(copy, table, tables)
    else:
        import duckdb

        with duckdb.connect() as engine:
            engine.execute(f"ATTACH {sql_text(str(original))} AS original (READ_ONLY, TYPE duckdb)")
            engine.execute(f"ATTACH {sql_text(str(path))} AS reduced (TYPE duckdb); USE reduced")
            for statement in _for_duckdb(tables):
                engine.execute(statement)
    database.check_unchanged()
