"""Workbooks are read as their sheets show them, and whatever is left out is counted."""

import datetime as dt
import io
import struct

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Alignment, Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from support import office
from table_evals.own_data import question_set
from table_evals.tables.read.workbooks.reading import read_workbook
from table_evals.tables.table import TableError

TOWNS = [["town", "people"], ["Oslo", "709"], ["Bergen", "291"]]


def workbook(rows, **more_sheets):
    book = openpyxl.Workbook()
    book.active.title = "Data"
    for name, cells in {"Data": rows, **more_sheets}.items():
        sheet = book[name] if name in book else book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def read(source, **options):
    if isinstance(source, dict):
        source = office.zipped(source)
    return read_workbook(source if isinstance(source, bytes) else saved(source), "t", "t.xlsx", **options)


def rows(source, **options):
    (table,) = read(source, **options)
    return table.rows


def raised(before, text, after="", way="superscript"):
    pieces = [before, TextBlock(InlineFont(vertAlign=way), text), after]
    return CellRichText([piece for piece in pieces if piece])


FORMATTED = [
    (12.5, '0.0"%"', "12.5%"),
    (12.5, r"0.0\%", "12.5%"),
    (0.125, "0.0%", "12.5%"),
    (-1.3, r"\+0.0;\-0.0", "-1.3"),
    (-5, '0" up";0" down"', "5 down"),
    (0, '0.0;-0.0;"n/a"', "n/a"),
    (1234567, '0.0,,"M"', "1.2M"),
    (12345678, "00000-0000", "01234-5678"),
    (27.25 / 24, "[h]:mm", "27:15"),
    (dt.datetime(2031, 4, 9, 13, 12), "mmm-yy", "2031-04"),
    (dt.datetime(2031, 4, 9, 13, 12), "h:mm", "13:12"),
    (dt.date(2031, 4, 9), "d/m/yy", "2031-04-09"),
    (raised("250", "1"), "General", "250¹"),
    (raised("5×10", "6"), "General", "5×10⁶"),
    (raised("CO", "2", " level", "subscript"), "General", "CO₂ level"),
    (raised("", "3", "He"), "General", "³He"),
    (True, '"TRUE";"TRUE";"FALSE"', "TRUE"),
    ("#DIV/0!", "General", "#DIV/0!"),
    ("007", "@", "007"),
    ("a  b\nc", "General", "a  b\nc"),
]


@pytest.mark.parametrize(
    "suffix", ["xlsx", *(pytest.param(suffix, marks=pytest.mark.slow) for suffix in ("xlsm", "xls", "ods"))]
)
def test_each_kind_of_file_shows_the_same_table(suffix, tmp_path, caplog):
    book = workbook([["case", "secret", "value", None], ["hidden", "x", 1]], Notes=TOWNS)
    book.epoch = CALENDAR_MAC_1904
    sheet = book["Data"]
    for value, code, _ in FORMATTED:
        sheet.append(["a", "x", value, "z"])
        sheet.cell(sheet.max_row, 3).number_format = code
    sheet.merge_cells("C1:D1")
    sheet.row_dimensions[2].hidden = True
    sheet.column_dimensions["B"].hidden = True
    book["Notes"].sheet_state = "hidden"
    path = tmp_path / "t.xlsx"
    book.save(path)
    if suffix != "xlsx":
        (path,) = office.convert([path], suffix, tmp_path)
    (table,) = read(path.read_bytes())
    assert table.rows == [["case", "value", ""], *(["a", shown, "z"] for _, _, shown in FORMATTED)]
    assert table.spans == {(0, 1): (1, 2)}
    assert "left out 1 hidden row and 1 hidden column" in caplog.text
    assert "left out 1 hidden sheet ('Notes')" in caplog.text
    assert rows(path.read_bytes(), sheet="notes") == TOWNS


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_seeded_formats_and_results_of_formulas_survive_another_kind_of_file(suffix, tmp_path):
    pairs = [(abs(value), code) for value, code in office.seeded_pairs(seed=1, count=600)]
    (tmp_path / "pairs.xlsx").write_bytes(office.pairs_workbook(pairs))
    workbook([["=1+1", '=""', "=1/0", '="a"&"b"']]).save(tmp_path / "formulas.xlsx")
    numbers, formulas = office.convert([tmp_path / "pairs.xlsx", tmp_path / "formulas.xlsx"], suffix, tmp_path)
    assert rows(formulas.read_bytes()) == [["2", "", "#DIV/0!", "ab"]]
    # A change of kind can change a format, so LibreOffice's text from before it and from after it both count.
    copy = numbers.rename(numbers.with_stem("copy"))
    flat = office.convert([tmp_path / "pairs.xlsx", copy], "fods", tmp_path)
    before, after = (office.shown_sheets(path)["Data"].cells for path in flat)
    for (text,), place in zip(rows(copy.read_bytes(), cell_range="A:A"), after, strict=True):
        theirs = [cells[place].text.replace(" ", "") for cells in (before, after) if place in cells]
        assert text.replace(" ", "") in theirs, pairs[place[0]]


