"""The language of number formats, against stated texts and against LibreOffice."""

import datetime as dt
from random import Random

import pytest

from support import office
from table_evals.tables.read.workbooks.codes import UnsupportedFormat
from table_evals.tables.read.workbooks.dates import Epoch
from table_evals.tables.read.workbooks.number_formats import NumberFormat

APRIL_9 = 47947  # of 2031, a Wednesday


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (1234567, "#,##0,.0", "1,234.6"),
        (12345678, "00000-0000", "01234-5678"),
        (1.005, "0.00", "1.01"),
        (-0.001, "0.0", "0.0"),
        (0.5, "#.##", ".5"),
        (7, "0.##", "7"),
        (-1234.5, 44, "$(1,234.50)"),
        (0, 43, "-"),
        (1234.5, "#,##0.00 [$€-407]", "1,234.50 €"),
        (0.125, "[$€-407] 0.0%", "€ 12.5%"),
        (5, "[$€-x-euro2] 0", "€ 5"),
        (12345, "##0.0E+0", "12.3E+3"),
        (999.96, "0.0E+00", "1.0E+03"),
        (3.25, "# ?/?", "3 1/4"),
        (0.99, "# ?/8", "1"),
        (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
        (-5, '[>=1000]0.0,"K";0', "-5"),
        (-5, '[>=1000000]0,,"M";[>=1000]0,"K";0', "-5"),
        (-2500, '[<=-1000]-0.0,"K";0', "-2.5K"),
        (-2500, '[<=-1000]0.0,"K";0', "-2.5K"),
        (-5, "0;[Red]0", "5"),
        (-5, 'General" kg"', "-5 kg"),
        (7, "@", "7"),
        (1e20, "General", "1E+20"),
        (float("nan"), "0", "#NUM!"),
        (27.25 / 24, "[h]:mm", "27:15"),
        (-1.25, "[h]:mm", "-30:00"),
        (61.5 / 86400, "[s].00", "61.50"),
        (APRIL_9 + 0.55, "h:mm", "13:12"),
        (APRIL_9 + 0.55, 18, "1:12 PM"),
        (0.375 - 0.005 / 86400, "h:mm", "9:00"),
        (APRIL_9 + 0.55, "d/m/yy", "2031-04-09"),
        (APRIL_9 + 0.55, "m/d/yy h:mm AM/PM", "2031-04-09 13:12"),
        (APRIL_9, "yyyy-mm-dd h:mm:ss", "2031-04-09"),
        (APRIL_9 + 1.25 / 86400, "dd.mm.yyyy hh:mm:ss.00", "2031-04-09 00:00:01.25"),
        (APRIL_9, "mmm-yy", "2031-04"),
        (APRIL_9, "d-mmm", "9-Apr"),
        (APRIL_9, "dddd", "Wednesday"),
        (APRIL_9, '"FY"yy', "FY31"),
        (APRIL_9, '"Due "d mmmm yyyy" (est.)"', "Due 2031-04-09 (est.)"),
        (APRIL_9, r"[$-F800]dddd\,\ mmmm\ dd\,\ yyyy", "2031-04-09"),
        (APRIL_9, '[$-411]ggge"年"m"月"d"日"', "2031-04-09"),
        (APRIL_9, 'm"月"d"日"', "4月9日"),
        (APRIL_9, 31, "2031-04-09"),
        (0.55, 32, "13:12"),
        (0.55, 34, "13:12:00"),
        (0.125, 68, "12.50%"),
        (1, 14, "1900-01-01"),
        (60, 14, "1900-02-29"),
        (61, 14, "1900-03-01"),
    ],
)
def test_a_number_is_shown_in_its_format(value, code, shown):
    assert NumberFormat(code).number(value) == shown


def test_dates_can_count_from_1904():
    assert NumberFormat(14, Epoch.EXCEL_1904).number(APRIL_9 - 1462) == "2031-04-09"


@pytest.mark.parametrize(
    ("code", "shown"),
    [("0.0%", " a"), ('"Mr "@', "Mr  a"), ("0;0;0;@@", "a a"), (";;;", ""), (44, " a"), ("[oops]0", " a")],
)
def test_text_is_changed_only_by_a_section_for_text(code, shown):
    assert NumberFormat(code).text(" a") == shown


