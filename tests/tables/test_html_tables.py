"""Tables in HTML. `test_html_in_chromium.py` compares the same reader with a browser."""

import pytest

from support.server import Raw
from support.table_files import read_all, read_one, short
from table_evals.tables.table import TableError


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("250<sup>1</sup>", "250¹"),
        ("5×10<sup>6</sup>", "5×10⁶"),
        ("H<sub>2</sub>O", "H₂O"),
        ("250<sup><a href=#n>[<b>1</b>]</a></sup>", "250[1]"),
        ("250<span style='vertical-align: super'>1</span>", "250¹"),
        ("<math><msup><mn>10</mn> <mn>6</mn></msup><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "10⁶ 1/2"),
        ('<span style="display:none">0004</span>42', "42"),
        ("4<span style='visibility: hidden'>0</span>2", "4 2"),
        ("4<div>7</div>", "4\n7"),
        ("<p>4<p>7", "4\n7"),
        ("4<br><br>7", "4\n7"),
        ("<span style='display: flex'><b>4</b><b>7</b></span>", "4\n7"),
        ("0<table><tr><td>1<td>2<tr><td>3<td>4</table>5", "0\n1\t2\n3\t4\n5"),
        (" a \n\t<b> b</b>&nbsp;c&shy;d &amp &euro; &#150; ", "a b\xa0cd & € –"),
        ("<pre>a  b\nc</pre>", "a  b\nc"),
        ("<script>1</script><style>b{}</style><template>2</template><!-- 3 --><noscript>4</noscript>5", "5"),
        ("<details><summary>a</summary>b</details>", "a"),
        ("<ruby>東<rp>(<rt>ひがし<rp>)</ruby>", "東(ひがし)"),
        ("<input value=12><input type=hidden value=3><input type=checkbox checked>", "12 ☑"),
        ("<select><option>a<option selected>b</select>", "b"),
        ("<img src=tick.png alt=yes>", "yes"),
        ("<img src=flag.png alt=Norway> Oslo", "Oslo"),
    ],
    ids=short,
)
def test_a_cell_has_the_text_that_a_person_sees(tmp_path, markup, text):
    assert read_one(tmp_path, "t.html", f"<table><tr><td>{markup}</td></tr></table>").rows == [[text]]


def test_what_is_hidden_is_left_out_and_counted(tmp_path, caplog):
    page = """<style>td:nth-child(2), th + th.key {display: none} @media print {td {display: none}}</style>
    <div hidden><table><td>old</table></div>
    <table><tr><th>a<th class=key>key<th>b<tr hidden><td>x<td>y<td>z<tr><td>1<td>2<td><i hidden>0</i>3</table>"""
    table = read_one(tmp_path, "t.html", page)
    assert (table.name, table.rows) == ("t", [["a", "b"], ["1", "3"]])
    assert "left out 1 hidden table, 1 hidden row, 1 hidden column, 1 hidden text fragment." in caplog.text


@pytest.mark.parametrize(
    ("sheet", "row"),
    [
        (".x {display: none} @media (min-width: 768px) {.x {display: table-cell}}", ["1", "2"]),
        ("@media only screen and (min-width:40em) and (max-width:1400px) {.x {display: none}}", ["1"]),
        ("@media(min-width:720px){.x{display:none}}", ["1"]),
        ("@media screen {.x {display: none}}", ["1"]),
        ("@media (max-width: 600px) {.x {display: none}}", ["1", "2"]),
        ("@media print and (min-width: 600px) {.x {display: none}}", ["1", "2"]),
        ("@layer a {td:has(b) {display: none}}", ["1"]),
        ("<!-- .x {mso-number-format: '0'; display: none} -->", ["1"]),
    ],
    ids=short,
)
def test_style_sheets_apply_as_on_a_desktop(tmp_path, caplog, sheet, row):
    assert read_one(tmp_path, "t.html", f"<style>{sheet}</style><table><td>1<td class=x><b>2</table>").rows == [row]
    assert "as if it were shown" not in caplog.text


