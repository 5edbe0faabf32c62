"""Keeps text as text in a terminal, and in a CSV file that a spreadsheet will open."""

import re
from typing import Any

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def printable(text: str) -> str:
    """Keep text from steering the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def as_text(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula. A number stays a number."""
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    is_formula = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    return ("'" if is_formula else "") + "\r".join(map(printable, value.split("\r")))
