"""LibreOffice as the judge of what a workbook shows, and the means to write small workbooks."""

import io
import shutil
import subprocess
import zipfile
from dataclasses import dataclass, field
from random import Random
from xml.sax.saxutils import escape, quoteattr

import pytest
from lxml import etree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def convert(paths, suffix, folder):
    """Have LibreOffice save the files in another format, or skip the test. One that it cannot open is left out."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice (soffice) is not installed")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    words = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", folder, *paths]
    # Separators follow the language of the machine, so that is fixed.
    subprocess.run(["env", "LC_ALL=C.UTF-8", *words], check=True, capture_output=True, timeout=600)
    return [folder / f"{path.stem}.{suffix}" for path in paths]


@dataclass(frozen=True)
class ShownCell:
    text: str
    kind: str | None  # such as "float", "date" or "string"
    value: str | None  # a number, or a date or duration in ISO form
    is_formula: bool


@dataclass
class ShownSheet:
    hidden: bool
    cells: dict = field(default_factory=dict)  # (row, column): ShownCell, for those that are not blank or covered
    spans: dict = field(default_factory=dict)
    hidden_rows: set = field(default_factory=set)
    hidden_columns: set = field(default_factory=set)


def _paragraph(element):
    text = element.text or ""
    for child in element:
        if child.tag == f"{_TEXT}s":
            text += " " * int(child.get(f"{_TEXT}c", 1))
        text += {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(child.tag, "")
        text += _paragraph(child) + (child.tail or "")
    return text


def _repeats(elements, attribute):
    start = 0
    for element in elements:
        count = int(element.get(f"{_TABLE}{attribute}", 1))
        yield element, range(start, start + count)
        start += count


def _read_row(sheet, row, numbers):
    for cell, columns in _repeats(row, "number-columns-repeated"):
        size = tuple(int(cell.get(f"{_TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
        if size != (1, 1):
            sheet.spans[numbers[0], columns[0]] = size
        text = "\n".join(map(_paragraph, cell.findall(f"{_TEXT}p")))
        if text.strip() and cell.tag == f"{_TABLE}table-cell":
            values = [cell.get(f"{_OFFICE}{name}") for name in ("value", "date-value", "time-value")]
            kind = cell.get(f"{_OFFICE}value-type")
            shown = ShownCell(text, kind, next(filter(None, values), None), f"{_TABLE}formula" in cell.attrib)
            sheet.cells |= {(r, c): shown for r in numbers for c in columns}


def shown_sheets(path):
    """Return what each sheet shows, by name, from a `.fods` file that LibreOffice wrote."""
    root = etree.parse(path, etree.XMLParser(huge_tree=True)).getroot()
    properties = root.iter(f"{_STYLE}table-properties")
    unseen = {p.getparent().get(f"{_STYLE}name") for p in properties if p.get(f"{_TABLE}display") == "false"}
    sheets = {}
    for table in root.findall(f"{_OFFICE}body/{_OFFICE}spreadsheet/{_TABLE}table"):
        if table.find(f"{_TABLE}table-source") is not None:  # a stored copy of another workbook's sheet
            continue
        etree.strip_elements(table, "{*}frame", "{*}annotation", with_tail=False)
        sheet = ShownSheet(hidden=table.get(f"{_TABLE}style-name") in unseen)
        for column, numbers in _repeats(table.iter(f"{_TABLE}table-column"), "number-columns-repeated"):
            if column.get(f"{_TABLE}visibility"):
                sheet.hidden_columns.update(numbers)
        for row, numbers in _repeats(table.iter(f"{_TABLE}table-row"), "number-rows-repeated"):
            if row.get(f"{_TABLE}visibility"):
                sheet.hidden_rows.update(numbers)
            _read_row(sheet, row, numbers)
        sheets[table.get(f"{_TABLE}name")] = sheet
    return sheets


def zipped(parts):
    """Return a zip archive of these names and contents."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def relations(**targets):
    """Return a part that says where other parts are, by their kind."""
    links = [f'<Relationship Id="{k}" Type="{_RELATIONS}/{k}" Target="{to}"/>' for k, to in targets.items()]
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{"".join(links)}</Relationships>'


