"""Every scorer against the case files. A new case needs no code."""

import json

import pytest

from support import case_id, cases
from table_evals.answers.verdicts import read_verdict
from table_evals.benchmarks.hctqa import rules as hctqa
from table_evals.benchmarks.longda import rules as longda
from table_evals.benchmarks.longtablebench import paper_rules as longtablebench_paper
from table_evals.benchmarks.longtablebench import rules as longtablebench
from table_evals.benchmarks.scitarc import extract
from table_evals.benchmarks.scitarc import rules as scitarc
from table_evals.benchmarks.scitarc.judge import paper_verdict
from table_evals.dataset_builders import scitarc_complexity as complexity


def each(name):
    return pytest.mark.parametrize("case", cases(name), ids=case_id)


@each("hctqa/scoring.jsonl")
@pytest.mark.parametrize("rules", ["paper", "corrected"])
def test_hctqa(case, rules):
    score = getattr(hctqa, rules)(case["prediction"], case["reference"])
    assert (score and score._asdict()) == pytest.approx(case[rules], abs=1e-9), case["why"]


@each("longtablebench/scoring.jsonl")
def test_longtablebench(case):
    gold = json.loads(case["reference"])
    scores = [scorer.score(case["prediction"], gold) for scorer in (longtablebench_paper, longtablebench)]
    assert scores == pytest.approx([case["paper"]["f1"], case["corrected"]["f1"]], abs=1e-9), case["why"]


@each("longda/scoring.jsonl")
@pytest.mark.parametrize("rules", ["paper", "corrected"])
def test_longda(case, rules):
    score = getattr(longda, rules)(json.loads(case["prediction"]), case["reference"])
    assert score.match == pytest.approx(case[rules]["match"], abs=1e-9), case["why"]


@each("scitarc/answer.jsonl")
def test_scitarc_answer(case):
    assert extract.paper_answer(case["reply"]) == case["paper"], case["why"]
    assert extract.corrected_answer(case["reply"]) == case["corrected"], case["why"]


@each("scitarc/plan.jsonl")
def test_scitarc_plan(case):
    assert extract.plan(case["reply"]) == case["paper"], case["why"]


@each("scitarc/match.jsonl")
def test_scitarc_match(case):
    pair = case["prediction"], case["reference"]
    assert scitarc.exact_match(*pair) == case["paper"]["exact_match"], case["why"]
    assert scitarc.match_corrected(*pair) == case["corrected"]["match"], case["why"]
    assert scitarc.match_symbolic(*pair) >= case["corrected"]["match"]


@each("scitarc/judge.jsonl")
@pytest.mark.parametrize("rules", ["paper", "corrected"])
def test_scitarc_verdict(case, rules):
    score = {"paper": paper_verdict, "corrected": read_verdict}[rules](case["judge_reply"])
    assert {"score": score, "correct": score == 1} == case[rules], case["why"]


@each("scitarc/complexity.jsonl")
def test_scitarc_complexity(case):
    measures = complexity.measures(case["plan"], case["relevant_tables"])
    headline = ("plan_length", "arithmetic_count", "logic_complexity", "total_cells")
    assert {name: measures[name] for name in headline} == case["expected"], case["why"]


@pytest.mark.parametrize(
    ("prediction", "gold", "expected"),
    [
        ("3/4", "0.75", 1),
        (r"$\boxed{\dfrac{3}{4}}$", "0.75", 1),
        (r"1.5 \times 10^{3}", "1,500", 1),
        ("2^10", "1024", 1),
        ("10²", "100", 1),
        (r"\sqrt{2}", "1.41", 1),
        ("Tern, 26.0612%", "Tern, 26.06%", 1),
        ("0.125", "0.13", 1),
        ("0.75", "3/4", 1),
        ("0.125", "0.12", 0),
        ("26.1", "26.06", 0),
        ("26.06", "26.06%", 0),
        ("-3/4", "0.75", 0),
        ("5-2", "3", 0),
        ("1/0", "0", 0),
        ("0/5", "0/6", 0),
        ("v3.14", "v3.1", 0),
        ("9^9^9^9", "1", 0),
        ("__import__('os')", "1", 0),
    ],
)
def test_symbolic_match(prediction, gold, expected):
    assert scitarc.match_symbolic(prediction, gold) == expected


@pytest.mark.parametrize(
    ("reply", "expected"), [("Total cost : 1,200", 1.0), ("Total cost:1200", 0.0), ("total cost: 1200%", 0.0)]
)
def test_gpt_files_split_a_label_from_its_number(reply, expected):
    assert hctqa.paper(reply, "{Total cost | 1200}", split_labels=True).f1 == expected
    assert hctqa.paper(reply, "{Total cost | 1200}").f1 == 0


def test_a_list_is_found_after_any_number_of_other_brackets():
    assert longtablebench.score("[x] " * 50 + "it's ['a]', \"b's\"]", ["a]", "b's"]) == 1
