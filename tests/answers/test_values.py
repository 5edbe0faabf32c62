"""One comparison of values, and the rule of question sets."""

import json
from decimal import Decimal
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import table_evals
from table_evals.answers.pairing import Margin, count_pairs, same_row
from table_evals.answers.result_sets import MatchSettings, ValuesGold, mark
from table_evals.answers.values import Spellings, read_value

TEXT_REWARDS = ("hct_f1", "structured_f1", "question_set_f1", "answer_match")
REWARDS = (*TEXT_REWARDS, "tolerance_match")
TOWNS = [["Oslo", 1], ["Bergen", 2]]


def score(reply, gold, matching):
    return mark(reply, ValuesGold(gold, matching)).score


def rewards(names, reply, gold):
    return {name: table_evals.reward(name)([f"Answer: {reply}"], [gold])[0] for name in names}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("$1,250.00", "1250"),
        ("€1,250", "1250"),
        ("1250 €", "1,250"),
        ("£1,250", "£1250.0"),
        ("USD 1250", "$1,250"),
        ("-$500", "-500"),
        ("$-500", "−500"),
        ("–3.5", "-3.50"),
        ("+8", "8"),
        ("１２５０", "1250"),
        ("١٢٥٠", "1250"),
        ("1\u202f250", "1250"),
        ("1’250", "1250"),
        ("12\u200b50", "1250"),
        ("5×10⁶", "5000000"),
        ("12.5 %", "12.5％"),
    ],
)
def test_two_spellings_of_a_number_match_both_ways(first, second):
    assert rewards(REWARDS, first, second) == rewards(REWARDS, second, first) == dict.fromkeys(REWARDS, 1)


def test_a_percent_sign_may_be_left_out_but_in_scitarc():
    expected = dict.fromkeys(REWARDS, 1) | {"answer_match": 0}
    assert rewards(REWARDS, "12.5", "12.5%") == rewards(REWARDS, "12.5%", "12.5") == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Cote d’Ivoire", "cote d'ivoire"),
        ("Ne\u0301el", "NÉEL"),
        ("10–19", "10-19"),
        ("New\u00a0Town", "New Town"),
        ("CO₂", "CO2"),
        ("Straße", "STRASSE"),
        ("Acme Inc.", "Acme Inc"),
    ],
)
def test_look_alikes_match(first, second):
    assert rewards(TEXT_REWARDS, first, second) == dict.fromkeys(TEXT_REWARDS, 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [("-$500", "500"), ("250¹", "2501"), ("10²", "102"), ("25%", "0.25"), ("1½", "11/2"), ("1, 250", "1250")],
)
def test_different_numbers_do_not_match(first, second):
    assert (
        rewards(TEXT_REWARDS, first, second) == rewards(TEXT_REWARDS, second, first) == dict.fromkeys(TEXT_REWARDS, 0)
    )
    assert rewards(["tolerance_match"], first, second) == {"tolerance_match": 0}


@pytest.mark.parametrize(("first", "second"), [("€5", "£5"), ("5%", "€5"), ("5 EUR", "USD 5")])
def test_two_units_make_two_values(first, second):
    assert rewards(TEXT_REWARDS, first, second) == dict.fromkeys(TEXT_REWARDS, 0)


