"""How a table becomes typed columns with flat names, for programs."""

import sqlite3
from contextlib import closing

import pytest

from table_evals.databases.from_tables import Databases
from table_evals.tables.nesting import column_names, unmerged
from table_evals.tables.table import Table, TableError
from table_evals.tables.typed import typed


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1,200", "35", ""], "integer", [1200, 35, None]),
        (["1 200", "1,00,000", "−4"], "integer", [1200, 100000, -4]),
        (["1.5", "2", "n/a", "-"], "real", [1.5, 2, None, None]),
        (["1,5", "2,25", "1.200,5"], "real", [1.5, 2.25, 1200.5]),
        (["12%", "7.5 %"], "real", [12, 7.5]),
        (["$1,200.50", "-$3"], "real", [1200.5, -3]),
        (["1,200", "3,400", "12,34"], "text", ["1,200", "3,400", "12,34"]),
        (["1,200", "3,400", "5,000", "76,129", "7,56"], "mixed", [1200, 3400, 5000, 76129, "7,56"]),
        (["0", "1", "0", "1", "x", "y", "z"], "mixed", [0, 1, 0, 1, "x", "y", "z"]),
        (["1.200 €", "950 €", "12.000 €"], "integer", [1200, 950, 12000]),
        (["$1,200.46", "$(300.00)", "$-"], "real", [1200.46, -300, None]),
        (["(1,200)", "3,000", "(50)"], "integer", [-1200, 3000, -50]),
        (["0.31", "(0.05)"], "mixed", [0.31, "(0.05)"]),
        (["12.5e3", "1"], "real", [12500, 1]),
        (["3", "4", "see note"], "mixed", [3, 4, "see note"]),
        (["007", "12"], "text", ["007", "12"]),
        (["+4712345678", "12"], "text", ["+4712345678", "12"]),
        (["12345678901234567890", "1"], "text", ["12345678901234567890", "1"]),
        (["1E5", "12", "13"], "text", ["1E5", "12", "13"]),
        (["$5", "€5"], "text", ["$5", "€5"]),
        (["1,2,3", "4,5"], "text", ["1,2,3", "4,5"]),
        (["NA", "NO", ""], "text", ["NA", "NO", None]),
        (["2024-01-05", "2024-02-01"], "text", ["2024-01-05", "2024-02-01"]),
    ],
)
def test_a_column_is_numbers_only_where_nothing_is_lost(cells, kind, values):
    found = typed(cells)
    assert found.kind == kind
    assert found.cells == values


@pytest.mark.parametrize(
    ("table", "names", "first_row"),
    [
        (Table("t", [["a", "", "A"], ["1", "2", "3"]]), ["a", "column 2", "A.1"], ["1", "2", "3"]),
        (
            Table("t", [["", "Sales", "", "Costs", ""], ["", "Q1", "Q2", "Q1", "Q2"], ["Oslo", "1", "2", "3", "4"]]),
            ["column 1", "Sales / Q1", "Sales / Q2", "Costs / Q1", "Costs / Q2"],
            ["Oslo", "1", "2", "3", "4"],
        ),
        (
            Table(
                "t",
                [["Town", "Sales", ""], ["", "Q1", "Q2"], ["Oslo", "1", ""]],
                spans={(0, 0): (2, 1), (0, 1): (1, 2)},
            ),
            ["Town", "Sales / Q1", "Sales / Q2"],
            ["Oslo", "1", ""],
        ),
        (Table("t", [["id", "name"], ["", "Ada"], ["2", "Bo"]]), ["id", "name"], ["", "Ada"]),
        (Table("t", [["", "a", "n"], ["", "x", "5"], ["k", "y", "6"]]), ["column 1", "a", "n"], ["", "x", "5"]),
        (
            Table(
                "t", [["name", "home", ""], ["Ann", "Elm St", "Oslo"], ["Bo", "Ash St", "Bern"]], spans={(0, 1): (1, 2)}
            ),
            ["name", "home", "home.1"],
            ["Ann", "Elm St", "Oslo"],
        ),
        (
            Table("t", [["", "Debt", ""], ["Land", "1990", "1995"], ["Peru", "4.3", "3"]], spans={(0, 1): (1, 2)}),
            ["Land", "Debt / 1990", "Debt / 1995"],
            ["Peru", "4.3", "3"],
        ),
    ],
    ids=[
        "repeated and empty names",
        "gaps",
        "merged cells",
        "a gap in the first row of data",
        "gaps at the left",
        "data under a merged name",
        "years over figures",
    ],
)
def test_nested_headers_are_flattened(table, names, first_row):
    flat = unmerged(table)
    assert column_names(flat) == names
    assert list(flat.rows[flat.header_rows]) == first_row


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ([["1.084", "1.234,50"], ["330", "12"]], (1084, 1234.5)),
        ([["1,659", "2,5"], ["1,789", "3,75"]], (1.659, 2.5)),
        ([["1.084", "2.5"], ["330", "3,1"]], (1.084, "2.5")),
        ([["76,129", "7,56"], ["5,000", "8,1"], ["3,200", "9"]], (76129, 7.56)),
    ],
)
def test_a_column_that_reads_both_ways_follows_its_table(tmp_path, rows, first):
    (table,) = Databases(tmp_path).tables({"key": lambda: [Table("t", [["a", "b"], *rows])]})
    assert table.rows(1) == [first]


def test_an_outer_row_label_is_in_each_row_that_it_covers():
    rows = [["", "", "Tons"], ["Grain", "Corn", "1"], ["", "Oats", "2"], ["Dairy", "Milk", "3"]]
    assert [row[0] for row in unmerged(Table("t", rows)).rows] == ["", "Grain", "Grain", "Dairy"]


def test_a_table_is_read_once_and_linked_tables_share_a_file(tmp_path):
    reads = []

    def source(name):
        def read():
            reads.append(name)
            return [Table(name, [["n"], ["1,200"]])]

        return read

    databases = Databases(tmp_path)
    twelve = {f"key {number}": source(f"t{number % 11}") for number in range(12)}
    databases.file({"key 0": twelve["key 0"]})
    with closing(sqlite3.connect(databases.file(twelve))) as database:
        assert database.execute('SELECT t10.n + "t0.1".n FROM t10, "t0.1"').fetchall() == [(2400,)]
    assert len(reads) == 12


def test_a_table_too_wide_for_sqlite_is_refused(tmp_path):
    wide = Table("wide", [[f"c{number}" for number in range(2001)]])
    with pytest.raises(TableError, match="2,001 columns"):
        Databases(tmp_path).tables({"key": lambda: [wide]})
