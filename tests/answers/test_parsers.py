"""No text can make a parser of ours raise or stall."""

import json
from contextlib import suppress

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from perf.parsers import PARSERS, PIECES
from table_evals.answers.numbers import read_date
from table_evals.benchmarks.hctqa import rules as hctqa
from table_evals.benchmarks.longda import rules as longda
from table_evals.benchmarks.longtablebench import rules as longtablebench
from table_evals.benchmarks.scitarc import rules as scitarc
from table_evals.generators.long import respell
from table_evals.tables.read.csv.tables import read_delimited
from table_evals.tables.read.html.page import read_html
from table_evals.tables.read.markdown import read_markdown
from table_evals.tables.table import TableError

TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@pytest.mark.slow
@pytest.mark.parametrize("name", PARSERS)
@given(text=TEXTS)
@example(text="{[1]}")
@example(text="[0x" + "f" * 5000 + "]")
@example(text="9" * 5000)
@example(text='["\ud800", 1e999, -0.0]')
@example(text="1.5×10^" + "9" * 4000)
def test_no_text_makes_a_parser_raise(name, text):
    PARSERS[name](text)


@pytest.mark.slow
@pytest.mark.parametrize("name", PARSERS)
def test_a_megabyte_of_brackets_is_scored(name):
    # A quadratic parser would take hours here. `make perf` measures how each one grows.
    for text in ("[" * 2**20, "[" * 2**19 + "]" * 2**19, "{'" * 2**19 + "}"):
        found = PARSERS[name](text)
        assert found is None or isinstance(found, list) or 0 <= found <= 1


@pytest.mark.parametrize("read", [read_delimited, read_markdown, read_html])
@given(
    text=st.lists(
        st.sampled_from([*',;\t|"\n\r -\\a1', "<table>", "<tr>", "<td rowspan=0>", "<th colspan=2>", "|-|"])
    ).map("".join)
)
def test_a_table_reader_gives_a_rectangle_or_a_message(read, text):
    with suppress(TableError):
        found = read(text, "t", "t")
        for table in found if isinstance(found, list) else [found]:
            assert len(set(map(len, table.rows))) == 1 and table.rows[0]


def test_a_reply_is_never_run(tmp_path):
    reply = f"[open({str(tmp_path / 'ran')!r}, 'w')]"
    for parse in PARSERS.values():
        parse(reply)
    assert not (tmp_path / "ran").exists()


@given(
    gold=st.lists(
        st.none() | st.integers() | st.floats(allow_infinity=False) | TEXTS.filter(lambda t: "think" not in t),
        max_size=4,
    )
)
def test_any_list_scores_one_against_itself(gold):
    assert longtablebench.score(json.dumps(gold), gold) == 1


@given(number=st.decimals(-(10**9), 10**9, places=2) | st.integers(0, 10**11), day=st.dates(), rng=st.randoms())
def test_every_irregular_spelling_reads_back(number, day, rng):
    assert longtablebench.compare([respell.number(str(number), rng)], [str(number)]) == 1
    assert read_date(respell.day(str(day), rng).lower()) == (day, 0)


@given(a=st.integers(-(10**20), 10**20), b=st.integers(-(10**20), 10**20))
def test_different_numbers_never_match(a, b):
    assert hctqa.corrected(f"{a:,}", f"{{{b}}}").f1 == scitarc.match_symbolic(f"{a:,}", str(b)) == (a == b)
    assert longtablebench.score(f'["{a:,}"]', [b]) == (a == b) and longda.corrected(f"{b:,}", str(b)).match == 1
