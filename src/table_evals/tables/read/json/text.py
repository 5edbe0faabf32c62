"""Finds the JSON values in a text, whether it holds one or one on each line, and names the line of a fault."""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any

from table_evals.tables.read.text import unfenced
from table_evals.tables.table import TableError

log = logging.getLogger(__name__)

_NOT_BLANK = re.compile(r"[^\s\ufeff]")
_LINE_END = re.compile(r"\r\n|\r|\n")


def scan_json(
    text: str, where: object, decoder: json.JSONDecoder, *, torn_end: bool = False, first_line: int = 1
) -> Iterator[tuple[int, Any]]:
    """Yield the line number and the value of each JSON value in a text. The decoder's hooks may raise `ValueError`.

    With `torn_end`, a last line that was only half written is skipped, with a warning.
    """
    text = unfenced(text)
    position = 0
    counted = 0
    line = first_line
    start = _NOT_BLANK.search(text)
    while start:
        line += len(_LINE_END.findall(text, counted, start.start()))
        counted = start.start()
        try:
            value, position = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            rest = text[counted:].strip()
            if torn_end and (position or first_line > 1) and rest.startswith("{") and not _LINE_END.search(rest):
                log.warning("%s, line %d: the last line is half written, and was skipped.", where, line)
                return
            error_line = error.lineno + first_line - 1
            fault = error_line if rest.startswith("[") or not position else line
            column = f" in column {error.colno}" if fault == error_line else ""
            raise TableError(
                f"{where}, line {fault}: not valid JSON ({error.msg.removesuffix(' at')}{column}). Mend that line. "
                "JSON allows no comments, no single quotes and no comma before a closing bracket."
            ) from None
        except RecursionError:
            raise TableError(f"{where}, line {line}: the JSON is nested past the limit.") from None
        except ValueError as error:
            raise TableError(f"{where}, line {line}: {error}") from None
        yield line, value
        start = _NOT_BLANK.search(text, position)
