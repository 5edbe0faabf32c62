import csv
import io
import json
import re
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree, html
from markdown_it import MarkdownIt
from PIL import Image

from support import case_id, cases
from table_evals.dataset_builders import longtablebench_renderings
from table_evals.tables import lossless
from table_evals.tables.image import render_png
from table_evals.tables.read.csv.tables import read_plain
from table_evals.tables.table import Table, TableError


@pytest.mark.parametrize("case", cases("longtablebench/rendering.jsonl"), ids=case_id)
def test_paper_rendering(case):
    frame = longtablebench_renderings.read_frame(case["csv"], "t.csv")
    assert (
        longtablebench_renderings.render(frame, case["name"], case["format"].replace("markdown", "md")) == case["paper"]
    ), case["why"]


def test_paper_markdown_keeps_thousands_as_text():
    assert "| 1,000 |" in longtablebench_renderings.render(
        longtablebench_renderings.read_frame('n\n"1,000"\n"2,500"\n', "t"), "t", "md"
    )


def test_paper_xml_names_the_column_that_cannot_be_a_tag():
    with pytest.raises(TableError, match=r"Table t, column 'a,b'.*make a tag"):
        longtablebench_renderings.render(longtablebench_renderings.read_frame('"a,b"\n1\n', "t"), "t", "xml")


def test_a_row_longer_than_the_header_is_refused():
    with pytest.raises(TableError, match="row 3: 3 cells"):
        read_plain("a,b\n1,2\n1,2,3\n", "t", "t.csv")


AWKWARD = ["|", '"', "'", "\n", "\r", "\t", "&", "<", ">", "\\", ",", " ", "007", "NA", "a", "A", "a.1", "é", "表"]
AWKWARD += ["&amp;", "\\n", "%", "_", "{", "}", "~", "^", "--", ";"]
CELLS = st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)
GRIDS = st.integers(1, 4).flatmap(lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n), min_size=1, max_size=4))


def from_json(body):
    document = json.loads(body)
    return [document["columns"], *(list(row.values()) for row in document["data"])]


def from_sql(body):
    database = sqlite3.connect(":memory:")
    database.executescript(body)
    cursor = database.execute("SELECT * FROM t")
    header = [row[1] for row in database.execute("PRAGMA table_info(t)")]
    if body.startswith("-- columns: "):
        header = json.loads(body.split("\n")[0].removeprefix("-- columns: "))
    return [header, *map(list, cursor)]


def from_latex(body):
    words = {"textbackslash": "\\", "textasciitilde": "~", "textasciicircum": "^", "newline": "\n", "char13": "\r"}
    lines = [line.removesuffix(" \\\\") for line in body.split("\n")[4:-2:2]]
    return [
        [re.sub(r"\\([a-z13]+)\{\}|\\(.)", lambda m: words.get(m[1], m[2]), cell) for cell in line.split(" & ")]
        for line in lines
    ]


def from_markdown(body):
    rows = []
    for token in MarkdownIt("zero").enable("table").parse(body):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(re.sub(r"\\(.)", lambda m: {"n": "\n", "r": "\r"}.get(m[1], m[1]), token.content))
    return rows


PARSERS = {
    "csv": lambda body: list(csv.reader(io.StringIO(body, newline=""))),
    "json": from_json,
    "sql": from_sql,
    "latex": from_latex,
    "md": from_markdown,
    "html": lambda body: [[cell.text_content() for cell in row] for row in html.fromstring(body).iter("tr")],
    "xml": lambda body: [[cell.text or "" for cell in row] for row in etree.fromstring(body)],
}


@pytest.mark.slow
@pytest.mark.parametrize("table_format", lossless.FORMATS)
@given(grid=GRIDS)
def test_any_table_survives_a_lossless_rendering(table_format, grid):
    if table_format == "md":  # a Markdown parser trims each cell
        grid = [[cell.strip(" \t") for cell in row] for row in grid]
    assert PARSERS[table_format](lossless.BODIES[table_format](Table("t", grid))) == grid


def test_markdown_keeps_outer_spaces():
    assert lossless.render(Table("t", [["a"], ["  x "]]), "md") == "t:\n| a |\n| --- |\n|   x  |\n\n"


def test_an_image_grows_with_its_text_and_refuses_what_it_cannot_draw():
    def size(cell):
        return Image.open(io.BytesIO(render_png([Table("t", [["a", "b"], ["x", cell]])]))).size

    assert size("a much longer cell")[0] > size("y")[0]
    assert size("y\nz")[1] > size("y")[1]
    with pytest.raises(TableError, match="no font"):
        size("\U000f0001")