def test_a_style_sheet_in_another_file_is_never_loaded(tmp_path, serve, monkeypatch):
    server = serve(lambda request: Raw(200, "td {display: none}"))
    (tmp_path / "a.css").write_text("td {display: none}", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for address in (f"{server.url}/a.css", "a.css", tmp_path / "a.css"):
        page = f"<link rel=stylesheet href='{address}'><style>@import '{address}';</style><table><td>1</table>"
        assert read_one(tmp_path, "t.html", page).rows == [["1"]]
    assert server.requests == []


def test_a_collapsed_row_or_column_shortens_the_spans_across_it(tmp_path, caplog):
    page = """<table><col><col style="visibility: collapse"><tr><td colspan=3>a
    <tr style="visibility: collapse"><td>x<td>y<td>z<tr><td>1<td>2<td>3</table>"""
    table = read_one(tmp_path, "t.html", page)
    assert (table.rows, table.spans) == ([["a", ""], ["1", "3"]], {(0, 0): (1, 2)})
    assert "1 hidden row, 1 hidden column" in caplog.text


def test_groups_of_rows_spans_and_the_caption(tmp_path, caplog):
    page = """<table><tfoot><tr><td colspan=99999999>sum</tfoot><caption>In t<sup>a</sup></caption>
    <tbody><tr><th rowspan=0>x<td>1<tr><td rowspan=9>2</tbody><thead><tr><td><th>n</thead></table>"""
    table = read_one(tmp_path, "t.html", page)
    assert table.rows == [["", "n"], ["x", "1"], ["", "2"], ["sum", ""]]
    assert table.spans == {(1, 0): (2, 1), (3, 0): (1, 2)}
    assert (table.title, table.header_rows) == ("In tᵃ", 1)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("page", "warning"),
    [
        ("<link rel=stylesheet href=a.css><table><td>1</table>", "1 style sheet in other files"),
        ("<style>@import 'a.css';</style><table><td>1</table>", "1 style sheet in other files"),
        ("<style>@supports (top: 0) {b {top: 0} td {display: none}}</style><table><td>1</table>", "1 nested or"),
        ("<style>@media (width > 9px) {td {display: none}}</style><table><td>1</table>", "1 nested or"),
        ("<style>table {top: 0; td {display: none}}</style><table><td>1</table>", "1 nested or"),
        ("<style>td {@media (min-width: 9px) {display: none}}</style><table><td>1</table>", "1 nested or"),
        ("<table><td>1<img src=a.png></table>", "left out 1 picture"),
        ("<table><td>1<!-- <td>2</table>", "ends inside a table"),
    ],
    ids=short,
)
def test_what_is_not_followed_draws_a_warning(tmp_path, caplog, page, warning):
    assert read_one(tmp_path, "t.html", page).rows == [["1"]]
    assert warning in caplog.text


def test_tags_that_are_left_open_are_not_deep_nesting(tmp_path):
    page = "<p><font size=2>x" * 999 + "<ul>" + "<li><a name=x>y" * 999 + "</ul><table>" + "<tr><td><div><b>1" * 999
    assert read_one(tmp_path, "t.html", page + "</table>").rows == [["1"]] * 999


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<table hidden><td>1</table>", "shows no table: it has only 1 hidden table"),
        ("<div>" * 10**6, "line 1: past the limit on nesting"),
        ("<table><tr>" + "<td>" * 5_000_001, "5,000,000 cells"),
        ("<table><td>" * 10**5, "limit on nesting"),
        ("<span><div></span>" * 10**5, "limit on nesting"),
        ("".join(f"<p><b id={n}>x" for n in range(10**5)), "limit on nesting"),
        ("<p>" + "".join(f"<b id={n}>" for n in range(300)) + "<p>x" * 9999, "tags such as <b> that are left open"),
        ("<svg>" + "<td>" * 9999, "limit on nesting"),
        ("<body a>" * 9999, "limit of 400 <body> tags"),
        ("<a " + " ".join(f"a{n}" for n in range(10**5)) + ">", "limit of 500 attributes"),
        ("<table><tr>" + "<td colspan=1000 rowspan=0>" * 999 + "<tr>" * 999, "table 1: .* 5,000,000 cells"),
        ("<style>" + "b {top: 0}" * 10**6 + "</style>", "limit of 8 MiB"),
    ],
    ids=short,
)
def test_a_page_that_cannot_be_read_says_why(tmp_path, page, message):
    with pytest.raises(TableError, match=message):
        read_all(tmp_path, "t.html", page)


def test_struck_out_text_is_counted_and_kept_apart(tmp_path, caplog):
    table = read_one(
        tmp_path, "t.html", "<table><tr><th>n<tr><td><del>5</del><ins>4</ins><tr><td><s>$10</s> $8</table>"
    )
    assert [row[0] for row in table.rows] == ["n", "5 4", "$10 $8"]
    assert "read 2 struck-out text fragments as ordinary text" in caplog.text
