"""A query on a CSV file gives the true value, or is refused with the column's name or the field that mends it."""

import json

import pytest

import table_evals
from support import write_set
from support.databases import run_replies
from table_evals.errors import InputError

MONTHS = "month,n\n" + "".join(f"{month:02},{10 * month}\n" for month in range(1, 13))
BANK = "2031-01-04,Coffee,-3.50\n2031-01-05,Salary,2000.00\n2031-01-06,Rent,-900.00\n2031-01-09,Books,-21.00\n"
ROWS = "Oslo,12,3\nBern,30,4\nLund,5,9\nGraz,7,1\n"
TOTALLED = f"city,sales,staff\n{ROWS}Total,54,17\n"


def column(*cells):
    return "name,v\n" + "".join(f'row {chr(97 + place)},"{cell}"\n' for place, cell in enumerate(cells))


def gold(folder, table, sql, **fields):
    write_set(folder, [{"question": "Which?", "sql": sql, **fields}], {"t.csv": table})
    return json.loads(table_evals.load_dataset("question_set", folder)["reference"][0])


SCORES = column(9, 10, "DNF", 70, 55)
UNSORTED_TIMES = [
    ("1/5/23", "12/1/22"),
    ("1/5/2023 9:05 AM", "12/1/2022 10:00 PM"),
    ("5-Jan-23", "12-Feb-23"),
    ("Jan 2023", "Feb 2023"),
    ("9:05", "10:30"),
]


@pytest.mark.parametrize(
    ("table", "sql", "expected"),
    [
        (MONTHS, "SELECT sum(n) FROM t WHERE month BETWEEN '01' AND '03'", 60),
        (MONTHS, "SELECT sum(n) FROM t WHERE CAST(month AS INTEGER) <= 3", 60),
        (f"Sales by city\nExported on 4 May 2031\n\ncity,sales,staff\n{ROWS}", "SELECT count(*) FROM t", 4),
        (SCORES, "SELECT count(*) FROM t WHERE v > '50'", 2),
        (SCORES, "SELECT avg(DISTINCT v) FROM t", 36),
        (SCORES, "SELECT max(b) FROM (SELECT a AS b FROM (SELECT v AS a FROM t))", 70),
        (column("- 0.5", "2"), "SELECT sum(v) FROM t", 1.5),
        (column("2031/01/04", "2031/05/06"), "SELECT count(*) FROM t WHERE v > '2031/03/01'", 1),
        (column("2031-01-04", "soon", "2032-05-06"), "SELECT count(*) FROM t WHERE strftime('%Y', v) = '2031'", 1),
        (TOTALLED, "SELECT sum(sales) FROM t WHERE city <> 'Total'", 54),
        (TOTALLED, "SELECT sales FROM t WHERE city = 'Bern'", 30),
        (column("+ £1,100.00", "- £100.00"), "SELECT sum(v) FROM t", 1000),
        (column("1.200 €", "15,50 €"), "SELECT sum(v) FROM t", 1215.5),
        ('tags,v\n"1,2",1.250\n"3,4",2.375\n', "SELECT count(*) FROM t WHERE tags IS NOT NULL", 2),
        (column(*range(1, 13), "absent"), "SELECT max(v) FROM t", 12),
        (column(*range(1, 13), "absent"), "SELECT count(*) FROM t WHERE v > 10", 2),
        (column(*range(1, 13), "absent"), "SELECT name FROM t ORDER BY v DESC LIMIT 1", "row l"),
        (column(*range(1, 13), "absent"), "SELECT count(*) FROM t WHERE v = 'absent'", 1),
        ('"Giant\nSlalom",n\n4,1\n', 'SELECT "Giant Slalom" FROM t', 4),
    ],
)
def test_the_true_value(tmp_path, table, sql, expected):
    assert gold(tmp_path, table, sql) == [[expected]]


@pytest.mark.parametrize(
    ("table", "sql"),
    [
        (MONTHS.replace("month", "v"), "SELECT sum(n) FROM t WHERE v BETWEEN 1 AND 3"),
        (MONTHS.replace("month", "v"), "SELECT sum(n) FROM t WHERE v = 1"),
        (column("(5)", "20"), "SELECT sum(v) FROM t"),
        (column("5", "120", "08"), "SELECT max(v) FROM t"),
        (column("5", "120", "08"), "SELECT name, v AS w FROM t ORDER BY 2 DESC LIMIT 1"),
        (column("$5", "€20", "$7"), "SELECT sum(v) FROM t WHERE v LIKE '$%'"),
        ('tags,v\n"1,2",1.250\n"3,4",2.375\n', "SELECT sum(v) FROM t"),
        (column("3.1", "3.10", "2.5"), "SELECT count(DISTINCT v) FROM t"),
        (column("4/9/2031", "25/1/2032"), "SELECT max(v) FROM t"),
        (column("2031/01/04", "2031/05/06"), "SELECT count(*) FROM t WHERE v > '2031-03-01'"),
        (column("47852", "47900"), "SELECT count(*) FROM t WHERE v LIKE '2031-01%'"),
        (column("4/9/2031", "25/1/2032"), "SELECT count(*) FROM t WHERE strftime('%Y', v) = '2031'"),
        (SCORES, "SELECT * FROM t ORDER BY 2 DESC LIMIT 1"),
        (SCORES, "SELECT v FROM t UNION ALL SELECT v FROM t ORDER BY v DESC LIMIT 1"),
        (column("5", "120", "08"), "SELECT * FROM t ORDER BY 2 DESC LIMIT 1"),
        (column("5", "120", "08"), "SELECT count(*) FROM t WHERE v > '10'"),
        (column("$5", "€20"), "SELECT sum(DISTINCT trim(v)) FROM t"),
        *((column(*days), "SELECT max(v) FROM t") for days in UNSORTED_TIMES),
        (column(9, 10, "pending", "absent", "pending", "withdrawn"), "SELECT count(*) FROM t WHERE v > 5"),
        (column(9, "N/A", 4), "SELECT count(*) FROM t WHERE v = 'N/A'"),
        (column("12%", "9%"), "SELECT count(*) FROM t WHERE v = '12%'"),
        *((column("TRUE", "FALSE"), f"SELECT count(*) FROM t WHERE {test}") for test in ("v", "v = TRUE", "v = 1")),
        (column("late", ""), "SELECT count(*) FROM t WHERE v = '' AND name IS NOT NULL"),
        (column("5 kg", "120 kg"), "SELECT max(v) FROM t"),
    ],
)
def test_a_refusal_names_the_column(tmp_path, table, sql):
    with pytest.raises(InputError, match=r"line 1: `sql` would give a wrong gold, as .*\bv\b"):
        gold(tmp_path, table, sql)


