"""Finds the other results that a query could as well have given, because some of its rows rank alike."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from table_evals.answers.query_results import Tie
from table_evals.databases.database import QueryResult, QueryRows
from table_evals.databases.statements import projection_of
from table_evals.sandbox.inner.queries import PlainCell, QueryFailed

if TYPE_CHECKING:
    from sqlglot import exp

MOST_TIED = 1000  # rows beyond a limit
_DIGITS = 14  # of a float. Two sums of the same amounts may differ in the others

RunQuery = Callable[[str], QueryResult]


class TiedRows(NamedTuple):
    """What the keys of a query's ORDER BY show."""

    ties: Sequence[Tie] = ()
    starts_with_null: bool = False  # and other rows have a value
    is_whole: bool = True  # false if more rows tie than are kept, or the keys could not be read


def _comparable(cells: Sequence[PlainCell]) -> tuple[object, ...]:
    return tuple(float(f"{cell:.{_DIGITS}g}") if isinstance(cell, float) else cell for cell in cells)


def bag(rows: QueryRows) -> Counter[tuple[object, ...]]:
    """Return rows without their order."""
    return Counter(map(_comparable, rows))


def _written(tree: "exp.Query", dialect: str) -> str:
    from sqlglot import ErrorLevel

    return tree.sql(dialect, unsupported_level=ErrorLevel.IGNORE)


def _whole_number(clause: "exp.Expr | None") -> int | None:
    value = clause and (clause.args.get("count") or clause.expression)  # FETCH FIRST has a count
    return int(value.to_py()) if value and value.is_int else None


def _as_a_ranking(tree: "exp.Query") -> "exp.Query":
    """SQLite's `SELECT name, max(score)` takes the name from one of the best rows, as ORDER BY and LIMIT 1 would."""
    from sqlglot import exp

    best = [one.unalias() for one in tree.selects if one.find(exp.AggFunc)]
    is_plain = isinstance(tree, exp.Select) and not any(map(tree.args.get, ("group", "order", "limit")))
    if not is_plain or len(tree.selects) < 2 or len(best) != 1 or not isinstance(best[0], exp.Min | exp.Max):
        return tree
    key = best[0].this
    selected = [key if one.unalias() is best[0] else one for one in tree.selects]
    order = exp.Ordered(this=key.copy(), desc=isinstance(best[0], exp.Max))
    assert isinstance(tree, exp.Select)
    return tree.select(*(one.copy() for one in selected), append=False).order_by(order).limit(1)


def _place_of(key: "exp.Expr", tree: "exp.Query", columns: Sequence[str]) -> int | None:
    """Return which of the result's columns a key is."""
    from sqlglot import exp

    names = [name.lower() for name in columns]
    if key.is_int:
        return int(key.to_py()) - 1
    if isinstance(key, exp.Column) and not key.table and names.count(key.name.lower()) == 1:
        return names.index(key.name.lower())
    selected = [] if tree.is_star else [one.unalias() for one in tree.selects]
    return selected.index(key) if key in selected else None


def _with_keys(tree: "exp.Query", columns: Sequence[str], *, means_aliases: bool) -> tuple["exp.Query", list[int]]:
    """Return the query with each key of its order among its columns, and their places."""
    from sqlglot import exp

    def spelt_out(node: exp.Expr) -> exp.Expr:
        meant = projection_of(node, tree) if means_aliases and isinstance(node, exp.Column) else node
        is_a_column_too = any(column.name.lower() == node.name.lower() for column in meant.find_all(exp.Column))
        return node if meant is node or is_a_column_too else exp.paren(meant)

    keyed = tree.copy()
    places = []
    width = len(columns)
    for ordered in tree.args["order"].expressions:
        place = _place_of(ordered.this, tree, columns)
        if place is None:
            keyed = keyed.select(exp.alias_(ordered.this.transform(spelt_out), f"order_key_{width}"))
            place = width
            width += 1
        places.append(place)
    return keyed, places


