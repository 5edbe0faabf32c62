"""Reads SQL, with sqlglot. That takes a moment to import, so each function does so itself."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from table_evals.tables.column_hazards import ColumnUse

if TYPE_CHECKING:
    from sqlglot import exp

_LONGEST = 100_000  # characters of a query that is parsed
# Functions that give another value each time, by sqlglot's names for them or else by their own.
_CHANGING = {
    "current_date", "current_time", "current_timestamp", "current_datetime", "localtime", "localtimestamp", "now",
    "today", "clock_timestamp", "statement_timestamp", "transaction_timestamp", "rand", "randomblob", "uuid",
}  # fmt: skip
_OTHER_STATEMENTS = {
    "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP", "ALTER", "TRUNCATE", "COPY", "SET", "DO", "CALL", "GRANT",
    "BEGIN", "COMMIT", "EXPLAIN", "SHOW",
}  # fmt: skip
_STARTS_AS_A_DATE = re.compile(r"(?:19|20)[0-9]{2}-(?:0[1-9]|1[0-2])(?:$|[-%])")
_NOW_IF_BARE = {"date", "time", "datetime", "julianday", "unixepoch"}  # SQLite's, with no argument


def parsed(sql: str, dialect: str) -> "exp.Query | None":
    """Return the tree of one query, or None for anything else. Only the engine can say that a query is wrong."""
    import sqlglot
    from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it does not know
    try:
        trees = sqlglot.parse(sql, read=dialect) if len(sql) <= _LONGEST else []
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1 or not isinstance(statements[0], exp.Query):
        return None
    tree = statements[0]
    while isinstance(tree, exp.Subquery) and not tree.args.get("order") and not tree.args.get("limit"):
        tree = tree.this
    return tree


def is_no_query(sql: str, dialect: str) -> bool:
    """Say whether a statement starts as one that writes or sets something."""
    import sqlglot

    with suppress(sqlglot.errors.TokenError):
        return any(token.text.upper() in _OTHER_STATEMENTS for token in sqlglot.tokenize(sql, read=dialect)[:1])
    return False


def tables_in(tree: "exp.Query") -> set[str]:
    """Return the names that a query reads from, in lower case."""
    from sqlglot import exp

    return {table.name.lower() for table in tree.find_all(exp.Table)}


def looks_for(sql: str, label: str) -> bool:
    """Say whether a query of SQLite's has a condition that a cell with this text meets."""
    from sqlglot import exp

    tree = parsed(sql, "sqlite")
    for test in tree.find_all(exp.EQ, exp.In, exp.Like) if tree else ():
        texts = texts_beside(test.this)
        is_like = isinstance(test, exp.Like) and any(text.strip("%").lower() in label.lower() for text in texts)
        if is_like or label in texts or (label.lower() in texts and test.find(exp.Lower)):
            return True
    return False


def texts_beside(value: "exp.Expr") -> list[str]:
    """Return the texts that a value is compared with, or stands beside in a call."""
    return [one.name for one in value.parent.iter_expressions() if one.is_string] if value.parent else []


def origin_of(column: "exp.Column", tree: "exp.Query") -> tuple[str, str]:
    """Return a column's table, if the query says it, and its name there, in lower case. Aliases are followed back."""
    from sqlglot import exp

    renamed = {one.alias.lower(): one.this for one in tree.find_all(exp.Alias) if isinstance(one.this, exp.Column)}
    tables = {table.alias_or_name.lower(): table.name.lower() for table in tree.find_all(exp.Table)}
    while column.name.lower() in renamed:
        column = renamed.pop(column.name.lower())
    return tables.get(column.table.lower(), ""), column.name.lower()


def changes_by_itself(tree: "exp.Query") -> bool:
    """Say whether a query reads the clock, or uses chance."""
    from sqlglot import exp

    for function in tree.find_all(exp.Func):
        name = (function.name if isinstance(function, exp.Anonymous) else function.sql_name()).lower()
        arguments = list(function.iter_expressions())
        says_now = any(one.is_string and one.name.lower() in ("now", "today") for one in arguments)
        if name in _CHANGING or says_now or (name in _NOW_IF_BARE and not arguments):
            return True
    return False


def _passes_its_value_on(node: "exp.Expr") -> bool:
    from sqlglot import exp

    if isinstance(node.parent, exp.If | exp.Case):
        return node.arg_key in ("true", "false", "default", "ifs")
    is_first = node.arg_key == "this"
    if isinstance(node.parent, exp.Distinct):
        return isinstance(node.parent.parent, exp.Sum | exp.Avg | exp.Min | exp.Max)
    only_trims = isinstance(node.parent, exp.Trim) and not node.parent.expression
    return isinstance(node.parent, exp.Paren | exp.Coalesce) or (
        is_first and (only_trims or isinstance(node.parent, exp.Nullif))
    )