def xlsx_parts(rows, *, before="", after="", formats=(), strings="", settings=""):
    """Return the parts of a workbook with one sheet. Style n has the nth format: a code, or a built-in number."""
    codes = [
        f'<numFmt numFmtId="{164 + n}" formatCode={quoteattr(code)}/>'
        for n, code in enumerate(formats)
        if isinstance(code, str)
    ]
    numbers = [164 + n if isinstance(code, str) else code for n, code in enumerate(formats)]
    styles = "".join(f'<xf numFmtId="{number}" fontId="0" applyNumberFormat="1"/>' for number in [0, *numbers])
    return {
        "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
        '<Override PartName="/xl/workbook.xml" '
        'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"/></Types>',
        "_rels/.rels": relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relations(worksheet="sheet.xml", styles="styles.xml", sharedStrings="text.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">{settings}'
        '<sheets><sheet name="Data" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/styles.xml": f'<styleSheet xmlns="{_MAIN}"><numFmts>{"".join(codes)}</numFmts>'
        f"<fonts><font/></fonts><cellXfs>{styles}</cellXfs></styleSheet>",
        "xl/text.xml": f'<sst xmlns="{_MAIN}">{strings}</sst>',
        "xl/sheet.xml": f'<worksheet xmlns="{_MAIN}">{before}<sheetData>{rows}</sheetData>{after}</worksheet>',
    }


def pairs_workbook(pairs):
    """Return a workbook that has a row for each pair of value and format."""
    formats = list(dict.fromkeys(code for _, code in pairs))
    rows = []
    for value, code in pairs:
        content = f't="inlineStr"><is><t>{escape(value)}</t></is>' if isinstance(value, str) else f"><v>{value!r}</v>"
        rows.append(f'<row><c s="{formats.index(code) + 1}" {content}</c></row>')
    return zipped(xlsx_parts("".join(rows), formats=formats))


_WHOLES = ("0", "#", "000", "#,##0", "#,###", "0,000", "??0", "#,##0", "0")
_DECIMALS = ("", "", ".0", ".00", ".000", ".#", ".0#", ".##", ".0?", ".00##")
_PICTURES = (
    *("0.00E+00", "0.0E-0", "##0.0E+0", "0E+00", "00.00e+00", "0.0#E+000", "General"),
    *("# ?/?", "# ??/??", "# ???/???", "?/?", "0 ?/8", "# ??/16", "#/4", "0 0/0"),
    *("00000-0000", "(000) 000-0000", "000\\-00\\-0000", '0" x "00', "##-##"),
)
_BEFORE = ("", "", "", "$", '"£"', "[$€-407] ", "[$USD] ", "\\+", "(", "_(", '"No. "', '_-"$"* ', "[$-409]")
_AFTER = ("", "", "", "%", '"%"', "\\%", '" kg"', ")", "_)", "\\ [$€-1]", '"; ok"', '" days"', "\\h")
_COLOURS = ("", "", "", "[Red]", "[Blue]", "[Color10]")


def _section(random):
    picture = random.choice(_WHOLES) + random.choice(_DECIMALS) + random.choice(("", "", "", "", ",", ",,"))
    after = random.choice(_AFTER)
    if random.random() < 0.3:
        picture = random.choice(_PICTURES)
        after = after.removeprefix("%")
    before = random.choice(_BEFORE)
    # LibreOffice garbles a currency tag beside a percent sign, an exponent or a fraction, and an exponent before `_)`.
    has_exponent = "e+" in picture.lower() or "E-" in picture
    if has_exponent or "/" in picture or after == "%":
        before = "" if before.startswith("[$") else before
        after = "" if "[$" in after or (has_exponent and after == "_)") else after
    return random.choice(_COLOURS) + before + picture + after


def _number_format(random):
    sections = [_section(random) for _ in range(random.choice((1, 1, 1, 2, 2, 3)))]
    if len(sections) == 3:
        sections[2] = random.choice((sections[2], '"n/a"', '"-"??', ""))
    if len(sections) > 1 and random.random() < 0.3:
        sections[0] = random.choice(("[>=1000]", "[>100]", "[<1]", "[=1]", "[<=9999999]", "[<0]")) + sections[0]
        if len(sections) == 3 and random.random() < 0.7:
            sections[1] = random.choice(("[>=10]", "[<-5]", "[<0]", "[=0]")) + sections[1]
    return ";".join(sections)


def seeded_pairs(seed, count):
    """Return pairs of a number and a format, which is put together from the pieces that people use."""
    random = Random(seed)
    pairs = []
    for _ in range(count // 5):
        code = _number_format(random)
        for _ in range(5):
            value = round(random.uniform(-1, 2) * 10 ** random.randint(-2, 9), random.randint(0, 5))
            if random.random() < 0.25:
                value = random.choice((0, 1, -1, 0.5, 2.5, -0.004, 1.005, 999.9996, 0.96, 1000))
            pairs.append((value or 0, code))
    return pairs


def spoilt(data, random):
    """Return a workbook with a few bytes changed. In an archive they are changed before packing, past its checksums."""

    def changed(content):
        content = bytearray(content)
        digits = [index for index, byte in enumerate(content[:20_000]) if chr(byte) in "0123456789"]
        for _ in range(random.randint(1, 6) if content else 0):
            if content.startswith(b"<") and digits:
                content[random.choice(digits)] = random.choice(b"0199-.eA ")
            else:
                content[random.randrange(len(content))] = random.choice((0, 1, 255, random.randrange(256)))
        return bytes(content)

    if not data.startswith(b"PK"):
        return changed(data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile:
        return changed(data)
    return zipped({name: changed(part) if random.random() < 0.4 else part for name, part in parts.items()})
