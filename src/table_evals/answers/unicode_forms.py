"""Unicode normalisation in linear time. Python's own is quadratic in a run of combining marks."""

import re
import unicodedata
from typing import Literal

# A piece ends before an ASCII character, where a cut changes nothing, unless hundreds of others come first.
_PIECE = re.compile(r".{1,256}[^\x00-\x7f]{0,256}", re.DOTALL)


def normalised(form: Literal["NFKC", "NFKD"], text: str) -> str:
    """Return the text in a normal form.

    >>> normalised("NFKC", "ﬁrst")
    'first'
    """
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))
