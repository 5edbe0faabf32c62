"""Turns a file's bytes into text, and says so when the encoding was a guess."""

import codecs
import logging
import re

from table_evals.tables.table import TableError

log = logging.getLogger(__name__)

_SETTLE = "Save the file as UTF-8, or name a table's encoding in the question's `encoding` field."
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_POUNDS = re.compile(rb"(?<![\x80-\xff])\xa3 ?[0-9)]")
_EXAMPLE = re.compile(r"[^\r\n]{0,12}[^\x00-\x7f][^\r\n]{0,19}")
_FENCE = re.compile(r"\s*+```\w*+ *+(?=[\r\n])")


def _codec(name: str) -> str | None:
    """Return the codec that a browser means by a name, such as cp1252 for `latin-1`, or else Python's, or None."""
    import webencodings

    try:
        "".encode(name)  # raises for `base64` and its like
        in_python = codecs.lookup(name).name
    except (LookupError, ValueError):
        in_python = None
    if in_python and in_python.startswith("utf"):  # a browser takes all UTF-16 for little-endian
        return in_python
    on_the_web = webencodings.lookup(in_python.replace("_", "-") if in_python else name)
    return on_the_web.codec_info.name if on_the_web else in_python


def _unicode_codec(data: bytes) -> str | None:
    """Return the codec of text that has a byte-order mark or is UTF-8, and otherwise None."""
    # chardetng ignores these marks, and so garbles Excel's "Unicode text".
    for mark, codec in _MARKS.items():
        if data.startswith(mark):
            return codec
    try:
        text, length = codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return None
    # UTF-8 that was cut inside its last letter must be refused, not guessed. ISO-2022-JP is all ASCII bytes.
    is_other = text.isascii() and (length < len(data) or "\x1b$" in text)
    return None if is_other else "utf-8"


def _decoded(data: bytes, where: object, codec: str) -> str:
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec, "replace").count("\n") + 1
        raise TableError(f"{where}, line {line}: the text is not valid {codec}. {_SETTLE}") from None
    if "\x00" in text:
        raise TableError(f"{where} holds NUL bytes: it is not text, or is UTF-16 with no byte-order mark. {_SETTLE}")
    return text.lstrip("\ufeff").rstrip("\x1a")


def _as_told(data: bytes, where: object, name: str) -> str:
    codec = _codec(name)
    if codec is None:
        raise TableError(
            f"{where}: the encoding {name!r} is not known. Use a name such as utf-8, utf-16, cp1252, cp1251, "
            "shift_jis, gbk, big5 or euc-kr."
        )
    evident = None if data.isascii() else _unicode_codec(data)
    if codec.startswith(("utf-16", "utf-32")) and data.isascii() and 0 not in data:
        evident = "ascii"
    if evident and not codec.startswith(evident):
        raise TableError(
            f"{where} does not fit the encoding {name!r}: it is {evident.upper()}. "
            "Correct the question's `encoding` field, or leave it out."
        )
    return _decoded(data, where, evident or codec)


def _as_guessed(data: bytes, where: object) -> str:
    import chardetng_py

    # With no hint, chardetng read `£5` as the Polish `Ł5` in 14 of 16 real tables.
    guess = chardetng_py.detect(data, tld=b"uk" if _POUNDS.search(data) else None)
    text = _decoded(data, where, _codec(guess) or guess)
    found = _EXAMPLE.search(text)
    example = found[0] if found else ""
    log.warning("%s is not UTF-8. It was read as %s, a guess: check %r. %s", where, guess, example, _SETTLE)
    return text


def decode(data: bytes, where: object, declared: str | None = None, *, encoding: str | None = None) -> str:
    """Return a file's text: Unicode, or else another encoding, with a warning if it is a guess.

    `declared` is what the file says of itself, and counts only if the file is not Unicode.
    `encoding` is what the user says: it is followed, or refused if it does not fit.

    >>> decode("Zürich".encode("utf-16"), "a.csv")
    'Zürich'
    """
    if encoding is not None:
        return _as_told(data, where, encoding)
    codec = _unicode_codec(data)
    if codec:
        return _decoded(data, where, codec)
    codec = _codec(declared) if declared else None
    if codec and not codec.startswith("utf"):
        return _decoded(data, where, codec)
    return _as_guessed(data, where)


def is_text(data: bytes) -> bool:
    """Say whether bytes start like text in some encoding, and not like a binary file."""
    return data.startswith(tuple(_MARKS)) or not _BINARY.search(data[:4096])


def unfenced(text: str) -> str:
    """Drop a Markdown fence around a whole file, as a copy from a chat leaves. Line numbers stay the same."""
    opening = _FENCE.match(text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening and text.rstrip().endswith("```") else text
