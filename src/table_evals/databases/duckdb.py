"""DuckDB files."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from table_evals.databases.database import FileDatabase, QuerySession
from table_evals.databases.schema import DatabaseRelation, DeclaredColumn, DeclaredKey, qualified
from table_evals.errors import DatabaseError, require
from table_evals.sandbox.inner.queries import Cursor, duckdb_cursor, open_duckdb
from table_evals.sandbox.process import PROGRAM_MIB, scratch_folder

_OURS = "database_name = current_database()"
_SCHEMA = "CASE schema_name WHEN 'main' THEN '' ELSE schema_name END"
_RELATIONS = f"""
    SELECT {_SCHEMA}, table_name, false, comment FROM duckdb_tables() WHERE {_OURS} UNION ALL
    SELECT {_SCHEMA}, view_name, true, comment FROM duckdb_views() WHERE {_OURS} AND NOT internal ORDER BY 3, 1, 2
"""
_COLUMNS = f"""
    SELECT {_SCHEMA}, table_name, column_name, data_type, NOT is_nullable, comment FROM duckdb_columns()
    WHERE {_OURS} AND column_name IS NOT NULL ORDER BY column_index
"""
_KEYS = f"""
    SELECT {_SCHEMA}, table_name, constraint_column_names, referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE {_OURS} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')
    ORDER BY constraint_index
"""


class _DuckdbSession(QuerySession):
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    @contextmanager
    def cursor(self, sql: str, seconds: float) -> Iterator[Cursor]:
        timer = threading.Timer(seconds, self._connection.interrupt)
        timer.daemon = True
        timer.start()
        try:
            with duckdb_cursor(self._connection, sql) as cursor:
                yield cursor
        finally:
            timer.cancel()


class DuckdbDatabase(FileDatabase):
    dialect = "duckdb"
    engine = "DuckDB"
    log_ending = ".wal"

    def __init__(self, path: Path) -> None:
        require("duckdb", "duckdb", "pytz")
        super().__init__(path)

    @contextmanager
    def session(self) -> Iterator[QuerySession]:
        import duckdb

        with scratch_folder() as spill:
            # One thread, as a model's query has. More would add floats up in another order.
            settings = {"threads": "1", "memory_limit": f"{PROGRAM_MIB // 2}MiB", "temp_directory": str(spill)}
            try:
                connection = open_duckdb(self.path.resolve(), settings)
            except duckdb.Error as error:
                raise DatabaseError(
                    f"{self.path} cannot be opened: {str(error).rstrip('.')}. If a program has it open for writing, "
                    "close that first."
                ) from None
            with closing(connection):
                yield _DuckdbSession(connection)
        self.check_unchanged()

    def _read_relations(self, session: QuerySession) -> list[DatabaseRelation]:
        columns = defaultdict(list)
        for schema, table, name, kind, is_required, comment in session.records(_COLUMNS):
            columns[schema, table].append(DeclaredColumn(name, kind, is_required, comment or ""))
        primary_keys = {}
        foreign_keys = defaultdict(list)
        for schema, table, own, other, theirs in session.records(_KEYS):
            if other:  # which DuckDB allows only in the same schema
                foreign_keys[schema, table].append(DeclaredKey(own, qualified(schema, other), theirs))
            else:
                primary_keys[schema, table] = own
        return [
            DatabaseRelation(
                own_name=name,
                schema=schema,
                is_view=is_view,
                columns=columns[schema, name],
                primary_key=primary_keys.get((schema, name), ()),
                foreign_keys=foreign_keys[schema, name],
                comment=comment or "",
            )
            for schema, name, is_view, comment in session.records(_RELATIONS)
        ]
