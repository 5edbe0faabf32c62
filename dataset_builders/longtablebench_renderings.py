"""The seven `paper` renderings, faults included, as pandas 2.2.3 and tabulate 0.9.0 give them."""

import io
import json
import re
from collections.abc import Callable
from itertools import islice
from typing import Any

from table_evals.dataset_builders.longtablebench_markdown import pipe_table
from table_evals.tables.lossless import BODIES, latex_frame, sql_insert
from table_evals.tables.table import Table, TableError

_MARKDOWN_HEAD = 3  # lines: the table's name, its header, and the rule
_RULE = re.compile(r"[|:-]+")
_RESPELT = dict(zip("²³¹ºʲʷ\u00b5", "231ojw\u03bc", strict=True))
_ESCAPED_TWICE = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}
_XML_TEXT = str.maketrans({mark: f"&amp;{name};" for mark, name in _ESCAPED_TWICE.items()} | _RESPELT)
_XML_TAG = str.maketrans(dict.fromkeys("&<>\"' ", "_") | _RESPELT)
_XML_TAG_DELETED = ("အင_သ_", "ရ_သ_", "ရ_သ_ခ_င_", "ခ_", "င_")  # Burmese, in this order
_XML_TAG_SIGNS = str.maketrans(
    {"%": "_pppersent_", "(": "_lleft_brace_", ")": "_rright_brace_", "+": "_aadd_", "/": "_ddiv_"}
    | {"?": "_question_", "#": "_hhashtag_", ":": "_ccolon_"}
)
_XML_DROPPED = re.compile("[^\t\n\r\x20-\u10ff\ue000-\ufffd]")


class NoTag(TableError):
    """A column's name gives no legal XML tag. The authors' code stops there."""


def _plain_rows(frame: Any) -> list[list[str]]:
    return [[str(cell) for cell in row] for row in frame.values]


def _markdown(frame: Any, name: str) -> str:
    # Not `values.tolist()`: a frame of integers alone must keep NumPy's, which are written as floats.
    rows = [list(row) for row in frame.values]
    try:
        return pipe_table(list(frame.columns), rows)
    except TableError as error:
        raise TableError(
            f"Table {name}: the `paper` Markdown rendering fails, because {error}. Use the option rendering=lossless."
        ) from None


def _html(frame: Any, name: str) -> str:
    return str(frame.to_html(index=False)).replace("&nbsp;&nbsp;", " ")  # pandas 3 keeps double spaces


def _json(frame: Any, name: str) -> str:
    key = "level_0" if "index" in frame.columns else "index"
    if key in frame.columns:
        raise TableError(f"Table {name}: the `paper` JSON rendering cannot hold both `index` and `level_0`.")
    # pandas 3 refuses a column named like the index, so the index goes under a name that no CSV header has.
    hidden = "\0"
    document = json.loads(frame.rename_axis(hidden).to_json(orient="table", double_precision=15))
    for field in document["schema"]["fields"]:
        field.pop("extDtype", None)
    document["schema"]["fields"][0]["name"] = document["schema"]["primaryKey"][0] = "index"
    names = [key, *frame.columns]
    document["data"] = [dict(zip(names, row.values(), strict=True)) for row in document["data"]]
    return json.dumps(document, indent=4, ensure_ascii=False)


def _sql(frame: Any, name: str) -> str:
    columns = list(frame.columns)
    return f"CREATE TABLE {name} ({', '.join(columns)});\n" + sql_insert(name, columns, _plain_rows(frame))


def _xml_clean(text: str) -> str:
    return _XML_DROPPED.sub("", text.replace("nan", "null"))


def _xml_tag(column: str, name: str) -> str:
    from xml.etree.ElementTree import ParseError, fromstring

    tag = column.translate(_XML_TAG)
    for sequence in _XML_TAG_DELETED:
        tag = tag.replace(sequence, "")
    tag = _xml_clean(tag.translate(_XML_TAG_SIGNS))
    tag = "_" + tag if tag[:1].isdigit() else tag
    try:
        return fromstring(f"<{tag}/>").tag
    except ParseError:
        raise NoTag(
            f"Table {name}, column {column!r}: the `paper` XML rendering cannot make a tag of this name."
        ) from None


def _xml(frame: Any, name: str) -> str:
    if frame.empty:
        return '<?xml version="1.0" ?>\n<root/>\n'
    tags = [_xml_tag(column, name) for column in frame.columns]
    lines = ['<?xml version="1.0" ?>', "<root>"]
    for row in _plain_rows(frame):
        lines.append(" <row>")
        for tag, cell in zip(tags, row, strict=True):
            text = _xml_clean(cell.replace("\r\n", "\n").replace("\r", "\n").translate(_XML_TEXT))
            lines.append(f" <{tag}>{text}</{tag}>" if text else f" <{tag}/>")
        lines.append(" </row>")
    return "\n".join([*lines, "</root>", ""])


_BODIES: dict[str, Callable[[Any, str], str]] = {
    "md": _markdown,
    "html": _html,
    "json": _json,
    "latex": lambda frame, _: latex_frame([list(frame.columns), *_plain_rows(frame)]) + "\n",
    "sql": _sql,
    "xml": _xml,
    "csv": lambda frame, _: str(frame.to_csv(index=False, lineterminator="\n")),
}


def read_frame(text: str, where: object, most_rows: int | None = None) -> Any:
    """Read CSV with pandas' type guessing, as the authors do: `00501` becomes 501, and `NA` a gap."""
    import pandas as pd

    try:
        return pd.read_csv(io.StringIO(text), low_memory=False, nrows=most_rows)
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise TableError(f"{where} is not readable CSV: {str(error).strip()}") from None


def render(frame: Any, name: str, table_format: str) -> str:
    return f"{name}:\n{re.sub(' {2,}', ' ', _BODIES[table_format](frame, name))}\n\n"


def render_cells(table: Table, table_format: str) -> str:
    """Render a table that is not a file. Its empty rows are put in last, or each whole number would become a float."""
    header, *body = table.rows
    places = [place for place, row in enumerate(body) if any(row)]
    filled = Table(table.name, [header, *(body[place] for place in places)])
    frame = read_frame(BODIES["csv"](filled), table.name)
    if len(places) == len(body) or len(frame) != len(places):
        return render(frame, table.name, table_format)
    if table_format == "md":  # where one empty text would change how a whole column is written
        lines = render(frame, table.name, table_format).removesuffix("\n\n").split("\n")
        heights = [max(len(cell.strip().splitlines()) or 1 for cell in row) if any(row) else 0 for row in body]
        head = len(lines) - sum(heights)
        if head >= _MARKDOWN_HEAD and _RULE.fullmatch(lines[head - 1]):
            rest = iter(lines[head:])
            rows = ("\n".join(islice(rest, height)) or "| " * len(header) + "|" for height in heights)
            return "\n".join([*lines[:head], *rows]) + "\n\n"
    frame = frame.astype(object).set_axis(places).reindex(range(len(body)), fill_value="")
    return render(frame, table.name, table_format)
