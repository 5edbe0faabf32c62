"""The option `perturb`."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import write_set
from support.asking import TOWNS, ask, block
from support.models import metrics, signature
from table_evals.core.task import Task
from table_evals.options import PERTURBS
from table_evals.tables.nesting import unmerged
from table_evals.tables.perturb import PERTURBATIONS, perturbed
from table_evals.tables.table import Table

SIZES = st.tuples(st.integers(2, 12), st.integers(2, 6))


def facts(rows):
    return Counter(frozenset(zip(rows[0], row, strict=True)) for row in rows[1:] if any(row))


def named_facts(table):
    """Return what a program finds in each row, under each column's header."""
    flat = unmerged(table)
    return facts([list(zip(*flat.rows[: flat.header_rows], strict=True)), *flat.rows[flat.header_rows :]])


def test_the_option_lists_every_perturbation():
    assert ("none", *PERTURBATIONS) == PERTURBS


@given(SIZES, st.sampled_from(["shuffle_rows", "shuffle_columns", "empty_rows"]), st.integers(0, 99))
def test_the_layout_changes_and_every_fact_stays(size, name, seed):
    rows = [[f"{r}.{c}" for c in range(size[1])] for r in range(size[0] + 1)]
    changed = perturbed(Table("t", rows), name, seed).rows
    assert changed != rows
    assert facts(changed) == facts(rows)
    assert perturbed(Table("t", rows), name, seed).rows == changed


def test_a_value_keeps_the_labels_that_covered_it():
    rows = [["", "", "Sales", ""], ["", "", "Q1", "Q2"], ["North", "Oslo", "1", "2"], ["", "Bodø", "3", "4"]]
    assert perturbed(Table("t", rows), "shuffle_rows", 0).rows[2] == ["North", "Bodø", "3", "4"]
    assert perturbed(Table("t", rows), "shuffle_columns", 0).rows[0] == ["", "", "Sales", "Sales"]
    assert perturbed(Table("t", rows), "transpose", 0).rows[3] == ["Sales", "Q2", "2", "4"]


def test_a_row_stays_in_its_section():
    rows = [["a", "b", "c"], ["Men", "", ""], ["x", "1", "2"], ["y", "3", "4"], ["Women", "", ""], ["x", "5", "6"]]
    assert [row[1] for row in perturbed(Table("t", rows), "shuffle_rows", 0).rows] == ["b", "", "3", "1", "", "5"]


def test_a_row_stays_under_a_label_that_is_written_once():
    rows = [["Region", "City"], ["North", "Oslo"], ["", "Bodø"], ["", "Alta"], ["South", "Rome"], ["", "Bari"]]
    shuffled = perturbed(Table("t", rows), "shuffle_rows", 0).rows
    assert [row[1] for row in shuffled] == ["City", "Rome", "Bari", "Oslo", "Alta", "Bodø"]


def test_rows_that_are_mostly_empty_are_no_headings():
    rows = [["a", "b", "c"], ["x", "", ""], ["y", "1", "2"], ["z", "", ""], ["w", "3", "4"]]
    assert perturbed(Table("t", rows), "shuffle_rows", 0).rows != rows


def test_a_guessed_header_is_counted(tmp_path, caplog):
    folder = write_set(tmp_path, [{"question": "A?", "answer": 1}], {"t.csv": ",Sales,\n,Q1,Q2\nOslo,5,1\nBern,6,2\n"})
    ask(folder, "[1]", perturb="shuffle_rows")
    assert "1 of 1 items had a table whose header was taken to have several rows" in caplog.text


def test_it_is_seeded_and_signed(tmp_path):
    table = "n\n" + "".join(f"{n}\n" for n in range(30))
    folder = write_set(tmp_path, [{"question": "a", "answer": 1}], {"t.csv": table})
    runs = [ask(folder, "[1]", perturb="shuffle_rows", seed=seed) for seed in (1, 1, 2)]
    assert len({model.prompts[0] for _, model in runs}) == 2
    assert "|perturb:shuffle_rows|perturb_seed:2|" in signature(runs[2][0])


def test_a_program_runs_on_the_table_that_the_model_saw(tmp_path):
    folder = write_set(tmp_path, [{"question": "a", "answer": "007"}], {"t.csv": TOWNS})
    results, _ = ask(folder, block("SELECT Oslo FROM t WHERE town = 'code'"), method="sql", perturb="transpose")
    assert metrics(results)["f1"] == 1


def first_prompts(task, **options):
    loaded = Task.named(task, options)
    return [loaded.method.first_request(question).messages for question in loaded.questions]


@pytest.mark.parametrize("task", ["longtablebench_md_8k", "longtablebench_json_8k", "longtablebench_sql_8k"])
def test_longtablebench_keeps_its_own_rendering(task):
    assert first_prompts(task, perturb="redraw") == first_prompts(task)
    assert first_prompts(task, perturb="shuffle_rows") != first_prompts(task)
    spaced = first_prompts(task, perturb="empty_rows")
    assert spaced != first_prompts(task)
    for word in (".0", "nan"):
        assert str(spaced).count(word) == str(first_prompts(task)).count(word)


@pytest.mark.parametrize("task", ["hctqa_real", "hctqa_real_html", "hctqa_real_image", "hctqa_synthetic_md"])
def test_hctqa_shows_the_perturbed_table_and_not_the_authors(task):
    pairs = zip(first_prompts(task, perturb="transpose"), first_prompts(task), strict=True)
    assert all(ours != theirs for ours, theirs in pairs)


@pytest.mark.slow
def test_every_real_hctqa_table_keeps_its_cells(real_data):
    tables = {one.cluster: one.tables[0] for one in Task.named("hctqa_real").questions}
    for table in tables.values():
        grid = table.grid()
        cells = {cell for row in grid.rows for cell in row} - {""}
        assert "__" not in cells
        for name in PERTURBATIONS:
            assert {cell for row in perturbed(grid, name, 0).rows for cell in row} - {""} == cells
        for name in ("shuffle_rows", "shuffle_columns", "empty_rows"):
            assert named_facts(perturbed(grid, name, 0)) == named_facts(grid)
