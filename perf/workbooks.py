"""The time and memory that reading a large workbook takes."""

import datetime as dt
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from random import Random

from perf.tools import Figure, Missing, command

_SIZES = (250_000, 500_000, 1_000_000)
_COLUMNS = 20  # so that the largest fits the 65,536 rows of an `.xls` sheet
_FORMATS = ("General", "General", "#,##0.00", "0.0%", "yyyy-mm-dd")
_OURS = """
import pathlib, sys
from table_evals.tables.read.workbooks.reading import read_workbook
(table,) = read_workbook(pathlib.Path(sys.argv[1]).read_bytes(), "t", "t")
assert sum(map(len, table.rows)) == int(sys.argv[2])"""
_PANDAS = "import pandas, sys; pandas.read_excel(sys.argv[1], dtype=str)"


def _write(path: Path, cells: int) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    random = Random(0)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append([f"column {number}" for number in range(_COLUMNS)])
    for _ in range(cells // _COLUMNS - 1):
        row = []
        for _ in range(_COLUMNS // len(_FORMATS)):
            day = dt.date(2031, 1, 1) + dt.timedelta(days=random.randrange(3000))
            text = f"item {random.randrange(10**6)}"
            values = (text, random.randrange(10**6), random.uniform(0, 1e6), random.random(), day)
            for value, code in zip(values, _FORMATS, strict=True):
                cell = WriteOnlyCell(sheet, value)
                cell.number_format = code
                row.append(cell)
        sheet.append(row)
    book.save(path)


def _figure(paths: list[Path], baseline: str) -> Figure:
    runs = [command("-c", _OURS, path, cells) for path, cells in zip(paths, _SIZES, strict=True)]
    times = [elapsed for elapsed, _ in runs]
    memory = max(peak for _, peak in runs)
    return Figure(
        f"Reading an `{paths[0].suffix}` workbook of 250,000, 500,000 and 1,000,000 cells",
        f"{', '.join(f'{elapsed:.1f}' for elapsed in times)} s; {memory:.2f} GiB",
        baseline,
        "linear: at most 5 times the first; under 1 GB",
        times[-1] <= 5 * times[0] and memory * 2**30 < 1e9,
    )


def _pandas(path: Path) -> str:
    elapsed, memory = command("-c", _PANDAS, path)
    return f"`pandas.read_excel` on the largest `{path.suffix}`, with no formats: {elapsed:.1f} s; {memory:.2f} GiB"


def workbooks(scratch: Path) -> Iterator[Figure]:
    """Read sheets of texts, whole numbers, amounts, percentages and dates, each in a new process."""
    paths = [scratch / f"{cells}.xlsx" for cells in _SIZES]
    for path, cells in zip(paths, _SIZES, strict=True):
        _write(path, cells)
    baseline = _pandas(paths[-1])
    yield _figure(paths, baseline)
    if not shutil.which("soffice"):
        raise Missing("`soffice`, to write .xls and .ods files")
    office = ["soffice", f"-env:UserInstallation={(scratch / 'profile').as_uri()}", "--headless"]
    for suffix in ("xls", "ods"):
        subprocess.run([*office, "--convert-to", suffix, "--outdir", scratch, *paths], check=True, capture_output=True)
        converted = [path.with_suffix(f".{suffix}") for path in paths]
        # pandas reads `.ods` only with a library that we do not install.
        yield _figure(converted, _pandas(converted[-1]) if suffix == "xls" else baseline)