@pytest.mark.parametrize(
    ("table", "fields"),
    [
        (BANK, {"header": 0}),
        ("1,Ann,20\n2,Bob,31\n3,Cy,45\n4,Di,19\n", {"header": 0}),
        ("Ann,2000\nBob,3100\nCy,1450\nDi,2600\n", {"header": 0}),
        (BANK.replace("-3.50", "1800"), {"header": 0}),
        (f"city,sales,staff\n,EUR,people\n{ROWS}", {"header": 2}),
        (f"city,sales,staff\n(1),(2),(3)\n{ROWS}", {"header": 2}),
    ],
)
def test_a_header_in_doubt_is_settled_by_the_field_that_the_message_names(tmp_path, table, fields):
    count = "SELECT count(*) FROM t"
    with pytest.raises(InputError, match=f"`{next(iter(fields))}`"):
        gold(tmp_path, table, count)
    assert gold(tmp_path, table, count, **fields) == [[4]]


def test_a_row_of_totals_is_counted_only_on_purpose(tmp_path):
    for sql in ("SELECT 'Total sales', sum(sales) FROM t", "SELECT sum(sales) FROM t WHERE city <> 'total'"):
        with pytest.raises(InputError, match="it counts the row 'Total', which adds up others"):
            gold(tmp_path, TOTALLED, sql)
    with pytest.raises(InputError, match="which adds up others"):
        gold(tmp_path, TOTALLED.replace("Total", ""), "SELECT sum(sales) FROM t")
    assert gold(tmp_path, TOTALLED, "SELECT staff FROM t WHERE city = 'Total'") == [[17]]
    with pytest.raises(InputError, match="which adds up others"):
        gold(tmp_path, TOTALLED, "SELECT sum(sales) FROM t", header=1)
    assert gold(tmp_path, column(4, 5) + "Total,7\n", "SELECT sum(v) FROM t", header=1) == [[16]]


@pytest.mark.parametrize("table", [f"city,sales,staff\n{ROWS}\n", SCORES])
def test_a_note_under_the_records_is_not_counted_in_silence(tmp_path, table):
    with pytest.raises(InputError, match="'Source: our own books' looks like a heading or note"):
        gold(tmp_path, f"{table}Source: our own books\n", "SELECT count(*) FROM t")


def test_words_are_skipped_though_another_table_has_a_text_column_of_that_name(tmp_path):
    asked = {"tables": ["t.csv", "u.csv"], "question": "Which?", "sql": "SELECT max(v) FROM t"}
    write_set(tmp_path, [asked], {"t.csv": SCORES, "u.csv": column("red", "blue")})
    assert list(table_evals.load_dataset("question_set", tmp_path)["reference"]) == ["[[70]]"]


def test_an_unknown_name_is_an_error_and_the_prompt_says_what_a_blank_is(tmp_path):
    asked = [{"id": f"q{n}", "question": "Which?", "answer": 1} for n in range(2)]
    folder = write_set(tmp_path / "set", asked, {"t.csv": "city,note\nOslo,\nBern,late\n"})
    items, prompts, _ = run_replies(folder, ['SELECT "citty" FROM t', 'SELECT count(*) FROM t WHERE city = "Oslo"'])
    assert list(items["program"]) == ["error", "ok"]
    assert list(items["exact_match"]) == [0, 1]
    assert "NULL" in prompts[0]


@pytest.mark.parametrize(
    ("perturb", "changed"),
    [
        ("empty_rows", {"question": "How many cities?", "sql": "SELECT count(*) FROM t"}),
        ("shuffle_rows", {"question": "Which city is in the first row?", "answer": "Oslo"}),
        ("shuffle_rows", {"question": "Which city opens it?", "sql": "SELECT city FROM t LIMIT 1"}),
    ],
)
def test_a_question_whose_truth_a_perturbation_changes_is_left_out(tmp_path, caplog, perturb, changed):
    kept = {"question": "What are the sales of Bern?", "answer": 30}
    folder = write_set(tmp_path / "set", [changed, kept], {"t.csv": f"city,sales,staff\n{ROWS}"})
    asked = []

    def model(turn):
        asked.append(turn.text)
        return "30"

    figures = table_evals.evaluate(model, "table_evals_custom", data=folder, perturb=perturb)
    assert asked == [kept["question"]]
    assert figures["table_evals_custom"]["exact_match"] == 1
    assert "1 of 2" in caplog.text
