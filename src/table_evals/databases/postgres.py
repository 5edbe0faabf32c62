"""PostgreSQL servers. Every query is a cursor in a read-only transaction, which is then rolled back."""

import math
import re
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.adapt import Loader
from psycopg.types.string import TextLoader

from table_evals.databases import postgres_roles
from table_evals.databases.addresses import ServerAddress
from table_evals.databases.database import Database, QuerySession
from table_evals.databases.schema import DatabaseRelation, DeclaredColumn, DeclaredKey, qualified
from table_evals.databases.statements import is_no_query
from table_evals.errors import DatabaseError
from table_evals.sandbox.inner.queries import READS_ONLY, Cursor, QueryFailed
from table_evals.tables.lossless import sql_name

_CONNECTING_SECONDS = 10
# Unless the address says otherwise. The last three find a server that has gone silent within about a minute.
_DEFAULTS = {
    "connect_timeout": _CONNECTING_SECONDS, "fallback_application_name": "table-evals", "keepalives_idle": 30,
    "keepalives_interval": 10, "keepalives_count": 3,
}  # fmt: skip
_BEGIN = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL cursor_tuple_fraction = 1; "
    "SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL synchronize_seqscans = off; "
    "SAVEPOINT clean"
)
_AS_TEXT = ("date", "timestamp", "time", "json", "jsonb")  # Python has no date for `infinity`
_ZONE = re.compile(r"[+-][0-9]{2}(?::[0-9]{2}){0,2}$")
# Codes, or their starts, of errors that no query is to blame for: the connection, a shutdown, a conflict on a replica,
# the server's files, and a lock that another session holds. 08P01 is not among them: a query with `$1` gets it.
_SERVER_FAULTS = ("080", "57P", "40", "58", "55P03", "XX001", "XX002")
_WRITES = "25006"
_TIMED_OUT = "57014"
_OUT_OF_ROOM = ("53", "54")

_RELATIONS = """
    SELECT c.oid, CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE n.nspname END, c.relname,
      c.relkind IN ('v', 'm', 'f'), obj_description(c.oid, 'pg_class')
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relispopulated
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND has_schema_privilege(n.oid, 'USAGE')
      AND has_any_column_privilege(c.oid, 'SELECT')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
    ORDER BY 4, 2, 3
"""
_COLUMNS = """
    SELECT attrelid, attnum, attname, format_type(atttypid, atttypmod), attnotnull, col_description(attrelid, attnum),
      (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = atttypid)
    FROM pg_attribute WHERE attrelid = ANY ('{{{}}}'::oid[]) AND attnum > 0 AND NOT attisdropped
      AND has_column_privilege(attrelid, attnum, 'SELECT')
    ORDER BY attrelid, attnum
"""
_KEYS = "SELECT conrelid, conkey, confrelid, confkey FROM pg_constraint WHERE contype IN ('p', 'f') ORDER BY conname"


class _ShownTime(Loader):
    """Reads a moment as the server shows it. So the first of a month, from `date_trunc`, stays that day."""

    def load(self, data: Any) -> str:
        return _ZONE.sub("", bytes(data).decode())


def _lost(address: str, error: psycopg.Error) -> DatabaseError:
    cause = " ".join(str(error).split())
    advice = "Check that the server runs, and that the address is right. Then run again."
    if "password" in cause:
        advice = "Put the role's password in ~/.pgpass, or in the variable PGPASSWORD."
    return DatabaseError(f"{address} cannot be queried: {cause.rstrip('.')}. {advice}")


def _failure(error: psycopg.Error, seconds: float) -> QueryFailed:
    code = error.sqlstate or ""
    message = ". ".join(filter(None, (error.diag.message_primary, error.diag.message_hint))) or str(error)
    if code == _TIMED_OUT:
        return QueryFailed(f"it ran past the limit of {seconds:g} seconds", "time-out")
    if code == _WRITES or "multiple commands" in message or "DECLARE CURSOR" in message:
        return QueryFailed(READS_ONLY)
    return QueryFailed(message, "limit" if code.startswith(_OUT_OF_ROOM) else "error")


