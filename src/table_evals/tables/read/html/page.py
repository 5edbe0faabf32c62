"""Finds the tables of a page, with their titles, and says what was left out."""

import logging
import re
from collections import Counter
from collections.abc import Iterator

from table_evals.tables.read.grid import numbered
from table_evals.tables.read.html.cell_text import HIDDEN_TEXT, PICTURE, STRUCK_TEXT, shown_text
from table_evals.tables.read.html.layout import HIDDEN_CELL, HIDDEN_COLUMN, HIDDEN_ROW, lay_out
from table_evals.tables.read.html.tree import Element, parse_page
from table_evals.tables.table import Table, TableError, check_cells, counted

log = logging.getLogger(__name__)

_HIDDEN_TABLE = "hidden table"
_LEFT_OUT = (_HIDDEN_TABLE, HIDDEN_ROW, HIDDEN_COLUMN, HIDDEN_CELL, HIDDEN_TEXT, PICTURE)
_HEADINGS = ("h1", "h2", "h3")
_DECLARATION = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*+=\s*+["']?\s*+([\w.:-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_HEAD_BYTES = 2**18


def declared_charset(data: bytes) -> str | None:
    """Return the encoding that a page declares for itself, if it does.

    >>> declared_charset(b'<!-- <meta charset=big5> --><meta content="text/html; charset=Shift_JIS">')
    'Shift_JIS'
    """
    names = (found[1] for found in _DECLARATION.finditer(data[:_HEAD_BYTES]))
    return next((name.decode() for name in names if name), None)


def _outer_tables(root: Element) -> Iterator[tuple[Element, Element | None, bool]]:
    """Yield each table that is in no other, the shown element before it, and whether the table is hidden."""
    waiting: list[tuple[Element, Element | None, bool]] = [(root, None, False)]
    while waiting:
        element, before, is_hidden = waiting.pop()
        is_hidden = is_hidden or element.style.display == "none"
        if element.tag == "table":
            is_invisible = all(inner.style.visibility != "visible" for inner in element.walk())
            yield element, before, is_hidden or is_invisible
            continue
        children = []
        previous: Element | None = None
        for child in element.children():
            children.append((child, previous, is_hidden))
            if child.style.display != "none":
                previous = child
        waiting += reversed(children)


def _title(table: Element, before: Element | None, left_out: Counter[str]) -> str:
    captions = table.children("caption")
    shown = [caption for caption in captions if caption.style.display != "none"]
    left_out[HIDDEN_TEXT] += len(captions) - len(shown)
    if not shown and before is not None and before.tag in _HEADINGS:
        shown = [before]
    return "\n".join(filter(None, (shown_text(element, left_out) for element in shown)))


def read_html(text: str, name: str, where: object) -> list[Table]:
    """Read each outer table of a page, as a browser shows it.

    >>> read_html("<table><tr><td><i hidden>0004</i>42<td>5×10<sup>6</sup></table>", "t", "t.html")[0].rows
    [['42', '5×10⁶']]
    """
    root = parse_page(text, where)
    left_out: Counter[str] = Counter()
    tables = []
    cells = 0
    for number, (element, before, is_hidden) in enumerate(_outer_tables(root), 1):
        if is_hidden:
            left_out[_HIDDEN_TABLE] += 1
            continue
        table = lay_out(element, name, _title(element, before, left_out), left_out, f"{where}, table {number}")
        if table:
            tables.append(table)
            cells += len(table.rows) * len(table.rows[0])
            check_cells(cells, where)
    counts = ", ".join(counted(left_out[kind], kind) for kind in _LEFT_OUT if left_out[kind])
    if counts and not tables:
        raise TableError(f"{where} shows no table: it has only {counts}. Remove what hides the table.")
    if not tables:
        raise TableError(f"{where} holds no table: expected a <table> element.")
    if counts:
        log.warning("%s: left out %s.", where, counts)
    if left_out[STRUCK_TEXT]:
        log.warning("%s: read %s as ordinary text.", where, counted(left_out[STRUCK_TEXT], STRUCK_TEXT))
    return numbered(tables)