def record(kind, *fields):
    body = b"".join(struct.pack("<I", len(f)) + f.encode("utf-16-le") if isinstance(f, str) else f for f in fields)
    return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(body)]) + body


def test_a_binary_workbook(caplog):
    def cell(kind, column, style, value):
        return record(kind, struct.pack("<II", column, style), value)

    def row(number, flags=0):
        return record(0, struct.pack("<I7xB", number, flags))

    styles = [record(44, struct.pack("<H", 164), '0.0"%"')]
    styles += [record(43, struct.pack("<4xHH", 400, script)) for script in (0, 1)]
    styles += [record(617), *(record(47, struct.pack("<2xH12x", number)) for number in (0, 164, 14)), record(618)]
    sheet = [record(60, struct.pack("<III4xH", 3, 3, 2000, 1))]
    sheet += [row(0), cell(7, 0, 0, bytes(4)), cell(3, 2, 0, b"\x07"), cell(6, 3, 0, "secret")]
    sheet += [row(1, flags=0x10), cell(6, 0, 0, "hidden")]
    sheet += [row(2), cell(2, 0, 1, struct.pack("<i", 1250 << 2 | 3)), cell(5, 1, 2, struct.pack("<d", 1))]
    sheet += [cell(10, 2, 0, b"\1"), record(176, struct.pack("<IIII", 0, 0, 0, 1))]
    parts = {
        "xl/workbook.bin": record(153, b"\1\0\0\0") + record(156, bytes(8), "worksheet", "Data"),
        "xl/_rels/workbook.bin.rels": office.relations(worksheet="sheet.bin"),
        "xl/styles.bin": b"".join(styles),
        "xl/sharedStrings.bin": record(19, b"\1", "2501", struct.pack("<IHH", 1, 3, 1)),
        "xl/sheet.bin": b"".join(sheet),
    }
    (table,) = read(parts)
    assert table.rows == [["250¹", "", "#DIV/0!"], ["12.5%", "1904-01-02", "TRUE"]]
    assert table.spans == {(0, 0): (1, 2)}
    assert "1 hidden row and 1 hidden column" in caplog.text


def test_a_gold_answer_keeps_its_percent_sign(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "t.csv").write_text("town,share\nOslo,12.5%\n", encoding="utf-8")
    book = workbook([["tables", "question", "answer"], ["t.csv", "Which share?", 12.5]])
    book["Data"]["C2"].number_format = '0.0"%"'
    book.save(tmp_path / "questions.xlsx")
    assert "12.5%" in str(question_set.load(tmp_path).rows)


@pytest.mark.parametrize(
    ("code", "shown", "warning"),
    [
        ("[DBNum1]0", "12.5", "cell B1: the number format '[DBNum1]0' was not applied"),
        ("0" * 100_000, "12.5", "longer than the limit of 1,000"),
        (";;;", None, "cell B1: its number format hides the value"),
        (57, "1900-01-12", "cell B1: its East Asian format"),
        ("[$-407]mmmm", "January", "cell B1: its format names months or days in another language"),
    ],
    ids=["numerals", "long", "hiding", "by language", "names"],
)
def test_a_warning_about_a_format_names_the_cell(code, shown, warning, caplog):
    parts = office.xlsx_parts('<row><c><v>1</v></c><c s="1"><v>12.5</v></c></row>', formats=[code])
    assert rows(parts) == [["1", shown] if shown else ["1"]]
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("code", "shown", "warns"), [("0;[Red]0", "3", True), ("0;[Red]-0", "-3", False), ("0;(0)", "(3)", False)]
)
def test_a_sign_that_only_a_colour_shows_draws_a_warning(code, shown, warns, caplog):
    assert rows(office.xlsx_parts('<row><c s="1"><v>-3</v></c></row>', formats=[code])) == [[shown]]
    assert ("cell A1: it is negative" in caplog.text) == warns


