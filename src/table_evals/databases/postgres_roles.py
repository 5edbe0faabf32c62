"""What a read-only transaction does not stop: a role with rights over the server, and functions with other effects."""

import re
from collections.abc import Mapping

from table_evals.databases.database import QuerySession
from table_evals.errors import DatabaseError
from table_evals.sandbox.inner.queries import QueryFailed
from table_evals.tables.lossless import sql_name

_SERVER_ROLES = "'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'"
_SERVER_FUNCTIONS = """
    'pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'lo_import', 'lo_export', 'pg_file_write', 'pg_reload_conf',
    'pg_promote', 'dblink_connect_u'
"""
# A query can switch to any role of which the one that logged in is a member.
_RIGHTS = f"""
    WITH own AS (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER'))
    SELECT 1, 'is a superuser' FROM own WHERE rolsuper AND rolname = session_user
    UNION SELECT 2, 'can become the superuser ' || rolname FROM own WHERE rolsuper
    UNION SELECT 3, 'is a member of ' || rolname FROM own WHERE rolname IN ({_SERVER_ROLES})
    UNION SELECT 4, 'has the right REPLICATION' FROM own WHERE rolreplication
    UNION SELECT 5, 'may run ' || proname FROM own, pg_proc p
      WHERE proname IN ({_SERVER_FUNCTIONS}) AND has_function_privilege(own.oid, p.oid, 'EXECUTE')
    ORDER BY 1, 2 LIMIT 1
"""
_SCHEMAS = """
    SELECT DISTINCT schemaname FROM pg_tables WHERE schemaname !~ '^pg_' AND schemaname <> 'information_schema'
    ORDER BY 1
"""
# Code that the transaction does not bind: in C and volatile, in a language that is not trusted, or run as its owner.
_UNSAFE = """
    SELECT lower(proname), bool_or(1 BETWEEN pronargs - pronargdefaults AND pronargs)
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
      AND NOT 'internal'::regtype = ANY (proargtypes)
      AND (prosecdef OR NOT lanpltrusted AND (provolatile = 'v' OR lanname NOT IN ('internal', 'c')))
    GROUP BY 1
"""
_HARMLESS = {
    "random", "random_normal", "clock_timestamp", "timeofday", "gen_random_uuid", "pg_sleep", "pg_relation_size",
    "pg_total_relation_size", "pg_table_size", "pg_indexes_size", "pg_database_size", "current_query",
}  # fmt: skip
_ESCAPED_NAME = 'u&"'


def check_role(session: QuerySession, address: str) -> None:
    """Refuse a role that could reach the server's files, programs or other sessions."""
    rights = session.records(_RIGHTS)
    if not rights:
        return
    ((role, database),) = session.records("SELECT session_user, current_database()")
    schemas = ", ".join(sql_name(name) for (name,) in session.records(_SCHEMAS)) or "public"
    raise DatabaseError(
        f"{address}: the role {role} {rights[0][1]}, so a model's query could do harm even in a read-only "
        "transaction. Make a role that can only read, with these lines in psql, and put its name in the address:\n"
        "  CREATE ROLE table_evals_reader LOGIN;\n"
        f"  GRANT CONNECT ON DATABASE {sql_name(database)} TO table_evals_reader;\n"
        f"  GRANT USAGE ON SCHEMA {schemas} TO table_evals_reader;\n"
        f"  GRANT SELECT ON ALL TABLES IN SCHEMA {schemas} TO table_evals_reader;\n"
        "If the server asks for passwords, set one with `\\password table_evals_reader`, and put it in ~/.pgpass."
    )


def unsafe_functions(session: QuerySession) -> dict[str, bool]:
    """Return the functions whose effects a rollback may not undo, and whether each can take just one argument."""
    return {name: takes_one for name, takes_one in session.records(_UNSAFE) if name not in _HARMLESS}


def check_functions(sql: str, unsafe: Mapping[str, bool]) -> None:
    """Refuse a query that may call one. Its texts and comments count too, since a parser might differ from the server.

    A function of one argument can be called with no brackets, as `(1).name`. So only `'name'` is then no call.
    """
    folded = sql.lower()
    if _ESCAPED_NAME in folded:
        raise QueryFailed('a name may not be written with escapes, as U&"..." is')
    for name, takes_one in unsafe.items():
        written = name.replace('"', '""')
        after = r"(?![\w'])" if takes_one else r'"?\s*(?:\(|/\*|--)'
        if written in folded and re.search(rf"(?<![^\W\d]){re.escape(written)}{after}", folded):
            raise QueryFailed(f"the function {name} can do more than read the tables, so it is not run")
