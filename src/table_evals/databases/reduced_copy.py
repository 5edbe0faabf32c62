"""Writes a copy of a database's file that lacks its excluded tables and columns, so that a set holds none of them."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from graphlib import TopologicalSorter
from pathlib import Path

from table_evals.databases.database import FileDatabase
from table_evals.databases.schema import DatabaseRelation, definition, without
from table_evals.tables.lossless import sql_name, sql_text


def _filled(table: DatabaseRelation, tables: Sequence[DatabaseRelation]) -> Iterator[str]:
    yield definition(replace(table, statement=""), tables)
    columns = ", ".join(sql_name(column.name) for column in table.columns)
    yield f"INSERT INTO {table.sql} SELECT {columns} FROM original.{table.sql}"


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
        yield from _filled(table, tables)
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
            for statement in (statement for table in tables for statement in _filled(table, tables)):
                copy.execute(statement)
    else:
        import duckdb

        with duckdb.connect() as engine:
            engine.execute(f"ATTACH {sql_text(str(original))} AS original (READ_ONLY, TYPE duckdb)")
            engine.execute(f"ATTACH {sql_text(str(path))} AS reduced (TYPE duckdb); USE reduced")
            for statement in _for_duckdb(tables):
                engine.execute(statement)
    database.check_unchanged()
