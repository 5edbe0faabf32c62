"""Mends two habits of SQLite that give a wrong result with no error. The rest of a query's text stays as it is."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

from table_evals.databases.statements import origin_of, parsed, projection_of, tables_in, texts_beside, use_of
from table_evals.tables.column_hazards import AS_A_NUMBER, ColumnUse
from table_evals.tables.typed import PLAIN_NUMBER

if TYPE_CHECKING:
    from sqlglot import exp
    from sqlglot.tokens import Token

_BEFORE_A_VALUE = {"=", "==", "!=", "<>", "LIKE", "GLOB", "THEN", "ELSE", "||"}
_LIKE_A_NAME = 0.85
_NO_NAME = re.compile(
    r"%[A-Za-z](?:[-/: ]?%[A-Za-z])*|%.+%|[0-9]{4}-[0-9]{2}-[0-9]{2}.*"
)  # a format, a pattern or a date


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def _edited(sql: str, edits: Sequence[_Edit]) -> str:
    parts = []
    done = 0
    for start, end, text in sorted(edits):
        parts += [sql[done:start], text]
        done = end
    return "".join([*parts, sql[done:]])


def _in_the_place_of_values(tokens: Sequence["Token"]) -> Iterator[bool]:
    """Yield for each token whether it is compared with something, alone or in the list of an IN."""
    is_in_a_list = False
    for place in range(len(tokens)):
        before = [token.text.upper() for token in tokens[max(place - 2, 0) : place]]
        if before == ["IN", "("]:
            is_in_a_list = tokens[place].text.upper() not in ("SELECT", "WITH")
        elif before[-1:] == [")"]:
            is_in_a_list = False
        yield is_in_a_list or not _BEFORE_A_VALUE.isdisjoint(before[-1:])


def with_strict_names(sql: str, columns: Collection[str]) -> str:
    """SQLite takes a name in double quotes for a text if no column has it. It never does so in backticks.

    Many write a value so, and it stays one unless it is nearly a column's name.

    >>> with_strict_names('SELECT "totl" FROM t WHERE "city" = "Oslo" OR 1 = "totals"', ["city", "total"])
    'SELECT `totl` FROM t WHERE `city` = "Oslo" OR 1 = `totals`'
    """
    if '"' not in sql:
        return sql
    import sqlglot

    try:
        tokens = sqlglot.tokenize(sql, read="sqlite")
    except sqlglot.errors.TokenError:
        return sql
    edits = [
        _Edit(token.start, token.end + 1, "`" + token.text.replace("`", "``") + "`")
        for token, is_a_value in zip(tokens, _in_the_place_of_values(tokens), strict=True)
        if sql[token.start] == '"'
        and not _NO_NAME.fullmatch(token.text)
        and (not is_a_value or ("%" not in token.text and get_close_matches(token.text, columns, 1, _LIKE_A_NAME)))
    ]
    return _edited(sql, edits)


def _span(node: "exp.Expr") -> tuple[int, int]:
    """Return where a column, with its table, or a number stands in the query's text."""
    parts = getattr(node, "parts", [node])
    return parts[0].meta["start"], parts[-1].meta["end"] + 1


def with_numbers_compared(sql: str, kinds: Mapping[str, Mapping[str, str]]) -> str:
    """SQLite ranks any word above all numbers, and adds it up as 0. In a mixed column it is skipped, or sorted last.

    `kinds` has the type of each column of each table, by their names in lower case.

    >>> with_numbers_compared("SELECT max(n) FROM t WHERE n <> 'DNF'", {"t": {"n": "mixed"}})
    "SELECT max(CASE WHEN typeof(n) <> 'text' THEN n END) FROM t WHERE n <> 'DNF'"
    """
    tree = parsed(sql, "sqlite") if any("mixed" in columns.values() for columns in kinds.values()) else None
    if tree is None:
        return sql
    from sqlglot import exp

    def is_mixed(node: exp.Expr) -> bool:
        if not isinstance(node, exp.Column):
            return False
        table, name = origin_of(node, tree)
        read = [table] if table in kinds else tables_in(tree)
        return {kinds[one][name] for one in read if name in kinds.get(one, ())} == {"mixed"}

    edits = []
    for column in filter(is_mixed, tree.find_all(exp.Column)):
        start, end = _span(column)
        number = f"CASE WHEN typeof({sql[start:end]}) <> 'text' THEN {sql[start:end]} END"
        use = use_of(column)
        if use in AS_A_NUMBER and not isinstance(column.parent, exp.Ordered):
            edits.append(_Edit(start, end, number))
        elif use is ColumnUse.COMPARED_WITH_TEXT and all(map(PLAIN_NUMBER.fullmatch, texts_beside(column))):
            edits.append(_Edit(start, end, f"CAST({number} AS NUMERIC)"))  # which makes '50' a number, as a column does
    for ordered in tree.find_all(exp.Ordered):
        owner = ordered.parent and ordered.parent.parent
        key = projection_of(ordered.this, owner) if isinstance(owner, exp.Select) else ordered.this
        if is_mixed(key) and not isinstance(owner, exp.SetOperation):  # which can only be sorted by its columns
            start = _span(ordered.this)[0]
            edits.append(_Edit(start, start, f"typeof({sql[slice(*_span(key))]}) = 'text', "))
    return _edited(sql, edits)