@pytest.mark.parametrize("cell", ['t="str"><f>A1</f>', "><f>A1</f><v/>", '><f t="shared" si="0"/>', 't="b"><f>A1</f>'])
def test_a_formula_with_no_result_is_refused_unless_it_is_out_of_sight(cell):
    parts = office.xlsx_parts(f'<row><c r="A1"><v>1</v></c><c r="B1" {cell}</c></row>')
    with pytest.raises(TableError, match="sheet 'Data', cell B1: a formula with no stored result"):
        read(parts)
    assert rows(parts, cell_range="A:A") == [["1"]]


def test_a_formula_whose_result_is_an_empty_text_is_blank():
    cells = '<c><v>1</v></c><c t="str"><f>""</f><v></v></c><c><v>3</v></c>'
    assert rows(office.xlsx_parts(f"<row>{cells}</row>")) == [["1", "", "3"]]


def test_zeros_that_stand_in_for_results_draw_a_warning(caplog):
    read(office.xlsx_parts("<row><c><f>1+1</f><v>0</v></c></row>", settings='<calcPr fullCalcOnLoad="1"/>'))
    assert "cell A1: each formula's stored result is 0" in caplog.text


def test_zeros_that_were_calculated_draw_no_warning(caplog):
    read(office.xlsx_parts("<row><c><f>1-1</f><v>0</v></c></row>", settings='<calcPr calcId="191029"/>'))
    assert not caplog.text


def test_a_conditional_number_format_draws_a_warning(caplog):
    rule = '<cfRule type="expression" priority="1" dxfId="0"/>'
    formatting = f'<conditionalFormatting sqref="A1:A9">{rule}</conditionalFormatting>'
    parts = office.xlsx_parts("<row><c><v>1</v></c></row>", after=formatting)
    style = '<dxfs><dxf><numFmt numFmtId="9" formatCode="0%"/></dxf></dxfs>'
    parts["xl/styles.xml"] = parts["xl/styles.xml"].replace("</cellXfs>", f"</cellXfs>{style}")
    read(parts)
    assert "a conditional number format on A1:A9 was not applied" in caplog.text


def test_unusual_but_valid_packages():
    cells = '<c s=""><v>1</v></c><c s="1"><v>0.5</v></c><c t="d" s="2"><v>2031-04-09T00:00:00</v></c>'
    cells += '<c t="s"><v>0</v></c>'
    strings = "<si><t>a_x000D_b_x005F_x0041_</t><rPh><t>reading</t></rPh></si>"
    parts = office.xlsx_parts(f"<row>{cells}</row>", formats=["0%", 17], strings=strings)
    expected = [["1", "50%", "2031-04", "a\rb_x0041_"]]
    assert rows(parts) == expected
    assert rows({name.upper().replace("/", "\\"): content for name, content in parts.items()}) == expected
    moved = {
        name.replace("xl/styles", "looks"): xml.replace('"styles.xml', '"/looks.xml') for name, xml in parts.items()
    }
    assert rows(moved) == expected
    strict = {
        name: xml.replace("schemas.openxmlformats.org", "purl.oclc.org/ooxml").replace("/2006/", "/")
        for name, xml in parts.items()
    }
    assert rows(strict) == expected


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<t>Before</t><r><rPr><b/></rPr><t>Hierarchy</t></r>", "BeforeHierarchy"),
        ("<t>Order_x005F_x0020_ID</t>", "Order_x0020_ID"),
        ("<t>_xD83D__xDE00_</t>", "😀"),
    ],
)
def test_a_text_is_whole_whether_it_is_shared_or_inline(text, shown):
    cells = f'<c t="s"><v>0</v></c><c t="inlineStr"><is>{text}</is></c>'
    assert rows(office.xlsx_parts(f"<row>{cells}</row>", strings=f"<si>{text}</si>")) == [[shown, shown]]


def test_a_number_that_is_not_finite_is_an_error_cell():
    assert rows(office.xlsx_parts("<row><c><v>NaN</v></c><c><v>INF</v></c></row>")) == [["#NUM!", "#NUM!"]]


