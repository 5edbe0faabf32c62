"""Reads a survey document as numbered units of text: pages, lines or rows. Each is extracted once."""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from table_evals.api import cpu_count
from table_evals.files import blob_id, cache_folder, write_text
from table_evals.tables.table import MAX_FILE_BYTES

FORMAT_VERSION = 1  # of the cached text; raise it when a reader changes

_BLOCKS = ("p", "div", "br", "tr", "li", "pre", "table", "title", "h1", "h2", "h3", "h4", "h5", "h6", "dt", "dd")
_extracting = threading.Lock()  # PDFium is not thread-safe, and agents ask for the same file at once


class Unreadable(Exception):
    """The message tells the agent why."""


@dataclass(frozen=True, eq=False, slots=True)
class Document:
    unit: str  # Page, Line or Row
    units: list[str]
    folded: list[str]  # in lower case, for searching


def _text(path: Path) -> str:
    data = path.read_bytes()
    for encoding in ("utf-16",) if data[:2] in (b"\xff\xfe", b"\xfe\xff") else ("utf-8-sig", "cp1252"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return data.decode("latin-1")


def _split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def _lines(path: Path) -> Iterable[str]:
    return _split_lines(_text(path))


def _json(path: Path) -> Iterable[str]:
    text = _text(path)
    with suppress(ValueError):
        text = json.dumps(json.loads(text), indent=2, ensure_ascii=False)
    return _split_lines(text)


def _pdf(path: Path) -> Iterable[str]:
    from table_evals.benchmarks.longda.agent.pdf import pages

    return pages(path, cpu_count())


def _rows(path: Path) -> Iterable[str]:
    import pandas as pd

    if path.suffix.lower() == ".csv":
        sheets = {"": pd.read_csv(path, encoding_errors="replace", dtype=str, keep_default_na=False)}
    else:
        sheets = pd.read_excel(path, sheet_name=None, dtype=str, keep_default_na=False)
    for number, (name, frame) in enumerate(sheets.items()):  # the first sheet's rows keep the authors' numbers
        for row in frame.itertuples(index=False):
            cells = " | ".join(f"{column}: {value}" for column, value in zip(frame.columns, row, strict=True))
            yield f"[sheet {name}] {cells}" if number else cells


def _html(path: Path) -> Iterable[str]:
    from lxml import etree, html

    page = html.document_fromstring(_text(path).encode(), html.HTMLParser(encoding="utf-8", huge_tree=True))
    etree.strip_elements(page, "script", "style", with_tail=False)
    for element in page.iter("td", "th", *_BLOCKS):
        if element.tag == "pre":
            element.text, element[:] = element.text_content().replace("\n", "\u2029"), []
        in_row = element.tag != "tr" and next(element.iterancestors("td", "th", "table"), page).tag in ("td", "th")
        mark = " | " if element.tag in ("td", "th") else " " if in_row else "\u2029"
        element.tail = mark + (element.tail or "")
    lines = (" ".join(line.split()).strip("| ") for line in page.text_content().split("\u2029"))
    return filter(None, lines)


def _docx(path: Path) -> Iterable[str]:
    import docx

    for block in docx.Document(str(path)).iter_inner_content():
        if hasattr(block, "rows"):
            yield from (" | ".join(cell.text for cell in row.cells) for row in block.rows)
        elif block.text.strip():
            yield block.text


_READERS: dict[str, tuple[str, Callable[[Path], Iterable[str]]]] = {
    ".pdf": ("Page", _pdf),
    ".json": ("Line", _json),
    ".docx": ("Line", _docx),
    **dict.fromkeys((".txt", ".py", ".sas", ".sps"), ("Line", _lines)),
    **dict.fromkeys((".html", ".htm"), ("Line", _html)),
    **dict.fromkeys((".csv", ".xls", ".xlsx"), ("Row", _rows)),
}


@lru_cache(maxsize=32)
def _load(path: Path, content: str) -> Document:
    unit, read = _READERS[path.suffix.lower()]
    cached = cache_folder() / "documents" / f"{content}{path.suffix.lower()}.v{FORMAT_VERSION}.json"
    with _extracting:
        try:
            units = json.loads(cached.read_text(encoding="utf-8"))
        except (OSError, ValueError):
            try:
                units = [" ".join(text.split()) for text in read(path)]
            except Exception as error:  # each format's library has errors of its own
                reason = str(error).replace(str(path), path.name)
                raise Unreadable(f"it is damaged, or not a {path.suffix} file ({reason})") from None
            write_text(cached, json.dumps(units))
    return Document(unit, units, [text.lower() for text in units])


def read(path: Path) -> Document:
    if path.suffix.lower() not in _READERS:
        raise Unreadable(f"this type is not supported (only {', '.join(_READERS)}). Open a data file with pandas")
    if path.stat().st_size > MAX_FILE_BYTES // (8 if path.suffix.lower() == ".csv" else 1):
        raise Unreadable("it is too large for the document tools. Open it with pandas")
    document = _load(path, blob_id(path))
    if not any(document.units):
        raise Unreadable("it has no text" + (" layer, and there is no OCR" if document.unit == "Page" else ""))
    return document
