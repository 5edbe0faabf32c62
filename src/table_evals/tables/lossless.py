"""Seven renderings that a parser reads back to the same header and cells."""

import json
from collections.abc import Callable, Iterable, Sequence

from table_evals.tables.table import Table

_MARKDOWN = str.maketrans({"\\": "\\\\", "|": "\\|", "\n": "\\n", "\r": "\\r"})
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_HTML = str.maketrans(_ENTITIES | {"\n": "&#10;", "\r": "&#13;"})
_XML = str.maketrans(_ENTITIES | {'"': "&quot;"} | {chr(code): f"&#{code};" for code in range(32)})
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"\n": r"\newline{}", "\r": r"\char13{}"}
)


def unique_names(names: Sequence[str], fold: Callable[[str], str] = str) -> list[str]:
    """
    >>> unique_names(["a", "a", "a.1"])
    ['a', 'a.1', 'a.1.1']
    """
    copies: dict[str, int] = {}
    unique = []
    for name in names:
        candidate = name
        while fold(candidate) in copies:
            copies[fold(name)] += 1
            candidate = f"{name}.{copies[fold(name)]}"
        copies[fold(candidate)] = 0
        unique.append(candidate)
    return unique


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def latex_text(text: str) -> str:
    return text.translate(_LATEX)


def latex_frame(rows: Sequence[Sequence[str]]) -> str:
    lines = "".join(" & ".join(row) + " \\\\\n\\hline\n" for row in rows)
    opening = "\\begin{table}[!ht]\n\\centering\n\\begin{tabular}{|" + "l|" * len(rows[0]) + "}\n\\hline\n"
    return opening + lines + "\\end{tabular}\n\\end{table}"


def sql_insert(name: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    values = ",\n".join("(" + ", ".join(map(sql_text, row)) + ")" for row in rows)
    return f"INSERT INTO {name} ({', '.join(columns)}) VALUES\n{values};"


def _markdown(table: Table) -> str:
    lines = ["| " + " | ".join(cell.translate(_MARKDOWN) for cell in row) + " |" for row in table.rows]
    lines.insert(1, "| " + " | ".join("---" for _ in table.rows[0]) + " |")
    return "\n".join(lines)


def _html(table: Table, caption: str = "") -> str:
    lines: list[list[str]] = [[] for _ in table.rows]
    for r, c, height, width in table.cells():
        tag = "th" if r < table.header_rows or c < table.header_columns else "td"
        sizes = (f' rowspan="{height}"' if height > 1 else "") + (f' colspan="{width}"' if width > 1 else "")
        lines[r].append(f"<{tag}{sizes}>{table.rows[r][c].translate(_HTML)}</{tag}>")
    return f"<table>\n{caption}" + "".join(f"<tr>{''.join(line)}</tr>\n" for line in lines) + "</table>"


def html_page(table: Table, style: str) -> str:
    """Return a page that holds the table, with its title as the caption."""
    caption = f"<caption>{table.title.translate(_HTML)}</caption>\n" if table.title else ""
    return f'<!doctype html>\n<meta charset="utf-8">\n<style>{style}</style>\n{_html(table, caption)}\n'


def _csv(table: Table) -> str:
    def quoted(cell: str, alone: bool) -> str:
        needed = "," in cell or '"' in cell or "\n" in cell or "\r" in cell or (alone and not cell)
        return '"' + cell.replace('"', '""') + '"' if needed else cell

    return "\n".join(",".join(quoted(cell, len(row) == 1) for cell in row) for row in table.rows)


def _json(table: Table) -> str:
    keys = unique_names(table.rows[0])
    data = ",\n".join(json.dumps(dict(zip(keys, row, strict=True)), ensure_ascii=False) for row in table.rows[1:])
    return f'{{"columns": {json.dumps(list(table.rows[0]), ensure_ascii=False)}, "data": [\n{data}\n]}}'


def _latex(table: Table) -> str:
    return latex_frame([[latex_text(cell) for cell in row] for row in table.rows])


def _sql(table: Table) -> str:
    header = list(table.rows[0])
    names = unique_names(header, str.lower)  # SQL refuses a repeated name; a comment keeps the real header
    name, columns = sql_name(table.name), [sql_name(column) for column in names]
    lines = [] if names == header else ["-- columns: " + json.dumps(header, ensure_ascii=False)]
    lines.append(f"CREATE TABLE {name} ({', '.join(column + ' TEXT' for column in columns)});")
    return "\n".join([*lines, sql_insert(name, columns, table.rows[1:])] if table.rows[1:] else lines)


def _xml(table: Table) -> str:
    names = [name.translate(_XML) for name in table.rows[0]]
    lines = ["<table>", "<columns>" + "".join(f"<column>{name}</column>" for name in names) + "</columns>"]
    for row in table.rows[1:]:
        cells = (f'<cell name="{name}">{cell.translate(_XML)}</cell>' for name, cell in zip(names, row, strict=True))
        lines.append(f"<row>{''.join(cells)}</row>")
    return "\n".join([*lines, "</table>"])


BODIES: dict[str, Callable[[Table], str]] = {
    "md": _markdown,
    "html": _html,
    "json": _json,
    "latex": _latex,
    "sql": _sql,
    "xml": _xml,
    "csv": _csv,
}
FORMATS = tuple(BODIES)


def render(table: Table, table_format: str) -> str:
    """Return the name, any title, the body and a blank line."""
    title = f"{table.title}\n\n" if table.title else ""
    return f"{table.name}:\n{title}{BODIES[table_format](table)}\n\n"
