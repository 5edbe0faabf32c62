"""Every cell of the public workbooks, beside LibreOffice's text. docs/workbooks.md lists the kinds of difference."""

import math
import re
from collections import Counter

import pytest

from support import office
from support.public_files import public_files
from table_evals.tables.read.workbooks.formats import tabs
from table_evals.tables.read.workbooks.ranges import Area
from table_evals.tables.read.workbooks.reading import read_workbook
from table_evals.tables.read.workbooks.sheet import Budget, Sheet
from table_evals.tables.read.workbooks.visible import visible_lines
from table_evals.tables.table import TableError

pytestmark = pytest.mark.slow

REFUSED = {
    "issue252.xlsx": "is damaged",
    "issue_385.xls": "is encrypted",
    "missing-v-node-xlsx.xlsx": "a formula with no stored result",
    "xls_formula_columns_beyond_z.xls": "a formula with no stored result",
}
NOT_OPENED_BY_LIBREOFFICE = {"issue_530.xlsx"}
# LibreOffice calculates formulas of these again, such as RAND(), and gets other results than those stored.
RECALCULATED = {
    *("dates-leap-year-1900-xls.xls", "empty-string.xls", "errors.xlsx", "issues.xlsb", "pivots.xlsx"),
    *("table_with_insertrow_attribute.xlsx", "types.xls", "types.xlsx"),
}
TEXT_LOST_BY_LIBREOFFICE = {"inlineStr.xlsx", "inlineStr2.xlsx", "inlineStr_with_value.xlsx"}


def number(text):
    return float(re.sub(r"[^\d.]", "", text) or "nan") if text.count(".") == 1 else math.nan


def difference(file, sheet, ours, theirs):
    """Return the kind of a difference that is meant, "same", or None."""
    if sheet.startswith("PivotSheet"):
        return "pivot table"
    if ours is None or theirs is None:
        return "lost text" if ours == "1." and file in TEXT_LOST_BY_LIBREOFFICE else None
    if ours.split() == theirs.text.split():
        return "same"
    if ours in ("TRUE", "FALSE") and theirs.text in {"TRUE": ("1", "VRAI"), "FALSE": ("0", "FAUX")}[ours]:
        return "boolean"
    date = re.search(r"\d{4}-\d\d.*", ours)
    if date and theirs.kind == "date":
        if f"{theirs.value}T00:00:00".replace("T", " ").startswith(date[0]):
            return "ISO date"
        if ours.startswith("1900-0") and theirs.value < "1900-03":
            return "early 1900"
    if theirs.is_formula and file in RECALCULATED:
        return "stored result"
    last_place = 10 ** -len(ours.partition(".")[2])
    is_tie = theirs.kind == "float" and theirs.value.endswith("5")
    return "tie" if is_tie and math.isclose(number(ours) - number(theirs.text), last_place) else None


def compare(path, shown, kinds):
    sheets = {tab.name: tab for tab in tabs(path.read_bytes(), path)}
    assert {name for name, sheet in shown.items() if sheet.cells} <= sheets.keys(), path
    words = Counter()
    for name, tab in sheets.items():
        theirs = shown[name]
        assert tab.is_hidden == theirs.hidden, path
        sheet = Sheet(Budget(path))
        tab.read(sheet)
        ours = {(line.number, c): text for line in visible_lines(sheet, Area(), name) for c, text in line.cells.items()}
        spans = {(area.rows.start, area.columns.start): (len(area.rows), len(area.columns)) for area in sheet.merges}
        assert spans == theirs.spans, path
        seen = {(r, c) for r, c in theirs.cells if r not in theirs.hidden_rows and c not in theirs.hidden_columns}
        for place in ours.keys() | seen:
            cell = theirs.cells[place] if place in seen else None
            kind = difference(path.name, name, ours.get(place), cell)
            assert kind, (path, name, place, ours.get(place), cell)
            kinds[kind] += 1
        if not tab.is_hidden:
            words.update(" ".join(ours.values()).split())
    return words


def test_public_workbooks_read_as_libreoffice_shows_them(tmp_path):
    paths = public_files(".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
    copies = [tmp_path / f"{index}{path.suffix}" for index, path in enumerate(paths)]
    for path, copy in zip(paths, copies, strict=True):
        copy.write_bytes(path.read_bytes())
    files = Counter()
    kinds = Counter()
    for path, flat in zip(paths, office.convert(copies, "fods", tmp_path), strict=True):
        if path.name in REFUSED:
            with pytest.raises(TableError, match=REFUSED[path.name]):
                read_workbook(path.read_bytes(), "t", path)
            files[REFUSED[path.name]] += 1
        elif path.name in NOT_OPENED_BY_LIBREOFFICE:
            assert read_workbook(path.read_bytes(), "t", path)
            files["read, with nothing to compare"] += 1
        else:
            words = compare(path, office.shown_sheets(flat), kinds)
            files["read" if words else "is empty"] += 1
            if not words:
                with pytest.raises(TableError, match="is empty"):
                    read_workbook(path.read_bytes(), "t", path)
                continue
            # Finding the titles and the tables loses nothing.
            tables = read_workbook(path.read_bytes(), "t", path)
            texts = [" ".join(row) for table in tables for row in ([table.title], *table.rows)]
            assert Counter(" ".join(texts).split()) == words, path
    print("Files:", dict(files), "Cells:", dict(kinds))