def _ties(ranked: QueryRows, places: Sequence[int], result: QueryResult, offset: int) -> list[Tie] | None:
    """`ranked` starts at the first row of all, and goes past the limit. None means that it does not hold the result."""
    ties = []
    start = -offset
    for _, group in groupby(ranked, lambda row: _comparable([row[place] for place in places])):
        rows = [row[: len(result.columns)] for row in group]
        first = max(start, 0)
        last = min(start + len(rows), len(result.rows))
        start += len(rows)
        if first < last:
            others = bag(rows)
            others.subtract(bag(result.rows[first:last]))
            if min(others.values()) < 0:
                return None
            if len(rows) > 1:
                ties.append(Tie(first, last, [list(row) for row in others.elements()]))  # type: ignore[arg-type]
    return ties


def ranking(tree: "exp.Query", dialect: str, result: QueryResult, run: RunQuery) -> TiedRows:
    """Run a query again with the keys of its order, and without its limit, to see which rows rank alike."""
    tree = _as_a_ranking(tree) if dialect == "sqlite" else tree
    if not tree.args.get("order") or not result.rows:
        return TiedRows()
    offset = _whole_number(tree.args.get("offset")) or 0
    is_cut = bool(tree.args.get("limit") or offset)
    most = offset + len(result.rows) + MOST_TIED
    for means_aliases in (False, True):  # inside an expression, a name is an alias only if no table has it
        keyed, places = _with_keys(tree, result.columns, means_aliases=means_aliases)
        keyed.set("offset", None)
        needs_more = is_cut or max(places) >= len(result.columns)
        with suppress(QueryFailed):
            ranked = run(_written(keyed.limit(most), dialect)).rows if needs_more else result.rows
            break
    else:
        return TiedRows(is_whole=False)
    ties = _ties(ranked, places, result, offset)
    if ties is None:
        return TiedRows(is_whole=False)
    first_keys = [row[places[0]] for row in ranked]
    is_overrun = len(ranked) == most and bool(ties) and len(ties[-1].others) >= MOST_TIED
    return TiedRows(ties, first_keys[0] is None and any(key is not None for key in first_keys), not is_overrun)


def _with_ties_broken(tree: "exp.Query", *, is_descending: bool) -> "exp.Query | None":
    """Return the query with each choice of rows inside it settled one way, or None if it makes none."""
    from sqlglot import exp

    broken = tree.copy()
    is_changed = False
    for order in list(broken.find_all(exp.Order)):
        owner = order.parent
        select = order.find_ancestor(exp.Select)
        if select is None:
            continue
        plain = [one.unalias() for one in select.selects if not one.find(exp.Window) and not one.is_star]
        if select.is_star:  # of whose columns only those that the whole query gives can matter
            plain += (
                exp.column(one.this.copy()) for one in tree.selects if type(one) is exp.Column and not one.is_star
            )
        numbers_rows = isinstance(owner, exp.Window) and isinstance(owner.this, exp.RowNumber)
        is_cut = owner is select and select is not broken and select.args.get("limit")
        if (
            numbers_rows
            or is_cut
            or (owner is select and select.args.get("distinct") and select.args["distinct"].args.get("on"))
        ):
            for key in (one for one in plain if one.find(exp.Column)):
                order.append("expressions", exp.Ordered(this=key.copy(), desc=is_descending))
                is_changed = True
    return broken if is_changed else None


def other_results(tree: "exp.Query", dialect: str, result: QueryResult, run: RunQuery) -> Iterator[str]:
    """Yield the query with the ties of its subqueries broken one way and the other, where that gives other rows."""
    seen = [bag(result.rows)]
    for is_descending in (False, True):
        broken = _with_ties_broken(tree, is_descending=is_descending)
        with suppress(QueryFailed):
            if broken:
                sql = _written(broken, dialect)
                rows = bag(run(sql).rows)
                # sqlglot's own spelling of the query must give the gold, or a difference would be its doing.
                if rows not in seen and bag(run(_written(tree, dialect)).rows) == seen[0]:
                    seen.append(rows)
                    yield sql