@pytest.mark.parametrize(
    ("value", "code", "reason"),
    [
        (1, '0"kg', "not closed"),
        (1, "[oops]0", "no known meaning"),
        (1, "0;0;0;0;0", "four sections"),
        (1, "0 days", "mixes"),
        (1, "0/0/0", "fraction"),
        (1, "[DBNum1]0", "numerals"),
        (1, "[$-2000401]0", "numerals"),
        (1, "[$-411]ggge", "calendar"),
        (1, 163, "does not define"),
        (1, "0" * 1001, "limit of 1,000"),
        (3e6, 14, "years 1 to 9999"),
        (1e300, "h:mm", "too large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_format_that_is_not_understood_says_why(value, code, reason):
    with pytest.raises(UnsupportedFormat, match=reason):
        NumberFormat(code).number(value)


def test_no_code_raises_another_error():
    random = Random(0)
    pieces = [*'0#?.,%/@;"\\_* -18ymdhsgeb', "E+", "[h]", "[<0]", "[$-409]", "[", "AM/PM", "General", "ſ", "²"]
    for _ in range(10_000):
        number_format = NumberFormat("".join(random.choices(pieces, k=random.randint(1, 7))))
        try:
            assert isinstance(number_format.number(random.choice((0, -1.5, 47947.55, 1e308, 5e-324))), str)
            assert isinstance(number_format.text("a"), str)
        except UnsupportedFormat:
            continue


@pytest.fixture
def libreoffice(tmp_path):
    def show(pairs):
        path = tmp_path / "pairs.xlsx"
        path.write_bytes(office.pairs_workbook(pairs))
        cells = office.shown_sheets(office.convert([path], "fods", tmp_path)[0])["Data"].cells
        return [cells[row, 0].text if (row, 0) in cells else "" for row in range(len(pairs))]

    return show


@pytest.mark.slow
def test_seeded_numbers_read_as_in_libreoffice(libreoffice):
    pairs = office.seeded_pairs(seed=0, count=5000)
    differences = []
    for (value, code), theirs in zip(pairs, libreoffice(pairs), strict=True):
        ours = NumberFormat(code).number(value).replace(" ", "")
        theirs = theirs.replace(" ", "")
        if value < 0 and any(sign in code for sign in ("[<", "[>", "[=")):
            # Under a condition, LibreOffice gives the sign by the section's place and not by its meaning.
            ours = ours.lstrip("-")
            theirs = theirs.lstrip("-")
        # It also rounds a tie by its binary digits, where a spreadsheet's 15 decimal ones round it up.
        if ours != theirs and not (value == 1.005 and ",%" in code):
            differences.append((value, code, ours, theirs))
    assert not differences


@pytest.mark.slow
def test_seeded_times_and_dates_read_as_in_libreoffice(libreoffice):
    random = Random(0)
    as_shown = ("h:mm", "hh:mm:ss", "h:mm AM/PM", "[h]:mm", "[h]:mm:ss", "[mm]:ss", "mm:ss", "mm:ss.0", "h a/p")
    as_shown += ("d-mmm", "mmmm", "mmmmm", "ddd", "dddd h:mm", "yyyy", "dd/mm", 'h"h "mm"m"', 18, 19, 20, 21, 45, 46)
    in_iso = {
        "d/m/yyyy": ("%d/%m/%Y", "%Y-%m-%d"),
        "mmmm yyyy": ("%B %Y", "%Y-%m"),
        "mm/dd/yyyy h:mm:ss AM/PM": ("%m/%d/%Y %I:%M:%S %p", "%Y-%m-%d %H:%M:%S"),
    }
    values = [random.randint(61, 20_000) + random.randint(1, 86_399) / 86_400 for _ in range(60)]
    pairs = [(value, code) for code in (*as_shown, *in_iso) for value in values]
    for (value, code), theirs in zip(pairs, libreoffice(pairs), strict=True):
        if code in in_iso:
            theirs = dt.datetime.strptime(theirs, in_iso[code][0]).strftime(in_iso[code][1])
        assert NumberFormat(code).number(value) == theirs, (value, code)
