"""Keeps text as text in a CSV file that a spreadsheet will open."""

import re
from typing import Any

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def as_text(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula. A number stays a number."""
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    return "'" + value if value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@")) else value
