"""Says whether a saved query gives another result once its tables are perturbed."""

from table_evals.databases.database import QueryRows
from table_evals.databases.from_tables import Databases, Sources
from table_evals.databases.sqlite import typed_copy
from table_evals.databases.statements import parsed
from table_evals.databases.ties import bag
from table_evals.own_data.gold_queries import MAX_SECONDS
from table_evals.sandbox.inner.queries import QueryFailed


def _rows(sql: str, typed: Databases, sources: Sources) -> QueryRows:
    database = typed_copy(typed, sources)
    with database.session() as session:
        return session.query(database.as_run(sql), MAX_SECONDS).rows


def gives_other_rows(sql: str, typed: Databases, before: Sources, after: Sources, *, is_ordered: bool) -> bool:
    """A query that does not run on the tables, since it is about a database beside them, tells nothing."""
    try:
        plain = _rows(sql, typed, before)
        perturbed = _rows(sql, typed, after)
    except QueryFailed:
        return False
    tree = parsed(sql, "sqlite")
    has_the_tables_order = is_ordered and not (tree and tree.args.get("order"))
    return bag(plain) != bag(perturbed) or (has_the_tables_order and plain != perturbed)
