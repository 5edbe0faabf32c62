"""Turns a file's bytes into text, or says why that would be a guess."""

import codecs
import logging
import re
from contextlib import suppress

from table_evals.tables.table import TableError

log = logging.getLogger(__name__)

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What Western text does not look like. Other code pages, read as Windows-1252, are full of it.
_NOT_WESTERN = re.compile(
    r"[^\x00-\x7f]{4}|[À-ÿ]{3}|[a-z][À-ÞŒ]|[ŠšŽžŸƒˆ˜†‡‹›¤¦¨¬¯¸¶]|[ÂÃ][^\x00-\x7f]"
    r"|[A-Za-z][‚„…‰•‘“”™¡-¿][a-z]|[a-z][‚„]"
)
_FENCE = re.compile(r"\s*+```\w*+ *+(?=[\r\n])")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:400]
    if head.count(0) * 4 > len(head):
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    return None


def decode(data: bytes, where: object, declared: str | None = None) -> str:
    """Read UTF-8, UTF-16 or UTF-32, a `declared` encoding, or text that is plainly Windows-1252.

    >>> decode("Zürich".encode("utf-16"), "a.csv")
    'Zürich'
    """
    wide = _wide_encoding(data)
    try:
        text = data.decode(wide or "utf-8")
    except UnicodeDecodeError as error:
        text = _legacy(data, where, declared, error.start, wide)
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\x00" in text:
        raise TableError(f"{where} is not a text file: it holds NUL bytes. Save it again as UTF-8 text.")
    return text


def unfenced(text: str) -> str:
    """Drop a Markdown fence around a whole file, as a copy from a chat leaves. Line numbers stay the same."""
    opening = _FENCE.match(text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening and text.rstrip().endswith("```") else text


def _legacy(data: bytes, where: object, declared: str | None, position: int, wide: str | None) -> str:
    if declared:
        with suppress(LookupError, UnicodeDecodeError):
            return data.decode(declared)
    with suppress(UnicodeDecodeError):
        text = data.decode("cp1252")
        if not wide and not _NOT_WESTERN.search(text):
            log.warning("%s is not UTF-8. It was read as Windows-1252; check its accented letters.", where)
            return text
    line = data.count(b"\n", 0, position) + 1
    raise TableError(
        f"{where}, line {line}: the text is not valid {wide or 'UTF-8'}, and its encoding cannot be told. "
        'Save the file as UTF-8 ("CSV UTF-8" in Excel).'
    )
