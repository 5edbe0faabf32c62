"""Tells the kinds of workbook apart by their bytes, since a file's name is often wrong."""

import re

from table_evals.tables.read.workbooks.ods import ods_tabs
from table_evals.tables.read.workbooks.package import Package
from table_evals.tables.read.workbooks.sheet import Tab, encrypted
from table_evals.tables.read.workbooks.xls import xls_tabs
from table_evals.tables.read.workbooks.xlsb import xlsb_tabs
from table_evals.tables.read.workbooks.xlsx import xlsx_tabs
from table_evals.tables.table import TableError

# Microsoft's container for several streams, or the first record of a workbook that is without one
_XLS = re.compile(rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1|\x09[\x00\x02\x04\x08][\x04-\x14]\x00")
_MANIFEST = "META-INF/manifest.xml"


def _not_a_workbook(where: object, cause: str, fix: str) -> TableError:
    return TableError(f"{where} is not a readable .xlsx, .xls, .xlsb or .ods workbook: {cause}. {fix}.")


def _zipped_tabs(package: Package) -> list[Tab]:
    if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
        raise encrypted(package.where)
    if "content.xml" in package and ("mimetype" not in package or b"spreadsheet" in package.read("mimetype")):
        return ods_tabs(package)
    usual = "xl/workbook.bin" if "xl/workbook.bin" in package else "xl/workbook.xml"
    part = package.related("", "officeDocument", usual)
    if part is None or part.startswith(("word/", "ppt/")):
        cause = "it is a zip archive of something else"
        raise _not_a_workbook(package.where, cause, "Save its table as .xlsx or .csv")
    return xlsb_tabs(package, part) if part.lower().endswith(".bin") else xlsx_tabs(package, part)


def tabs(data: bytes, where: object) -> list[Tab]:
    """Return a workbook's sheets. Raises `DamagedWorkbook`, or a `TableError` for a file of another kind."""
    if data.startswith(b"PK"):
        return _zipped_tabs(Package(data, where))
    if _XLS.match(data):
        return xls_tabs(data, where)
    if not data:
        raise TableError(f"{where} is empty: the file has no bytes.")
    raise _not_a_workbook(where, "it does not start as one", "If it is text, rename it to end in .csv")
