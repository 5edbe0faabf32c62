"""What the reader of each file format gives: a workbook's sheets, and the text in their cells."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from defusedxml import EntitiesForbidden
from xlrd import error_text_from_code

from table_evals.tables.read.workbooks.codes import UnsupportedFormat
from table_evals.tables.read.workbooks.digits import general
from table_evals.tables.read.workbooks.ranges import MAX_COLUMNS, MAX_ROWS, Area
from table_evals.tables.read.workbooks.styles import CellFormat, RichText, joined_runs
from table_evals.tables.table import MAX_CELLS, MAX_FILE_BYTES, TableError, check_cells

ERRORS = error_text_from_code | {0x2B: "#GETTING_DATA"}


class DamagedWorkbook(Exception):
    """A file breaks the rules of its format. The message says how, and the caller adds which file."""


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Refuse a file that a library fails to parse. Each meets damage with whatever error comes first."""
    try:
        yield
    except (DamagedWorkbook, TableError):
        raise
    except EntitiesForbidden:
        raise DamagedWorkbook(f"{what} declares XML entities, which could expand without limit") from None
    except Exception as error:
        detail = f"{type(error).__name__}: {str(error)[:100]}"
        raise DamagedWorkbook(f"{what} is cut short or broken ({detail})") from None


def encrypted(where: object) -> TableError:
    """Return the refusal of a workbook that has a password."""
    return TableError(f"{where} is encrypted. Open it in a spreadsheet program, and save a copy with no password.")


class Hidden:
    """The hidden rows, or columns, of a sheet."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._flags = bytearray()

    def add(self, start: int, stop: int) -> None:
        """Hide these, from `start` to just before `stop`."""
        stop = min(stop, self._limit)
        if 0 <= start < stop:
            self._flags.extend(bytes(max(stop - len(self._flags), 0)))
            self._flags[start:stop] = b"\1" * (stop - start)

    def clear(self) -> None:
        """Show them all."""
        self._flags.clear()

    def count(self, start: int, stop: int) -> int:
        """Return how many are hidden, from `start` to just before `stop`."""
        return self._flags.count(1, start, stop)

    def next_visible(self, start: int) -> int:
        """Return the first from `start` on that is not hidden."""
        found = self._flags.find(0, start)
        return found if found >= 0 else max(start, len(self._flags))

    def __contains__(self, number: int) -> bool:
        return number < len(self._flags) and self._flags[number] == 1


@dataclass(slots=True)
class Budget:
    """What is left of the limits. All the sheets of a workbook share them, or many small ones could exceed them."""

    where: object
    cells: int = MAX_CELLS
    characters: int = MAX_FILE_BYTES

    def foresee(self, cells: int) -> None:
        """Refuse the workbook now if so many more cells would be too many."""
        check_cells(MAX_CELLS - self.cells + cells, self.where)

    def spend(self, cells: int, characters: int = 0) -> None:
        """Count cells and their text, or refuse the workbook."""
        self.cells -= cells
        self.characters -= characters
        if self.cells < 0:
            self.foresee(0)
        if self.characters < 0:
            raise TableError(
                f"{self.where}: its cells hold more text than the limit of {MAX_FILE_BYTES >> 20} MiB. "
                "Split it into smaller workbooks."
            )


class Sheet:
    """Collects the cells of one sheet as a reader finds them."""

    def __init__(self, budget: Budget, *, warns_of_rounding: bool = False) -> None:
        self.budget = budget
        self._warns_of_rounding = warns_of_rounding
        self.rows: defaultdict[int, dict[int, str]] = defaultdict(dict)  # only the cells that are not blank
        self.plain_rows: set[int] = set()  # those with a cell that is not bold
        self.hidden_rows = Hidden(MAX_ROWS)
        self.hidden_columns = Hidden(MAX_COLUMNS)
        self.merges: list[Area] = []
        self.centred: dict[tuple[int, int], int] = {}  # text that is centred across blank cells: where those end
        self._centring = (-1, -1)
        # These two count only if their cells are in what is shown.
        self.uncalculated: list[tuple[int, int]] = []
        self.cell_warnings: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        self.warnings: list[str] = []

    def put(self, row: int, column: int, text: str, style: CellFormat) -> None:
        """Store text that is already as the sheet shows it."""
        if not (0 <= row < MAX_ROWS and 0 <= column < MAX_COLUMNS):
            raise DamagedWorkbook(
                f"it has a cell in row {row + 1:,} and column {column + 1:,}, which is outside any sheet"
            )
        self.budget.spend(1, len(text))
        if style.is_centred_across and text:
            self.centred[row, column] = column + 1
            self._centring = (row, column)
        if text and not text.isspace():
            cells = self.rows[row]
            if cells.get(column, text) != text:
                self.cell_warnings["the file has two values for it, so the later one is shown"].append((row, column))
            cells[column] = text
            if not style.font.is_bold:
                self.plain_rows.add(row)

    def put_value(self, row: int, column: int, value: float | str | bool | RichText, style: CellFormat) -> None:
        """Store a value as its style shows it."""
        if isinstance(value, bool):
            self.put(row, column, str(value).upper(), style)
            return
        if isinstance(value, list):
            value = joined_runs(value, style.font)
        try:
            text = style.format.text(value) if isinstance(value, str) else style.format.number(value)
        except UnsupportedFormat as reason:
            code = repr(style.format.code)[:60]
            warning = f"the number format {code} was not applied, as {reason}, so the plain value is shown"
            self.cell_warnings[warning].append((row, column))
            text = value if isinstance(value, str) else general(float(value))
        if not text and value:
            self.cell_warnings["its number format hides the value, which is left out"].append((row, column))
        if not isinstance(value, str) and style.format.warning:
            self.cell_warnings[style.format.warning].append((row, column))
        if not isinstance(value, str) and style.format.hides_sign(value):
            warning = "it is negative, but its number format shows no sign, so it reads as positive"
            self.cell_warnings[warning].append((row, column))
        if self._warns_of_rounding and not isinstance(value, str) and style.format.hides_digits(value, text):
            warning = "its number format rounds it, and the rounded number is read. To keep every digit, use General"
            self.cell_warnings[warning].append((row, column))
        self.put(row, column, text, style)

    def put_blank(self, row: int, column: int, styles: list[CellFormat], number: int) -> None:
        """Note a cell that has only a style, across which the text on its left may be centred."""
        follows_text = self._centring[0] == row and self.centred.get(self._centring) == column
        if follows_text and 0 <= number < len(styles) and styles[number].is_centred_across:
            self.centred[self._centring] = column + 1

    def put_uncalculated(self, row: int, column: int) -> None:
        """Note a formula that has no stored result."""
        self.budget.spend(1)
        self.uncalculated.append((row, column))

    def merge(self, area: Area) -> None:
        """Note a merged cell."""
        if len(area.rows) * len(area.columns) > 1:
            self.merges.append(area)
            check_cells(len(self.merges), self.budget.where)

    def style(self, styles: list[CellFormat], number: int, row: int, column: int) -> CellFormat:
        """Look up a cell's style. A file with no styles still gives its cells style 0."""
        if 0 <= number < len(styles):
            return styles[number]
        if number:
            self.cell_warnings["its style is missing from the file, so the plain value is shown"].append((row, column))
        return _PLAIN


_PLAIN = CellFormat()


@dataclass(frozen=True, slots=True, kw_only=True)
class Tab:
    """A sheet that has not been read yet."""

    name: str
    is_hidden: bool
    read: Callable[[Sheet], None]
