"""Workbooks of Excel and LibreOffice, read as the text that their sheets show. docs/workbooks.md has the rules."""

import logging

from table_evals.tables.read.workbooks.formats import tabs
from table_evals.tables.read.workbooks.layout import exact_table, found_tables
from table_evals.tables.read.workbooks.ranges import Area, parse_range
from table_evals.tables.read.workbooks.sheet import Budget, DamagedWorkbook, Sheet, Tab
from table_evals.tables.read.workbooks.splitting import SheetTable, split
from table_evals.tables.read.workbooks.visible import first_few, visible_lines
from table_evals.tables.table import Table, TableError, counted

log = logging.getLogger(__name__)


def _damaged(where: object, cause: DamagedWorkbook) -> TableError:
    return TableError(f"{where} is damaged: {cause}. Open it in a spreadsheet program, and save it again as .xlsx.")


def _listed(sheets: list[Tab]) -> str:
    return ", ".join(repr(tab.name) + (" (hidden)" if tab.is_hidden else "") for tab in sheets[:200]) or "none"


def _named(sheets: list[Tab], name: str, where: object) -> Tab:
    exact = [tab for tab in sheets if tab.name == name]
    found = exact or [tab for tab in sheets if tab.name.strip().casefold() == name.strip().casefold()]
    if len(found) != 1:
        problem = "several sheets" if found else "no sheet"
        raise TableError(f"{where} has {problem} named {name!r}. Name one of its sheets: {_listed(sheets)}.")
    return found[0]


def _chosen(sheets: list[Tab], names: list[str], cell_range: str | None, where: object) -> list[Tab]:
    named = [_named(sheets, name, where) for name in names]
    if named and named[0] is not named[-1]:
        raise TableError(f"{where}: the range {cell_range!r} is not on the sheet {names[0]!r}. Name only one sheet.")
    if named:
        return named[:1]
    visible = [tab for tab in sheets if not tab.is_hidden]
    if cell_range is not None and len(visible) > 1:
        raise TableError(
            f"{where} has several sheets, and the range {cell_range!r} could be on any. Name one: {_listed(visible)}."
        )
    hidden = [repr(tab.name) for tab in sheets if tab.is_hidden]
    if hidden:
        count = counted(len(hidden), "hidden sheet")
        log.warning("%s: left out %s (%s). Name a sheet to read it.", where, count, first_few(hidden))
    return visible


def _read(
    chosen: list[Tab], area: Area | None, where: object, holds_records: bool, warns_of_rounding: bool
) -> list[Table]:
    stored = Budget(where)
    laid_out = Budget(where)
    tables = []
    for tab in chosen:
        place = f"{where}, sheet {tab.name!r}"
        sheet = Sheet(stored, warns_of_rounding=warns_of_rounding)
        try:
            tab.read(sheet)
        except DamagedWorkbook as cause:
            raise _damaged(f"{place},", cause) from None
        if holds_records:
            sheet.hidden_rows.clear()
            sheet.hidden_columns.clear()
        lines = visible_lines(sheet, area or Area(), place)
        if lines and area:
            tables.append(exact_table(lines, sheet.hidden_columns, laid_out, tab.name, place))
        elif lines:
            parts = [SheetTable(lines=lines)] if holds_records else split(lines)
            tables += found_tables(parts, sheet.hidden_columns, laid_out, tab.name, place)
    return tables


def read_workbook(
    data: bytes,
    name: str,
    where: object,
    *,
    sheet: str | None = None,
    cell_range: str | None = None,
    holds_records: bool = False,
    warns_of_rounding: bool = False,
) -> list[Table]:
    """Return the tables on the visible sheets of an `.xlsx`, `.xlsm`, `.xls`, `.xlsb` or `.ods` file.

    `name` is the table's name, and `where` is how messages name the file. `sheet` chooses one sheet, which may be
    hidden. `cell_range`, such as `B3:F20` or `Sheet1!B:F`, gives exactly one table, whose first row is its header.
    `holds_records` is for a list such as one of questions, which must not lose a row to a filter or to a gap: each
    sheet is one table, with its hidden rows and columns.
    """
    sheet_of_range = None
    area = None
    if cell_range is not None:
        sheet_of_range, area = parse_range(cell_range, where)
    try:
        sheets = tabs(data, where)
    except DamagedWorkbook as cause:
        raise _damaged(where, cause) from None
    names = [given for given in (sheet, sheet_of_range) if given is not None]
    chosen = _chosen(sheets, names, cell_range, where)
    tables = _read(chosen, area, where, holds_records, holds_records or warns_of_rounding)
    if not tables and chosen and (names or area):
        cells = "it" if cell_range is None else f"the range {cell_range!r}"
        raise TableError(f"{where}, sheet {chosen[0].name!r}: {cells} is empty, or all hidden. Choose other cells.")
    if not tables:
        raise TableError(f"{where} is empty: no visible sheet holds a table.")
    return [table.renamed(name if len(tables) == 1 else f"{name} ({table.name})") for table in tables]
