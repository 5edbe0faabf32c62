"""What a database says of its tables and views, and how a prompt shows that."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from table_evals.errors import InputError
from table_evals.tables.lossless import sql_name

_NAMES_LISTED = 30  # in a message

TableNames = tuple[Sequence[str], Sequence[str]]  # what a table may be called, and its columns


class DeclaredColumn(NamedTuple):
    name: str
    type: str
    is_required: bool = False
    comment: str = ""


class DeclaredKey(NamedTuple):
    """A foreign key."""

    columns: Sequence[str]
    table: str  # the `name` of a relation
    keys: Sequence[str]  # its columns


@dataclass(frozen=True, slots=True, kw_only=True)
class DatabaseRelation:
    """A table or a view."""

    own_name: str
    schema: str = ""  # only where a query must name it
    is_view: bool = False
    columns: Sequence[DeclaredColumn] = ()
    primary_key: Sequence[str] = ()
    foreign_keys: Sequence[DeclaredKey] = ()
    comment: str = ""
    statement: str = ""  # that made it, where the engine keeps that with its comments

    @property
    def name(self) -> str:
        return qualified(self.schema, self.own_name)

    @property
    def sql(self) -> str:
        """Its name in a query."""
        return ".".join(map(sql_name, filter(None, (self.schema, self.own_name))))

    def is_named(self, name: str) -> bool:
        """Say whether a user means it by this name, which may be in any letter case and lack the schema."""
        return name.strip().casefold() in (self.name.casefold(), self.own_name.casefold())


def qualified(schema: str, name: str) -> str:
    return f"{schema}.{name}" if schema else name


def listed(relations: Sequence[DatabaseRelation]) -> str:
    """Return the first names, for a message."""
    names = [relation.name for relation in relations]
    return ", ".join(names[:_NAMES_LISTED]) + (", ..." if names[_NAMES_LISTED:] else "")


def named(relations: Sequence[DatabaseRelation], name: str, where: object) -> DatabaseRelation:
    found = [one for one in relations if one.name == name] or [one for one in relations if one.is_named(name)]
    if len(found) != 1:
        raise InputError(f"{where} has no table {name!r}. Name one of: {listed(found or relations) or 'none'}.")
    return found[0]


def is_excluded(exclude: Collection[str], table_names: Collection[str], column: str = "") -> bool:
    """Say whether a table or its column is among `TABLE`, `TABLE.COLUMN` and `*.COLUMN`, in any letter case."""
    names = {f"{table}.{column}" for table in (*table_names, "*")} if column else set(table_names)
    return not {name.casefold() for name in names}.isdisjoint(entry.strip().casefold() for entry in exclude)


def _names(relation: DatabaseRelation) -> tuple[str, str]:
    return relation.name, relation.own_name


def names_of(relations: Sequence[DatabaseRelation]) -> list[TableNames]:
    return [(_names(relation), [column.name for column in relation.columns]) for relation in relations]


def applying(exclude: Sequence[str], tables: Sequence[TableNames]) -> tuple[str, ...]:
    """Return the entries that name one of these tables, or one of their columns."""
    return tuple(
        entry
        for entry in exclude
        if any(is_excluded([entry], names, column) for names, columns in tables for column in ("", *columns))
    )


def check_exclusions(exclude: Sequence[str], tables: Sequence[TableNames]) -> None:
    """Refuse a mistyped name, which would leave in what it was meant to leave out."""
    unknown = set(exclude) - set(applying(exclude, tables))
    if unknown:
        known = ", ".join(names[0] for names, _ in tables[:_NAMES_LISTED])
        raise InputError(
            f"`exclude` names {min(unknown)!r}, which is no table or column. Write TABLE, TABLE.COLUMN or *.COLUMN. "
            f"The tables are: {known}."
        )


def without(relations: Sequence[DatabaseRelation], exclude: Sequence[str]) -> list[DatabaseRelation]:
    """Return the relations less the excluded tables and columns, and less every key that names one."""
    if not exclude:
        return list(relations)
    check_exclusions(exclude, names_of(relations))
    kept = {
        one.name: [column for column in one.columns if not is_excluded(exclude, _names(one), column.name)]
        for one in relations
        if not is_excluded(exclude, _names(one))
    }

    def has(table: str, names: Sequence[str]) -> bool:
        return set(names) <= {column.name for column in kept.get(table, ())}

    found = []
    for one in (one for one in relations if kept.get(one.name)):
        keys = [key for key in one.foreign_keys if has(one.name, key.columns) and has(key.table, key.keys)]
        is_whole = len(keys) == len(one.foreign_keys) and len(kept[one.name]) == len(one.columns)
        primary_key = one.primary_key if has(one.name, one.primary_key) else ()
        less = replace(one, columns=kept[one.name], primary_key=primary_key, foreign_keys=keys, statement="")
        found.append(one if is_whole else less)
    return found


def _remark(comment: str) -> str:
    return f" -- {' '.join(comment.split())}" if comment.strip() else ""


def _list(names: Sequence[str]) -> str:
    return ", ".join(map(sql_name, names))


def definition(relation: DatabaseRelation, relations: Sequence[DatabaseRelation]) -> str:
    """Return a CREATE statement with the columns, types, keys and comments. A view's query is left out."""
    if relation.statement:
        return f"{relation.statement};"
    in_sql = {one.name: one.sql for one in relations}
    lines = [
        (f"{sql_name(column.name)} {column.type}".strip() + (" NOT NULL" if column.is_required else ""), column.comment)
        for column in relation.columns
    ]
    if relation.primary_key:
        lines.append((f"PRIMARY KEY ({_list(relation.primary_key)})", ""))
    for key in relation.foreign_keys:
        if key.table in in_sql:
            lines.append((f"FOREIGN KEY ({_list(key.columns)}) REFERENCES {in_sql[key.table]} ({_list(key.keys)})", ""))
    body = "".join(
        f"  {line}{',' if number < len(lines) else ''}{_remark(comment)}\n"
        for number, (line, comment) in enumerate(lines, 1)
    )
    return f"CREATE {'VIEW' if relation.is_view else 'TABLE'} {relation.sql} ({_remark(relation.comment)}\n{body});"