@pytest.mark.parametrize(
    ("gold", "answer", "f1"),
    [
        (TOWNS, [["Oslo", 2], ["Bergen", 1]], 0),
        (TOWNS, ["Oslo", 2, "Bergen", 1], 0),
        (TOWNS, {"Oslo": 2, "Bergen": 1}, 0),
        (TOWNS, ["Oslo", "Bergen"], 0),
        (TOWNS, ["Bergen", 2, "Oslo", 1], 1),
        (TOWNS, [["Oslo", 1, "Bergen", 2]], 1),
        (TOWNS, [[1, "Oslo"], [2, "Bergen"]], 1),
        (TOWNS, {"Oslo": 1, "Bergen": 2}, 1),
        (TOWNS, {"rows": TOWNS}, 1),
        (TOWNS, {"town": ["Oslo", "Bergen"], "n": [1, 2]}, 1),
        (TOWNS, {"town": ["Oslo", "Bergen"], "n": [2, 1]}, 0),
        (TOWNS, {"town": "Oslo", "n": 1}, 2 / 3),
        ([[5, 2020], [7, 2021]], [[2020, 5], [2021, 7]], 1),
        ([[5, 2020], [7, 2021]], [[2020, 7], [2021, 5]], 0),
        ([[1, 2], [3, 4]], [[1, 3], [2, 4]], 0),
        ({"Oslo": 1, "Bergen": 2}, {"Rome": 1, "Paris": 2}, 0),
        ({"Oslo": 1, "Bergen": 2}, ["Oslo", 1, "Bergen", 2], 1),
        ({"town": "Oslo", "n": 1}, ["Oslo", 1], 1),
        (True, ["Yes"], 1),
        (["Smith, John", "Doe"], ["Smith, John"], 2 / 3),
        ("5 kg", [5], 1),
        ("5 kg", ["5 lb"], 0),
        (5, ["5 million"], 0),
        ("2024-04-03", ["03.04.2024"], 1),
        ("2024-03-04", ["03.04.2024"], 0),
        ("2024-03-25", ["03/25/2024"], 1),
        ("2024-03-04", ["March 4th, 2024"], 1),
        ("4-Mar-2024", ["2024/3/4"], 1),
        ("2024-03", ["March 2024"], 1),
        ("2024-03-04 09:30", ["2024-03-04T09:30:00"], 1),
        ("2024-03-04 09:30", ["2024-03-04"], 0),
        ("09:30:00", ["9:30"], 1),
        (["Oslo", "Rome", "Bern"], ["Rome, Oslo and Bern"], 1),
        (["Oslo", "Rome"], ["Oslo, Rome or Bern"], 0),
        ("Bosnia and Herzegovina", ["Bosnia and Herzegovina"], 1),
        (TOWNS, [{"town": "Oslo", "n": 1}, {"town": "Bergen", "n": 2}], 1),
        (TOWNS, [["Oslo", 1], ["Bergen", 3]], 0.5),
        (TOWNS, [["Oslo", 1]], 2 / 3),
        (TOWNS, ["Oslo", 1, "Bergen"], 0.5),
        (TOWNS, [["Oslo", 1], ["Oslo", 1]], 0.5),
        (TOWNS, [], 0),
        ([["Oslo", 1, 9], ["Bergen", 2, 8]], [["Oslo", 9, 1], ["Bergen", 2, 8]], 0.5),
        ([{"low": 1, "high": 9}, {"low": 2, "high": 8}], [{"high": 9, "low": 1}, {"high": 8, "low": 2}], 1),
        ({"Oslo": 1, "Bergen": 2}, {"Oslo": 2, "Bergen": 1}, 0),
        ([["Oslo", 1]], [1, "Oslo"], 1),
        ([["Oslo"], ["Bergen"]], ["Bergen"], 2 / 3),
        ([], [], 1),
        ("XL", [40], 0),
        ("2010-10-14", ["MMX-X-XIV"], 0),
        (3, ["three"], 1),
        ('"Blue Train"', ["Blue Train"], 1),
        ("(1,250)", [-1250], 1),
        ("($1,250)", [1250], 0),
        ("1.234,50 €", [1234.5], 1),
        ("12,34,567", [1234567], 1),
        ("yes", ["yes", "no"], 0),
        (33.333333, ["33.33"], 1),
        (33.333333, ["33.333%"], 1),
        (33.333333, ["33.3"], 0),
        (33.333333, ["33.34"], 0),
        (33.333333, ["33.330"], 0),
        (33.304, ["33.30"], 1),
        (0.333333, ["0.33"], 0),
        (0.333333, ["0.333"], 1),
        (0.004, ["0.00"], 0),
        (2.675, ["2.68"], 1),
        (2.675, ["2.67"], 0),
        (-2.675, ["-2.68"], 1),
        (33.33, ["33.333333"], 1),
        (33.3, ["33.333333"], 0),
        ([33.331, 33.334], ["33.33", "33.331"], 1),
        ([["Oslo", 1.23456], ["Bergen", 7.891]], ["Oslo", "1.23", "Bergen", "7.89"], 1),
    ],
)
def test_the_rule_of_question_sets(gold, answer, f1):
    assert score(f"```json\n{json.dumps(answer)}\n```", gold, MatchSettings()) == pytest.approx((f1, float(f1 == 1)))


@pytest.mark.parametrize(
    ("gold", "reply", "marking", "expected"),
    [
        (40, "XL", MatchSettings(respelt=True), (1, 1)),
        (100, "[105]", MatchSettings(tolerance=0.05), (1, 1)),
        (100, "[95]", MatchSettings(tolerance=0.05), (1, 1)),
        (-100, "[-105]", MatchSettings(tolerance=0.05), (1, 1)),
        (100, "[105.01]", MatchSettings(tolerance=0.05), (0, 0)),
        (0, "[0.001]", MatchSettings(tolerance=0.05), (0, 0)),
        (33.333333, "[33.33]", MatchSettings(tolerance=0), (0, 0)),
        ([100, 104], "[104, 108]", MatchSettings(tolerance=0.05, ordered=True), (1, 1)),
        (TOWNS, '["Bergen", 2, "Oslo", 1]', MatchSettings(ordered=True), (1, 0)),
        (TOWNS, '[1, "Oslo", 2, "Bergen"]', MatchSettings(ordered=True), (1, 1)),
        ([["Oslo", "Bergen"]], '["Bergen", "Oslo"]', MatchSettings(ordered=True), (1, 0)),
        (TOWNS, '["Oslo", 1, "Bergen", 2]', MatchSettings(ordered=True), (1, 1)),
    ],
)
def test_what_a_question_says_about_its_marking(gold, reply, marking, expected):
    assert score(reply, gold, marking) == expected


ROWS = st.lists(st.tuples(st.sampled_from(["1.00", "1.004", "1.01", "1.005", "$1.01", "€1", "-1.00", "a"])), max_size=4)


@given(answer=ROWS, gold=ROWS, tolerance=st.sampled_from([None, Decimal(0), Decimal("0.006")]))
def test_pairing_finds_as_many_pairs_as_trying_every_order(answer, gold, tolerance):
    margin = Margin(rounding=True, tolerance=tolerance)
    ours, theirs = ([(read_value(cell, Spellings()),) for (cell,) in side] for side in (answer, gold))
    padded = ours + [()] * len(theirs)
    orders = permutations(padded, len(theirs))
    best = max(
        sum(same_row(row, wanted, margin) for row, wanted in zip(order, theirs, strict=True)) for order in orders
    )
    assert count_pairs(ours, theirs, margin) == best
