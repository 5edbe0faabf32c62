"""Our pipe tables against those of tabulate 0.9.0: as recorded in a case file, and from the library itself."""

import re
import sys

import pytest
import tabulate

from support import case_id, cases
from support.seeded_csv import hostile_csv
from table_evals.dataset_builders import longtablebench_renderings
from table_evals.dataset_builders.longtablebench_markdown import pipe_table
from table_evals.tables.table import TableError

CASES = cases("tables/pipe_table.jsonl")
WRITTEN = [case for case in CASES if "table" in case]
REFUSED = [case for case in CASES if "error" in case]

needs_the_reference = pytest.mark.skipif(
    tabulate.__version__ != "0.9.0",
    reason=f"the reference is tabulate 0.9.0, from the `dev` extra, but {tabulate.__version__} is installed",
)


def ours(frame):
    """Return our table, or None if we refuse the frame."""
    try:
        return pipe_table(list(frame.columns), [list(row) for row in frame.values])
    except TableError:
        return None


def reference(frame):
    """Return tabulate's table, or None if it fails on the frame."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tabulate, "WIDE_CHARS_MODE", False)  # it is on wherever wcwidth is installed
        try:
            return frame.to_markdown(index=False)
        except (ValueError, OverflowError):
            return None


@pytest.mark.parametrize("case", WRITTEN, ids=case_id)
def test_a_recorded_table(case):
    assert ours(longtablebench_renderings.read_frame(case["csv"], "t.csv")) == case["table"], case["why"]


@pytest.mark.parametrize("case", WRITTEN, ids=case_id)
def test_the_paper_rendering_is_that_table_and_needs_no_tabulate(case, monkeypatch):
    monkeypatch.setitem(sys.modules, "tabulate", None)
    collapsed = re.sub(" +", " ", case["table"])
    assert (
        longtablebench_renderings.render(longtablebench_renderings.read_frame(case["csv"], "t.csv"), "t", "md")
        == f"t:\n{collapsed}\n\n"
    ), case["why"]


@pytest.mark.parametrize("case", REFUSED, ids=case_id)
def test_a_refusal_names_the_table_the_cause_and_the_fix(case):
    frame = longtablebench_renderings.read_frame(case["csv"], "t.csv")
    with pytest.raises(TableError, match=f"Table t: .*{case['error']}.*rendering=lossless"):
        longtablebench_renderings.render(frame, "t", "md")


def test_an_integer_too_large_for_a_float_is_refused_beside_a_gap():
    # Not in the case file: pandas 3 reads such a column as numbers, and pandas 2.2 as strings.
    with pytest.raises(TableError, match="column 'n' has an integer too large"):
        pipe_table(["n"], [[10**400], [float("nan")]])


def test_an_unfinished_link_with_many_options_does_not_hang():
    cell = "\x1b]8;" + "key=value" * 200
    assert cell in pipe_table(["a"], [[cell]])


@needs_the_reference
def test_the_cases_record_what_tabulate_gives():
    for case in CASES:
        assert reference(longtablebench_renderings.read_frame(case["csv"], "t.csv")) == case.get("table"), case["id"]


@needs_the_reference
def test_random_tables_are_written_as_tabulate_writes_them():
    compared = 0
    for seed in range(500):
        try:
            frame = longtablebench_renderings.read_frame(hostile_csv(seed), "t.csv")
        except TableError:
            continue
        assert ours(frame) == reference(frame), f"seed {seed}"
        compared += 1
    assert compared > 450