def test_a_duration_in_iso_form_keeps_its_seconds():
    cell = '<c t="d" s="1"><v>PT27H15M9.99999999S</v></c>'
    assert rows(office.xlsx_parts(f"<row>{cell}</row>", formats=["[h]:mm:ss"])) == [["27:15:10"]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("place", "setting"),
    [
        ("before", '<sheetPr><tabColor rgb="FFF"/></sheetPr>'),
        ("before", '<sheetViews><sheetView workbookViewId="0" showAutoFilter="1"/></sheetViews>'),
        ("after", '<autoFilter ref="1:2"/>'),
        ("after", '<dataValidations><dataValidation sqref="A:A" type="list"/></dataValidations>'),
        ("after", '<pageSetup orientation="Landscape"/>'),
        ("after", '<extLst><ext uri="{05C60535-1F16-4fd2-B633-F4F36F0B64E0}"/></extLst>'),
        ("settings", '<definedNames><definedName name="a" localSheetId="">x</definedName></definedNames>'),
    ],
)
def test_a_setting_that_openpyxl_rejects_does_not_matter_to_the_cells(place, setting):
    assert rows(office.xlsx_parts("<row><c><v>1</v></c></row>", **{place: setting})) == [["1"]]


def test_a_merged_cell_keeps_its_text_when_its_first_row_is_hidden(caplog):
    cells = '<row><c><v>1</v></c><c><v>2</v></c></row><row hidden="1"><c><v>3</v></c><c><v>4</v></c></row>'
    cells += '<row><c r="B3"><v>5</v></c></row><row><c><v>99</v></c><c><v>6</v></c></row>'
    (table,) = read(office.xlsx_parts(cells, after='<mergeCells><mergeCell ref="A2:A4"/></mergeCells>'))
    assert table.rows == [["1", "2"], ["3", "5"], ["", "6"]]
    assert table.spans == {(1, 0): (2, 1)}
    assert "cell A4: left out, as a merged cell covers the text" in caplog.text


def test_text_that_is_centred_across_cells_spans_them():
    book = workbook([["town", "people"], ["Oslo", 1, 2]])
    for cell in ("B1", "C1"):
        book["Data"][cell].alignment = Alignment(horizontal="centerContinuous")
    assert read(book)[0].spans == {(0, 1): (1, 2)}


WORDS = [["name", "role"], ["Ada", "cook"], ["Bo", "host"]]
YEARS = [["town", 2030, 2031], ["Oslo", 5, 6], ["Bergen", 7, 8]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (TOWNS, TOWNS),
        (TOWNS, [["fruit", "price"], ["fig", 3]]),
        (TOWNS, [["fruit", "price", "stock"], ["fig", 3, 4]]),
        (TOWNS, WORDS),
        (TOWNS, [[None, None, None, 1, 2], [None, None, None, 3, 4]]),
        (TOWNS, [["price"], [1], [2]]),
        (WORDS, TOWNS),
        (WORDS, [["city", "land", "sea"], ["Oslo", "Norway", "North"]]),
        (YEARS, [["fruit", 2028, 2029], ["fig", 3, 4]]),
        ([["price"], [1], [2]], [["weight"], [3], [4]]),
        ([["price"], [1]], [["weight"], [3]]),
        ([["price"], [1]], TOWNS),
        ([["town"], ["Oslo"], ["Bern"]], [["name"], ["Ada"], ["Bo"]]),
        ([["name"], ["Ada"]], [["name"], ["Bo"]]),
        (WORDS, [["city", "land"], ["Oslo", "Norway"]]),
        ([[None, "price"], [0, 1], [1, 2]], [[None, "weight"], [0, 3], [1, 4]]),
        ([["town", "0-14", "15-64"], ["Oslo", 1, 2]], [["land", "0-14", "15-64"], ["Peru", 3, 4]]),
    ],
)
@pytest.mark.parametrize("gap", [1, 3])
def test_a_header_after_blank_rows_starts_another_table(first, second, gap, caplog):
    tables = read(workbook([*first, *[[]] * gap, *second]))
    assert [table.name for table in tables] == ["t (Data, table 1)", "t (Data, table 2)"]
    assert [len(table.rows) for table in tables] == [len(first), len(second)]
    assert "read as 2 tables" in caplog.text


