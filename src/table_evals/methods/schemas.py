"""How a model that writes programs sees its tables: each one's columns and types, and its rows or the first few."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Sequence

from table_evals.api import Prompts
from table_evals.databases.from_tables import SQL_TYPES, Stored
from table_evals.databases.parts import DatabasePart
from table_evals.databases.schema import definition
from table_evals.sandbox.inner.queries import PlainCell
from table_evals.tables import lossless
from table_evals.tables.table import Table
from table_evals.tables.typed import TypedCell, cell_text

_PYTHON_TYPES = {"integer": "integers", "real": "floats", "mixed": "numbers", "text": "text"}
_TAKEN = {"pd", "np", "math", "re", "json", "tables", "df", "answer", "result", *keyword.kwlist, *dir(builtins)}

_LONGEST_WORD = 30  # characters
_NAMES_A_SECRET = re.compile(r"(?i)(?:passw(?:or)?d|secret|api_?key|private_?key|token)(?:_?(?:hash|digest))?$")
_LONGEST_CELL = 80  # of a database's rows


def _identifier(name: str) -> str:
    letters = (letter if f"a{letter}".isidentifier() else " " for letter in unicodedata.normalize("NFKC", name))
    joined = re.sub(" +", "_", "".join(letters).strip())
    return joined if joined.isidentifier() and joined not in _TAKEN and joined[:2] != "__" else f"table_{joined}"


def variables(tables: Sequence[Stored]) -> dict[str, str]:
    """Return each table's name by its variable in Python. A lone table is also `df`."""
    found: dict[str, str] = {}
    for table in tables:
        variable = _identifier(table.name)
        while variable in found:
            variable += "_"
        found[variable] = table.name
    return found | ({"df": tables[0].name} if len(tables) == 1 else {})


def _literal(cell: TypedCell) -> str:
    if cell is None:
        return "NULL"
    return lossless.sql_text(cell) if isinstance(cell, str) else cell_text(cell)


def _body(
    name: str, header: Sequence[str], rows: Sequence[Sequence[TypedCell]], table_format: str, null: str = ""
) -> str:
    """The cells are shown as a program gets them. In the format `sql`, the schema is not said twice."""
    if not rows:
        return ""
    if table_format == "sql":
        values = ",\n".join(f"({', '.join(map(_literal, row))})" for row in rows)
        return f"INSERT INTO {name} VALUES\n{values};"
    texts = ([null if cell is None else cell_text(cell) for cell in row] for row in rows)
    return lossless.BODIES[table_format](Table(name, [header, *texts]))


def described(prompts: Prompts, method: str, tables: Sequence[Stored], table_format: str, most: int | None) -> str:
    """Return the tables as the template of `sql` or `python` shows them, each with at most so many rows."""
    is_sql = method == "sql"
    texts = []
    for table, variable in zip(tables, variables(tables), strict=False):
        shows_cells = table_format != "none"
        rows = table.rows(most) if shows_cells else []
        columns = [
            {
                "name": lossless.sql_name(column.name) if is_sql else repr(column.name),
                "type": (SQL_TYPES if is_sql else _PYTHON_TYPES)[column.kind],
                "unit": column.unit,
                "word": repr(column.word[:_LONGEST_WORD]) if column.word and shows_cells else "",
                "is_mixed": column.kind == "mixed",
            }
            for column in table.columns
        ]
        text = prompts.render(
            f"{method}_table",
            name=lossless.sql_name(table.name) if is_sql else variable,
            is_alone=len(tables) == 1,
            title=table.title,
            columns=columns,
            size=table.size,
            shown=len(rows),
            has_blanks=table.has_blanks,
            rows=_body(lossless.sql_name(table.name), [column.name for column in table.columns], rows, table_format),
        )
        texts.append(text.rstrip("\n") + "\n\n")
    return "".join(texts)


def _abridged(cell: PlainCell) -> TypedCell:
    if isinstance(cell, bytes):
        return f"[{len(cell):,} bytes]"
    return f"{cell[:_LONGEST_CELL]}..." if isinstance(cell, str) and len(cell) > _LONGEST_CELL else cell


def described_database(prompts: Prompts, part: DatabasePart, table_format: str, most: int) -> str:
    """Return the statement of each table and view, with at most so many of a table's rows."""
    with_rows = {relation.name for relation in part.with_rows} if most else set()
    texts = []
    with part.database.session() as session:
        for relation in part.relations:
            first = part.rows(session, relation, most) if relation.name in with_rows else ()
            secret = [bool(_NAMES_A_SECRET.search(column.name)) for column in relation.columns]
            rows = [
                ["..." if hides else _abridged(cell) for cell, hides in zip(row, secret, strict=True)] for row in first
            ]
            body = _body(relation.sql, [column.name for column in relation.columns], rows, table_format, "NULL")
            statement = definition(relation, part.database.relations)
            is_empty = relation.name in with_rows and not rows
            text = prompts.render("sql_database", statement=statement, rows=body, is_empty=is_empty)
            texts.append(text.rstrip("\n") + "\n\n")
    return "".join(texts)
