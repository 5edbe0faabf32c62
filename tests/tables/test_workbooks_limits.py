"""Workbooks that are damaged, encrypted, of another kind or past a limit are refused with the true cause."""

import logging
from random import Random

import pytest

from support import office
from support.public_files import public_files
from table_evals.tables.read.workbooks.reading import read_workbook
from table_evals.tables.table import TableError

ONE = '<table:table-cell office:value-type="float" office:value="1" {}/>'
ROW = "<row><c><v>1</v></c><c><v>2</v></c></row>"


def read(data):
    return read_workbook(data, "t", "t.xlsx")


def xlsx(rows, **options):
    return office.zipped(office.xlsx_parts(rows, **options))


def ods(cells, repeats=1, styles="", **parts):
    row = f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'
    namespaces = " ".join(f'xmlns:{prefix}="{prefix}"' for prefix in ("office", "table", "text", "style", "number"))
    content = f'<office:document-content {namespaces}>{styles}<table:table table:name="Data">{row}</table:table>'
    return office.zipped({"content.xml": f"{content}</office:document-content>", **parts})


def merges(*ranges):
    cells = "".join(f'<mergeCell ref="{cell_range}"/>' for cell_range in ranges)
    return f"<mergeCells>{cells}</mergeCells>"


def without_its_sheet():
    parts = office.xlsx_parts(ROW)
    del parts["xl/sheet.xml"]
    return office.zipped(parts)


def with_entities(part):
    parts = office.xlsx_parts(ROW)
    parts[part] = '<!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>' + parts[part]
    return office.zipped(parts)


def with_large_merges():
    diagonal = "".join(f"<row>{'<c/>' * (n % 100)}<c><v>1</v></c></row>" for n in range(1000))
    return xlsx(diagonal, after=merges(*["A1:XFD1048576"] * 100))


REFUSALS = {
    "no bytes": (lambda: b"", "is empty"),
    "text": (lambda: b"a,b", "not a readable .xlsx.*rename it to end in .csv"),
    "other archive": (lambda: office.zipped({"a.txt": "a"}), "zip archive of something else"),
    "cut archive": (lambda: xlsx(ROW)[:-30], "damaged: its zip archive is cut short"),
    "cut container": (lambda: bytes.fromhex("d0cf11e0a1b11ae1") + bytes(99), "damaged: it is cut short"),
    "bad XML": (lambda: xlsx("<row>"), "sheet 'Data', is damaged: .*sheet.xml is cut short or broken"),
    "lost text": (lambda: xlsx('<row><c t="s"><v>3</v></c></row>'), "sheet 'Data', is damaged"),
    "lost sheet": (without_its_sheet, "sheet 'Data', is damaged: its part xl/sheet.xml is missing"),
    "encrypted": (lambda: ods("", **{"META-INF/manifest.xml": "<m><m:encryption-data/></m>"}), "is encrypted"),
    "no result": (lambda: ods('<table:table-cell table:formula="of:=1"/>'), "cell A1: a formula with no stored"),
    "entities in a sheet": (lambda: with_entities("xl/sheet.xml"), "declares XML entities"),
    "entities in texts": (lambda: with_entities("xl/text.xml"), "declares XML entities"),
    "entities in styles": (lambda: with_entities("xl/styles.xml"), "declares XML entities"),
    "entities in the workbook": (lambda: with_entities("xl/workbook.xml"), "declares XML entities"),
    "nesting": (lambda: ods(f"<table-cell><p>{'<a>' * 9999}{'</a>' * 9999}</p></table-cell>"), "is damaged"),
    "repeats": (lambda: ods(ONE.format('table:number-columns-repeated="16384"'), 2**20), "5,000,000 cells"),
    "spaces": (lambda: ods('<table-cell><p><s c="999999999999"/></p></table-cell>'), "limit of 256 MiB"),
    "far cell": (lambda: xlsx(ROW * 400 + '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'), "5,000,000 cells"),
    "outside": (lambda: xlsx('<row><c r="A999999999"><v>1</v></c></row>'), "outside any sheet"),
    "many cells": (lambda: xlsx("<c><v>1</v></c>" * 5_001_000), "5,000,000 cells"),
    "many tags": (lambda: xlsx("<c/>" * 30_000_000), "30,000,000 XML tags"),
    "zeros": (lambda: office.zipped({"xl/workbook.bin": bytes(100)}), "zeros where a record belongs"),
    "merges": (with_large_merges, "merged cells: more than the limit"),
    "shared text": (
        lambda: xlsx('<row><c t="s"><v>0</v></c></row>' * 300, strings=f"<si><t>{'a' * 2**20}</t></si>"),
        "limit of 256 MiB",
    ),
}


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] if "many" in case else []) for case in REFUSALS]
)
def test_a_refusal_gives_the_cause(case):
    make, message = REFUSALS[case]
    with pytest.raises(TableError, match=f"^t.xlsx.*{message}"):
        read(make())


