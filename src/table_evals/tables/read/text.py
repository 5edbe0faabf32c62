"""Turns a file's bytes into text, and says so when the encoding was a guess."""

import codecs
import logging
import re

from table_evals.tables.read.legacy import SETTLE, guess_legacy, line_at, superset
from table_evals.tables.table import TableError

log = logging.getLogger(__name__)

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16's, with which it starts
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# Python offers these as encodings, but no table is saved in one.
_NOT_FOR_FILES = ("unicode-escape", "raw-unicode-escape", "idna", "punycode", "undefined", "utf-7", "charmap")
_SAMPLE_BYTES = 4096
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_UPPER_CONTROL = re.compile(r"[\x80-\x9f]")
_PRINTABLE_ASCII = re.compile(r"[\t\r\n -~]")
_SHIFT_TO_JAPANESE = re.compile(rb"\x1b\$[@B]")
_FENCE = re.compile(r"\s*+```\w*+ *+(?=[\r\n])")


def _attempt(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return None


def _line_of(error: UnicodeDecodeError, encoding: str) -> int:
    before = error.object[: error.start].decode(encoding, "replace")
    return line_at(before, len(before))


def _codec(name: str) -> str | None:
    """Return Python's name for an encoding that files are saved in, or None."""
    import webencodings

    on_the_web = webencodings.lookup(name) if name.isascii() else None
    for spelling in (name.strip(), on_the_web.codec_info.name if on_the_web else ""):
        try:
            found = codecs.lookup(spelling).name
            b"text".decode(found, "ignore")  # raises for `base64` and its like
        except (LookupError, ValueError):
            continue
        return None if found in _NOT_FOR_FILES else found
    return None


def _marked(data: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)


def _unmarked_wide(data: bytes) -> str | None:
    """Recognise UTF-16 and UTF-32 with no byte-order mark, by the zero bytes of their ASCII characters."""
    head = data[:_SAMPLE_BYTES]
    if 0 not in head:
        return None
    narrow = head.decode("utf-8", "replace")
    if head.count(0) * 4 < len(head) and not _CONTROL.search(narrow) and "\ufffd" not in narrow[:-1]:
        return None  # UTF-8 with a stray zero
    shares = {}
    for encoding in _WIDE:
        text = head.decode(encoding, "replace")
        if "\x00" not in text and not _CONTROL.search(text) and "\ufffd" not in text[:-1]:
            shares[encoding] = len(_PRINTABLE_ASCII.findall(text)) / len(text)
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= 0.02 else None


def _strictly(data: bytes, where: object, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise TableError(
            f"{where}, line {_line_of(error, encoding)}: the file starts as {encoding.upper()}, but is not valid "
            f"{encoding.upper()} there. It was cut short, or joined from files in two encodings. Save it again."
        ) from None


def _as_told(data: bytes, where: object, name: str) -> str:
    """Read the encoding that the user named, unless the bytes show that it is another."""
    encoding = _codec(name)
    if encoding is None:
        raise TableError(
            f"{where}: the encoding {name!r} is not known. Use a name such as utf-8, utf-16, cp1252, cp1251, "
            "shift_jis, gbk, big5 or euc-kr."
        )
    misfit = f"does not fit the encoding {name!r}"
    advice = "Correct the question's `encoding` field, or leave it out."
    evident = _marked(data) or _unmarked_wide(data)
    if evident:
        if not evident.startswith(encoding.removesuffix("-sig")):
            raise TableError(f"{where} {misfit}: it is {evident.upper()}. {advice}")
        return _strictly(data, where, evident)
    if encoding.startswith(("utf-16", "utf-32")) and 0 not in data:
        raise TableError(f"{where} {misfit}: it has neither its byte-order mark nor its zero bytes. {advice}")
    text = _attempt(data, encoding)
    if text is None or _UPPER_CONTROL.search(text):
        try:
            text = data.decode(superset(encoding))
        except UnicodeDecodeError as error:
            raise TableError(f"{where}, line {_line_of(error, encoding)}: the text {misfit}. {advice}") from None
    as_utf8 = None if data.isascii() else _attempt(data, "utf-8")
    if as_utf8 is not None and as_utf8.lstrip("\ufeff") != text:
        if len(text) == len(data):
            raise TableError(f"{where} {misfit}: it is UTF-8. {advice}")
        # A few characters of Chinese or Korean can be valid UTF-8 by chance, so here the user has the last word.
        log.warning("%s was read as %s, as asked, but is also valid UTF-8. Check its letters.", where, name)
    return text


def _as_found(data: bytes, where: object, declared: str | None) -> str:
    marked = _marked(data)
    if marked:
        return _strictly(data, where, marked)
    unmarked = _unmarked_wide(data)
    if data.isascii() and _SHIFT_TO_JAPANESE.search(data):
        unmarked = unmarked or "iso2022_jp_ext"
    if unmarked:
        text = _strictly(data, where, unmarked)
        log.warning("%s does not name its encoding. It was read as %s, a guess. %s", where, unmarked.upper(), SETTLE)
        return text
    if 0 in data:
        raise TableError(f"{where} is not a text file: it holds NUL bytes. Save it again as UTF-8 text.")
    as_utf8 = _attempt(data, "utf-8")
    if as_utf8 is not None:
        return as_utf8
    encoding = _codec(declared) if declared else None
    as_declared = _attempt(data, superset(encoding)) if encoding and not encoding.startswith("utf") else None
    return guess_legacy(data, where) if as_declared is None else as_declared


def decode(data: bytes, where: object, declared: str | None = None, *, encoding: str | None = None) -> str:
    """Return a file's text: UTF-8, UTF-16 or UTF-32, or else a legacy encoding, with a warning if it is a guess.

    `declared` is what the file says of itself, and counts only if the file is not Unicode.
    `encoding` is what the user says: it is followed, or refused if it does not fit.

    >>> decode("Zürich".encode("utf-16"), "a.csv")
    'Zürich'
    """
    text = _as_found(data, where, declared) if encoding is None else _as_told(data, where, encoding)
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\x00" in text:
        raise TableError(f"{where} is not a text file: it holds NUL bytes. Save it again as UTF-8 text.")
    return text


def is_text(data: bytes) -> bool:
    """Say whether bytes start like text in some encoding, and not like a binary file."""
    head = data[:_SAMPLE_BYTES]
    if _marked(head) or _unmarked_wide(head):
        return True
    return 0 not in head and not _CONTROL.search(head.decode("latin-1"))


def unfenced(text: str) -> str:
    """Drop a Markdown fence around a whole file, as a copy from a chat leaves. Line numbers stay the same."""
    opening = _FENCE.match(text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening and text.rstrip().endswith("```") else text