class _PostgresSession(QuerySession):
    def __init__(self, connection: psycopg.Connection[Any], address: str) -> None:
        self._connection = connection
        self._address = address

    @contextmanager
    def cursor(self, sql: str, seconds: float) -> Iterator[Cursor]:
        """The server takes nothing but one SELECT as a cursor. Its rows come one by one, so a limit can end it."""
        if "\0" in sql:  # libpq would send only what stands before it
            raise QueryFailed("it holds a null character")
        connection = self._connection
        limit = math.ceil(1000 * seconds) or 1
        try:
            # Waiting for a lock is not the query's fault, so that must end first.
            connection.execute(f"SET LOCAL statement_timeout = {limit}; SET LOCAL lock_timeout = {limit // 2 + 1}")
            with connection.cursor("result", scrollable=False) as declared:
                declared.execute(sql.encode(errors="replace"))
                columns = [column.name for column in declared.description or ()]
                with closing(connection.cursor().stream("FETCH ALL FROM result")) as rows:  # type: ignore[type-var]
                    yield columns, rows
        except psycopg.Error as error:
            if connection.broken or (error.sqlstate or "").startswith(_SERVER_FAULTS):
                raise _lost(self._address, error) from None
            raise _failure(error, seconds) from None
        finally:
            with suppress(psycopg.Error):  # the next query finds a connection that was lost here
                connection.execute("ROLLBACK TO clean")


def _close_all(connections: list[psycopg.Connection[Any]]) -> None:
    while connections:
        connections.pop().close()


class PostgresDatabase(Database):
    """It connects at once, and refuses a role that could do harm."""

    dialect = "postgres"
    engine = "PostgreSQL"

    def __init__(self, address: ServerAddress) -> None:
        self.address = address.public
        self._given = address
        self._idle: list[psycopg.Connection[Any]] = []
        weakref.finalize(self, _close_all, self._idle)
        with self.session() as session:
            postgres_roles.check_role(session, self.address)
            self._unsafe = postgres_roles.unsafe_functions(session)

    def _connect(self) -> psycopg.Connection[Any]:
        settings = _DEFAULTS | psycopg.conninfo.conninfo_to_dict(self._given.with_password)
        settings["client_encoding"] = "utf8"
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)  # type: ignore[arg-type]
        for name in _AS_TEXT:
            connection.adapters.register_loader(name, TextLoader)
        connection.adapters.register_loader("timestamptz", _ShownTime)
        return connection

    def _begin(self) -> psycopg.Connection[Any]:
        """A server may have closed a connection that was idle while the model wrote."""
        with suppress(IndexError, psycopg.Error):
            return self._idle.pop().execute(_BEGIN).connection
        try:
            return self._connect().execute(_BEGIN).connection
        except psycopg.Error as error:
            raise _lost(self.address, error) from None

    @contextmanager
    def session(self) -> Iterator[QuerySession]:
        connection = self._begin()
        try:
            yield _PostgresSession(connection, self.address)
        finally:
            try:
                connection.execute("ROLLBACK")
                self._idle.append(connection)
            except psycopg.Error:
                connection.close()

    def as_run(self, sql: str) -> str:
        if is_no_query(sql, self.dialect):  # the server refuses it too, but as an error of syntax
            raise QueryFailed(READS_ONLY)
        postgres_roles.check_functions(sql, self._unsafe)
        return sql

    def _read_relations(self, session: QuerySession) -> list[DatabaseRelation]:
        found = {number: rest for number, *rest in session.records(_RELATIONS)}
        columns: dict[int, dict[int, DeclaredColumn]] = defaultdict(dict)
        for table, place, name, kind, is_required, comment, labels in session.records(
            _COLUMNS.format(",".join(map(str, found)))
        ):
            remark = " ".join(filter(None, (comment, labels and f"One of {labels}.")))
            columns[table][place] = DeclaredColumn(name, kind, is_required, remark)

        def names(table: int, places: list[int]) -> list[str]:
            """Return none, unless the role can read them all."""
            return [columns[table][place].name for place in places] if set(places) <= set(columns[table]) else []

        primary_keys = {}
        foreign_keys = defaultdict(list)
        for table, own, other, theirs in session.records(_KEYS):
            if not other:
                primary_keys[table] = names(table, own)
            elif names(table, own) and names(other, theirs):
                key = DeclaredKey(names(table, own), qualified(*found[other][:2]), names(other, theirs))
                foreign_keys[table].append(key)
        if not found:
            raise DatabaseError(
                f"{self.address} has no table that this role can read. Check the database's name, and GRANT it USAGE "
                "on a schema and SELECT on its tables."
            )
        return [
            DatabaseRelation(
                own_name=name,
                schema=schema,
                is_view=is_view,
                columns=list(columns[number].values()),
                primary_key=primary_keys.get(number, ()),
                foreign_keys=foreign_keys[number],
                comment=comment or "",
            )
            for number, (schema, name, is_view, comment) in found.items()
        ]

    def fingerprint(self) -> object:
        """A server's rows cannot all be read. The golds, which a revision holds too, stand for them."""
        return repr(self.relations)

    def in_stored_order(self, relation: DatabaseRelation) -> str:
        """An update moves a row, so the primary key decides where there is one."""
        order = ", ".join(map(sql_name, relation.primary_key))
        return f"{relation.sql} ORDER BY {order}" if order else relation.sql
