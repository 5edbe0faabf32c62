"""The text of typed values, as databases and Parquet files hold them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from table_evals.tables.table import check_unpacked, counted

log = logging.getLogger(__name__)

_LONGEST_HEX = 32  # bytes, which is enough for a key or a hash


def is_row_counter(labels: Sequence[str]) -> bool:
    """Say whether labels only count the rows, from 0 or from 1.

    >>> is_row_counter(["0", "1", "2"]), is_row_counter(["2030", "2031"])
    (True, False)
    """
    return any(all(label == str(n) for n, label in enumerate(labels, start)) for start in (0, 1))


@dataclass(slots=True)
class CellWriter:
    """Writes one file's values as text. It keeps their size within the limit, and counts what text cannot show."""

    where: object
    size: int = 0
    blobs_left_out: int = 0

    def text(self, value: object) -> str:
        """Return a value's cell. A missing value and NaN are blank."""
        if value is None or value != value:
            return ""
        written = self._blob(value) if isinstance(value, bytes) else str(value)
        self.size += len(value) if isinstance(value, bytes) else len(written)
        check_unpacked(self.size, self.where)
        return written

    def _blob(self, value: bytes) -> str:
        text = value.decode("utf-8", "replace")
        if "\ufffd" not in text and "".join(text.split()).isprintable():
            return text  # some programs store all their text as bytes
        if len(value) <= _LONGEST_HEX:
            return f"x'{value.hex()}'"
        self.blobs_left_out += 1
        return f"[{len(value):,} bytes]"

    def warn(self) -> None:
        """Say how many values were replaced by their size."""
        if self.blobs_left_out:
            log.warning("%s: only the size is shown of %s.", self.where, counted(self.blobs_left_out, "binary value"))
