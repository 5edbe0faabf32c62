"""Tables in HTML and Markdown files."""

import re
from itertools import takewhile
from typing import Any

from table_evals.tables.table import Table, TableError, check_cells

_SOURCE_LINE_BREAK = re.compile(r"(?<![ \t])[ \t]*+[\r\n]\s*+")
_BREAK = "\u2029"  # stands for <br> until the source's own line breaks are gone
_RULE = re.compile(r"\s*+\|?(?:\s*+:?-++:?\s*+(?:\||$))++\s*+")
_CELL = re.compile(r"((?:\\.|[^|\\]|\\$)*+)\|")


def _text(element: Any) -> str:
    text = _SOURCE_LINE_BREAK.sub(" ", element.text_content())
    return "\n".join(filter(None, (line.strip() for line in text.split(_BREAK))))


def _span(cell: Any, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", cell.get(attribute, ""))
    return int(digits[1]) if digits else 1


def _html_table(element: Any, name: str, where: object) -> Table | None:
    lines = [line for line in element.xpath("./tr|./*/tr") if line.xpath("./td|./th")]
    places: dict[tuple[int, int], str] = {}
    spans, headers = {}, set()
    for r, line in enumerate(lines):
        c = 0
        for cell in line.xpath("./td|./th"):
            while (r, c) in places:
                c += 1
            height, width = (min(_span(cell, "rowspan") or len(lines), len(lines) - r), _span(cell, "colspan") or 1)
            check_cells(len(lines) * (c + width), where)
            block = [(r + down, c + over) for down in range(height) for over in range(width)]
            places |= dict.fromkeys(block, "")
            places[r, c] = _text(cell)
            if len(block) > 1:
                spans[r, c] = (height, width)
            if cell.tag == "th":
                headers.update(block)
            c += width
    if not places:
        return None
    down, across = range(len(lines)), range(max(c for _, c in places) + 1)
    top = len(list(takewhile(lambda r: all((r, c) in headers for c in across), down))) or 1
    left = len(list(takewhile(lambda c: all((r, c) in headers for r in down[top:]), across[:-1])))
    titles = element.xpath("./caption") or element.xpath("preceding-sibling::*[1][self::h1 or self::h2 or self::h3]")
    rows = [[places.get((r, c), "") for c in across] for r in down]
    return Table(name, rows, _text(titles[0]) if titles else "", spans, top, left if down[top:] else 0)


def _numbered(tables: list[Table], where: object, expected: str) -> list[Table]:
    if not tables:
        raise TableError(f"{where} holds no table: expected {expected}.")
    return tables if len(tables) == 1 else [t.renamed(f"{t.name} ({n})") for n, t in enumerate(tables, 1)]


def read_html(text: str, name: str, where: object) -> list[Table]:
    from lxml import etree, html

    check_cells(text.count("<t"), where)
    parser = html.HTMLParser(encoding="utf-8")
    try:
        page = html.document_fromstring(text.encode(), parser)
    except etree.ParserError:
        return _numbered([], where, "a <table> element")
    if fatal := parser.error_log.filter_from_fatals():  # the parser would drop the rest without a word
        raise TableError(
            f"{where}, line {fatal[0].line}: past a limit on nesting or size ({fatal[0].message.strip()})."
        )
    etree.strip_elements(page, "script", "style", with_tail=False)
    for element in page.xpath("//table//br|//td//p|//td//li|//td//div|//td//tr"):
        element.tail = _BREAK + (element.tail or "")
    for element in page.xpath("//td//td|//td//th"):
        element.tail = " " + (element.tail or "")
    found = (_html_table(element, name, where) for element in page.xpath("//table[not(ancestor::table)]"))
    return _numbered([table for table in found if table], where, "a <table> element")


def _pipe_cells(line: str) -> list[str]:
    line = line.strip().removeprefix("|")
    closed = line.endswith("|") and not line.endswith("\\|")
    return [cell.strip().replace("\\|", "|") for cell in _CELL.findall(line if closed else line + " |")]


def read_markdown(text: str, name: str, where: object) -> list[Table]:
    r"""Read pipe tables. The text above one is its title.

    >>> read_markdown("| a | b |\n|---|--:|\n| x \\| y | 007 |", "t", "t.md")[0].rows
    [['a', 'b'], ['x | y', '007']]
    """
    check_cells(text.count("|") // 2, where)
    lines = ["", *re.split(r"\r\n|\r|\n", text), ""]  # so that an index is a line number
    found: list[tuple[str, list[list[str]]]] = []
    prose: list[str] = []
    rule = 0
    for number, line in enumerate(lines[:-1]):
        if number == rule or not line.strip():
            continue
        starts = not found or prose or not lines[number - 1].strip()
        if starts and "|" in line and "|" in lines[number + 1] and _RULE.fullmatch(lines[number + 1]):
            found.append(("\n".join(prose), [_pipe_cells(line)]))
            prose, rule = [], number + 1
        elif found and "|" in line:
            rows, cells = found[-1][1], _pipe_cells(line)
            width = len(rows[0])
            if prose or any(cells[width:]):
                raise TableError(
                    f"{where}, line {number}: this row does not continue a table of {width} columns. "
                    "Keep each row on one line, and write a bar inside a cell as \\|."
                )
            check_cells(len(rows) * width, where)
            rows.append((cells + [""] * width)[:width])
        else:
            prose.append(line.strip("# \t"))
    if found and prose:  # notes under the last table
        found[-1] = ("\n".join(filter(None, [found[-1][0], *prose])), found[-1][1])
    tables = [Table(name, rows, title) for title, rows in found]
    return _numbered(tables, where, "a pipe table with a |---| line under its header")
