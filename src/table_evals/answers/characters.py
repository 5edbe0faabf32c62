"""Writes a text in plain characters, so that two that look alike compare as equal. The time is linear."""

import re
import unicodedata
from typing import Literal

# A piece ends before an ASCII character, where a cut changes nothing, unless hundreds of others come first.
_PIECE = re.compile(r".{1,256}[^\x00-\x7f]{0,256}", re.DOTALL)
_LOOK_ALIKES = {
    **dict.fromkeys("‐‑‒–—―−⁃", "-"),
    **dict.fromkeys("‘’‚‛ʼ′", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("⁄∕", "/"),
    "٫": ".",
    "٬": ",",
    "٪": "%",
    # What has no width: a soft hyphen, joiners, marks of direction, a byte order mark.
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u2060\ufeff", ""),
}
_TO_PLAIN = str.maketrans(_LOOK_ALIKES)
# Unicode's own folding would make 2501 of 250¹, and 11/2 of 1½.
_SMALL_AFTER_DIGIT = re.compile(r"((?<=[\d)])[⁰¹²³⁴-⁹⁺⁻₀-₉¼-¾⅐-⅞①-⑳]++)")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_WRITTEN_BREAK = re.compile(r"\\n|<br ?/?>")  # as renderings show a line break in a cell


def normalised(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """Return the text in a normal form. Python's own function is quadratic in a run of combining marks.

    >>> normalised("NFKC", "ﬁrst")
    'first'
    """
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))


def plain_characters(text: str) -> str:
    """Replace each character that only looks like another, or has no width.

    >>> plain_characters("−４２ m², but 250¹")
    '-42 m2, but 250¹'
    """
    if text.isascii():
        return text
    pieces = _SMALL_AFTER_DIGIT.split(text)
    pieces[::2] = [normalised("NFKC", piece).translate(_TO_PLAIN) for piece in pieces[::2]]
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), "".join(pieces))


def with_line_breaks(text: str) -> str:
    r"""Return a cell that was copied from a rendering, with its `\n` or `<br>` as a line break again."""
    return _WRITTEN_BREAK.sub("\n", text) if "\\" in text or "<" in text else text


def fold(text: str) -> str:
    """Return text in plain characters and one letter case, with single spaces."""
    return " ".join(plain_characters(with_line_breaks(text)).casefold().split())
