"""Keeps what `exclude` names out of a query, its result and its error, so that a run and its report hold none of it.

This stops a `SELECT *`, or a guess at a name. Only the database's own grants stop a model that sets out to read more.
"""

import re
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from table_evals.databases.parts import DatabasePart
from table_evals.databases.schema import without
from table_evals.databases.statements import parsed, tables_in
from table_evals.sandbox.runners import ProgramExit

if TYPE_CHECKING:
    from sqlglot import exp

_NUMBERED = re.compile(r"[:_][0-9]+$")  # as SQLite and DuckDB write a name that a subquery has twice
_SUGGESTION = re.compile(r"\.? (?:Candidate \w+:|Did you mean|Perhaps you meant).*", re.DOTALL)  # it may name them


class Excluded:
    """What a part of a database hides. Every name here is in lower case."""

    def __init__(self, part: DatabasePart) -> None:
        self._part = part

    @cached_property
    def _allowed(self) -> dict[str, set[str]]:
        """The columns that may be read, by their table. A view could show any, so it must be among those shown."""
        kept = without(self._part.database.relations, self._part.exclude)
        allowed: dict[str, set[str]] = {}
        for one in (one for one in kept if not one.is_view or one in self._part.relations):
            allowed.setdefault(one.own_name.lower(), set()).update(column.name.lower() for column in one.columns)
        return allowed

    @cached_property
    def _hidden(self) -> dict[str, set[str]]:
        hidden: dict[str, set[str]] = {}
        for one in self._part.database.relations:
            names = {column.name.lower() for column in one.columns} - self._allowed.get(one.own_name.lower(), set())
            hidden.setdefault(one.own_name.lower(), set()).update(names)
        return hidden

    def _is_hidden(self, column: "exp.Column", tables: dict[str, str]) -> bool:
        """`tables` are those that the query reads, by their aliases. An alias alone stands for a whole row."""
        name = column.name.lower()
        qualifier = column.table.lower()
        sources = [tables[qualifier]] if qualifier in tables else tables.values()
        if any(name in self._allowed.get(table, ()) for table in sources):
            return False
        return any(name in self._hidden[table] for table in sources) or bool(self._hidden.get(tables.get(name, "")))

    def named_in(self, sql: str) -> str | None:
        """Return an error for the first hidden table or column that a query names."""
        if not self._part.exclude:
            return None
        from sqlglot import exp

        tree = parsed(sql, self._part.database.dialect)
        if tree is None:
            return "it must be one SELECT that can be parsed"
        own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        read = [table for table in tree.find_all(exp.Table) if table.name.lower() in self._hidden]
        tables = {table.alias_or_name.lower(): table.name.lower() for table in read}
        closed = set(tables.values()) - set(self._allowed) - own
        if closed:
            return f"no such table: {min(closed)}"
        aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
        for column in tree.find_all(exp.Column):
            means_an_alias = column.name.lower() in aliases and not column.find_ancestor(exp.Alias)
            if not means_an_alias and self._is_hidden(column, tables):
                return f"no such column: {column.name}"
        return None

    def visible(self, sql: str, ending: ProgramExit) -> ProgramExit:
        """Return a result less the hidden columns that a `*` brought, or an error less the engine's suggestions."""
        tree = parsed(sql, self._part.database.dialect) if self._part.exclude else None
        if tree is None:
            return ending
        hidden = {name for table in tables_in(tree) for name in self._hidden.get(table, ())} if tree.is_star else set()
        spellings = ({name.lower(), _NUMBERED.sub("", name.lower())} for name in ending.columns)
        kept = [place for place, names in enumerate(spellings) if hidden.isdisjoint(names)]
        return replace(
            ending,
            error=_SUGGESTION.sub("", ending.error),
            columns=[ending.columns[place] for place in kept],
            rows=[[row[place] for place in kept] for row in ending.rows],
        )