@pytest.mark.parametrize(
    "cells",
    [
        [*TOWNS, [], ["Bodø", 53], ["Alta", 21]],
        [*TOWNS, [], [], ["North"], ["Bodø", 53], ["Alta", 21], [], ["Total", 1074]],
        [*TOWNS, [], ["Bodø", "n/a"], ["Alta", 21]],
        [*TOWNS, [], ["Bodø", 1950], ["Alta", 21]],
        [*YEARS, [], ["Bodø", 1950, 2013], ["Alta", 2, 1]],
        [*TOWNS, [], ["Source: a census"]],
        [["value"], [1], [], [], ["a"], [2], ["b"]],
        [["name", "role", "note"], ["Ada", "cook", "new"], ["Bo", "host"], [], ["Cy", "chef"], ["Di", "maid"]],
        [TOWNS[0], [], TOWNS[1], [], TOWNS[2], [], ["Alta", 21]],
        [*WORDS, [], [], ["Cy", "cook"], ["Di", "chef"]],
        [["tables", "question", "answer"], ["t", "A?", 1], ["t", "B?", 2], [], ["t", "C?", "Oslo"], ["t", "D?", 3]],
    ],
)
def test_blank_rows_between_groups_do_not(cells):
    assert len(rows(workbook(cells))) == sum(map(bool, cells))


def test_tables_of_words_are_told_apart_by_bold_headers_or_draw_a_warning(caplog):
    book = workbook([*WORDS, [], ["City", "Land"], ["Oslo", "Norway"]])
    assert len(read(book)) == 1
    assert "row 5: read as more of the table above" in caplog.text
    for cell in ("A1", "B1", "A5", "B5"):
        book["Data"][cell].font = Font(bold=True)
    assert len(read(book)) == 2


@pytest.mark.parametrize(
    "cells",
    [
        [["Town"], ["Oslo"], ["Bern"], [], ["Name"], ["Ada"]],
        [*TOWNS, [], ["Name"], ["Ada"], ["Bo"]],
        [*TOWNS, [], ["fruit", 2020], ["fig", 3]],
        [*YEARS, [], ["fruit", 2010, 2023], ["fig", 3, 4]],
    ],
)
def test_a_row_that_may_be_a_header_draws_a_warning(cells, caplog):
    assert len(read(workbook(cells))) == 1
    assert "row 5: read as more of the table above" in caplog.text


def test_a_title_that_may_be_a_table_draws_a_warning(caplog):
    read(workbook([["metric", "value"], ["sales", 5], ["owner", "Ada"], [], *YEARS]))
    assert "above row 5 was read as the title" in caplog.text


def test_a_tall_title_does_not_become_the_header():
    (table,) = read(workbook([["Census"], [], ["By town"], [], ["In thousands"], [], ["Draft"], [], *TOWNS]))
    assert table.rows == TOWNS
    assert table.title == "Census\nBy town\nIn thousands\nDraft"


def test_titles_go_with_the_table_below_and_notes_with_the_one_above():
    cells = [["Towns"], [], *TOWNS, [], ["Source: a census"], [], ["Years"], [], *YEARS]
    first, second = read(workbook(cells))
    assert (first.title, first.rows[-1][0]) == ("Towns", "Source: a census")
    assert (second.title, len(second.rows)) == ("Years", 3)


def test_settings_above_a_table_are_its_title():
    (table,) = read(workbook([["Region:", "North"], ["Year:", 2031], [], *YEARS]))
    assert table.title == "Region: North\nYear: 2031"


@pytest.mark.parametrize("cell_range", ["B3:C5", "$b$3:$c$5", "C5:B3", "3:5", "Data!B3:C5", "'data'!B3:XFD5"])
def test_a_range_gives_its_cells(cell_range):
    book = workbook([["Title"], [], *([None, *row] for row in TOWNS), ["Note"]])
    assert rows(book, cell_range=cell_range) == TOWNS


def test_a_range_is_one_table_with_no_title():
    (table,) = read(workbook([["Title"], *TOWNS, [], *TOWNS]), cell_range="A:B")
    assert table.rows == [["Title", ""], *TOWNS, *TOWNS]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "Dta"}, "no sheet named 'Dta'.*'Data', 'More'"),
        ({"cell_range": "A1:B2"}, "several sheets.*'Data', 'More'"),
        ({"sheet": "More", "cell_range": "Data!A1:B2"}, "not on the sheet 'More'"),
        ({"cell_range": "Data!F1:G2"}, "sheet 'Data': the range .* is empty"),
        *(({"cell_range": text}, "not a range") for text in ("", "B", "A0:B2", "A1:B", "A1-B2", "A1:B2:C3", "A:ZZZ")),
    ],
)
def test_a_wrong_sheet_or_range_is_refused(options, message):
    with pytest.raises(TableError, match=message):
        read(workbook(TOWNS, More=TOWNS), **options)