@pytest.mark.slow
@pytest.mark.parametrize("part", ["content.xml", "xl/workbook.bin", "xl/workbook.xml"])
def test_a_zip_bomb_is_refused(part):
    with pytest.raises(TableError, match="unpacks to more than the limit of 256 MiB"):
        read(office.zipped({part: bytes(257 * 2**20)}))


@pytest.mark.slow
@pytest.mark.parametrize(("stream", "message"), [("EncryptedPackage", "is encrypted"), ("WordDocument", "no workbook")])
def test_an_office_container_of_something_else_is_refused(stream, message, tmp_path):
    (tmp_path / "t.xlsx").write_bytes(xlsx(ROW))
    (path,) = office.convert([tmp_path / "t.xlsx"], "xls", tmp_path)

    def entry(name):
        encoded = f"{name}\0".encode("utf-16-le")
        return encoded.ljust(64, b"\0") + bytes([len(encoded)])

    with pytest.raises(TableError, match=message):
        read(path.read_bytes().replace(entry("Workbook"), entry(stream)))


def test_blank_repeats_and_a_huge_merged_cell_cost_nothing():
    blanks = '<table:table-cell table:number-columns-repeated="16000"/>'
    assert read(ods(ONE.format("") + blanks, repeats=2))[0].rows == [["1"], ["1"]]
    (table,) = read(xlsx(ROW + "<row><c><v>3</v></c></row>", after=merges("A2:XFD1048576")))
    assert table.rows == [["1", "2"], ["3", ""]]
    assert table.spans == {(1, 0): (1, 2)}


@pytest.mark.parametrize(("language", "shown"), [("en", "12.5%"), ("de", "0,125 stored")])
def test_an_ods_number_is_formatted_afresh_unless_its_style_is_in_another_language(language, shown):
    styles = f'<number:percentage-style style:name="N" number:language="{language}">'
    styles += '<number:number number:decimal-places="1"/><number:text>%</number:text></number:percentage-style>'
    styles += '<style:style style:name="C" style:family="table-cell" style:data-style-name="N"/>'
    cell = '<table:table-cell table:style-name="C" office:value-type="percentage" office:value="0.125">'
    assert read(ods(f"{cell}<text:p>0,125 stored</text:p></table:table-cell>", styles=styles))[0].rows == [[shown]]


def test_an_ods_error_is_not_read_as_zero():
    cell = '<table-cell formula="of:=1/0" value-type="float" value="0"><p>#DIV/0!</p></table-cell>'
    assert read(ods(cell))[0].rows == [["#DIV/0!"]]


@pytest.mark.slow
def test_a_spoilt_public_workbook_never_gives_a_traceback(caplog):
    caplog.set_level(logging.ERROR)
    random = Random(0)
    for path in public_files(".xlsx", ".xls", ".xlsb", ".ods"):
        for _ in range(3):
            try:
                read(office.spoilt(path.read_bytes(), random))
            except TableError as error:
                assert str(error).startswith("t.xlsx")