def use_of(value: "exp.Expr") -> ColumnUse | None:
    """Return what a query does with a column at this place, where its type matters to that."""
    from sqlglot import exp

    while _passes_its_value_on(value) and value.parent:
        value = value.parent
    parent = value.parent
    others = [other for other in parent.iter_expressions() if other is not value] if parent else []
    has_text = any(other.is_string for other in others)
    arithmetic = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Abs, exp.Round)
    is_a_condition = isinstance(parent, exp.Where | exp.Connector | exp.Not) or (
        isinstance(parent, exp.If) and value.arg_key == "this"
    )
    if is_a_condition or any(isinstance(other, exp.Boolean) for other in others):
        return ColumnUse.AS_A_TRUTH
    if isinstance(parent, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between):
        return ColumnUse.COMPARED_WITH_TEXT if has_text else ColumnUse.COMPARED
    if isinstance(parent, exp.EQ | exp.NEQ | exp.In):
        return ColumnUse.MATCHED_WITH_A_NUMBER if any(other.is_number for other in others) else ColumnUse.TOLD_APART
    if isinstance(parent, arithmetic) or (isinstance(parent, exp.Anonymous) and parent.name.lower() == "total"):
        return ColumnUse.ADDED
    if isinstance(parent, exp.Cast) and parent.to.is_type(*exp.DataType.NUMERIC_TYPES):
        return ColumnUse.CAST
    if isinstance(parent, exp.Min | exp.Max | exp.Ordered):
        return ColumnUse.SORTED
    select = parent.parent if isinstance(parent, exp.Alias) else parent
    if isinstance(parent, exp.Distinct | exp.Group) or (isinstance(select, exp.Select) and select.args.get("distinct")):
        return ColumnUse.TOLD_APART
    return ColumnUse.SELECTED if isinstance(select, exp.Select) else None


def _is_taken_for_a_date(value: "exp.Expr") -> bool:
    """Say whether it is compared with an ISO date, or given to one of SQLite's functions of dates as it is."""
    from sqlglot import exp

    parent = value.parent.parent if isinstance(value.parent, exp.Substring) else value.parent
    if parent is None:
        return False
    texts = [one.name.lower() for one in parent.iter_expressions() if one.is_string]
    if isinstance(parent, exp.Predicate):
        return any(map(_STARTS_AS_A_DATE.match, texts))
    is_named_so = isinstance(parent, exp.Anonymous) and parent.name.lower() in _NOW_IF_BARE
    is_a_function = is_named_so or isinstance(parent, exp.Date | exp.TsOrDsToTimestamp)
    return parent is value.parent and is_a_function and not {"unixepoch", "auto"} & set(texts)


class UsedColumn(NamedTuple):
    table: str  # in lower case, as the name is. It is empty where the query does not say
    name: str
    use: ColumnUse
    numbers: Sequence[str] = ()  # that it is matched with
    texts: Sequence[str] = ()  # that it must equal
    is_out_of_reach: bool = False  # it is a key of the order that cannot be rewritten, as in a UNION


def _texts_to_equal(column: "exp.Expr", tree: "exp.Query") -> list[str]:
    """`<> ''` leaves NULL out too, as it was meant to, and a query that also asks for NULL knows of it."""
    from sqlglot import exp

    asks_for_null = any(test.this == column for test in tree.find_all(exp.Is))
    return texts_beside(column) if isinstance(column.parent, exp.EQ | exp.In) and not asks_for_null else []


def used_columns(tree: "exp.Query", result_columns: Sequence[str]) -> Iterator[UsedColumn]:
    """Yield each use of a column. One that a subquery or a position renames is followed back to its table."""
    from sqlglot import exp

    for node in tree.find_all(exp.Column, exp.Literal):
        if isinstance(node, exp.Column) and _is_taken_for_a_date(node):
            yield UsedColumn(*origin_of(node, tree), ColumnUse.AS_AN_ISO_DATE)
        use = use_of(node)
        clause = node.parent.parent if isinstance(node.parent, exp.Ordered) else node.parent
        owner = clause.parent if isinstance(clause, exp.Order | exp.Group) else None
        column = projection_of(node, owner) if isinstance(owner, exp.Query) else node
        is_of_a_star = owner is tree and column.is_int and 1 <= column.to_py() <= len(result_columns)
        if is_of_a_star:
            column = exp.column(result_columns[column.to_py() - 1])
        if use and isinstance(column, exp.Column) and node.parent:
            numbers = [one.name for one in node.parent.iter_expressions() if one.is_number]
            is_out_of_reach = is_of_a_star or isinstance(owner, exp.SetOperation)
            yield UsedColumn(*origin_of(column, tree), use, numbers, _texts_to_equal(node, tree), is_out_of_reach)


def projection_of(key: "exp.Expr", select: "exp.Query") -> "exp.Expr":
    """Return what a key of ORDER BY or GROUP BY stands for: the selected value of that number or alias, or itself."""
    from sqlglot import exp

    if key.is_int and not select.is_star and 1 <= key.to_py() <= len(select.selects):
        return select.selects[key.to_py() - 1].unalias()
    if isinstance(key, exp.Column) and not key.table:
        aliased = (one for one in select.selects if one.alias.lower() == key.name.lower() and one.alias)
        return next(aliased, key).unalias()
    return key
