"""Rewards and metrics take a gold of any ordinary type, or say why not."""

import datetime as dt
from decimal import Decimal
from enum import Enum
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import table_evals
from table_evals.errors import InputError

REWARDS = ("hct_f1", "structured_f1", "question_set_f1", "tolerance_match", "answer_match")
METRICS = {"hct_f1": "f1", "structured_f1": "f1", "tolerance_match": "match", "answer_match": "match"}
SEVENS = [7, 7.0, "7", np.int64(7), np.float32(7), np.str_("7"), Decimal("7.0"), Fraction(7), np.array(7)]
SEVENS += [[7], (7,), {7}, range(7, 8), np.array([7]), pd.Series([7], index=["a"]), pd.DataFrame({"n": [7]})]


def compute(name, predictions, references, **options):
    options = {"rules": "corrected"} | options
    return table_evals.load_metric(name).compute(predictions=predictions, references=references, **options)


@pytest.mark.parametrize("name", REWARDS)
@pytest.mark.parametrize("gold", SEVENS, ids=lambda gold: type(gold).__name__)
def test_a_reward_takes_any_ordinary_gold(name, gold):
    reward = table_evals.reward(name)
    assert reward(["7", "9"], [gold, gold]) == [1, 0]
    assert reward(solution_str="7", ground_truth=gold) == 1


@pytest.mark.parametrize("name", METRICS)
def test_a_metric_takes_any_ordinary_type_on_both_sides(name):
    assert compute(name, ["7"] * len(SEVENS), SEVENS)[METRICS[name]] == 1
    assert compute(name, SEVENS, ["7"] * len(SEVENS))[METRICS[name]] == 1
    assert compute(name, pd.Series([7.0, np.nan]), np.array([7, 7]))[METRICS[name]] == 0.5


@pytest.mark.parametrize("name", REWARDS)
@pytest.mark.parametrize("batch", [np.array, pd.Series])
def test_a_narrow_float_keeps_its_printed_digits(name, batch):
    assert table_evals.reward(name)(batch(["0.1", "1e-07"]), batch([0.1, 1e-7], dtype="float32")) == [1, 1]


@pytest.mark.parametrize(
    ("gold", "reply"),
    [
        (dt.date(2031, 4, 9), "2031-04-09"),
        (pd.Timestamp("2031-04-09", tz="UTC"), "2031-04-09"),
        (np.datetime64("2031-04-09", "ns"), "2031-04-09"),
        (np.datetime64("2031-04"), "2031-04"),
        (0.1 + 0.2, "0.3"),
        (pd.DataFrame({"share": np.float32([0.1])}), "0.1"),
        (Enum("Town", {"CAPITAL": "Oslo"}, type=str).CAPITAL, "Oslo"),
    ],
)
@pytest.mark.parametrize("name", ["hct_f1", "structured_f1", "question_set_f1", "answer_match"])
def test_a_gold_is_read_as_a_person_would_write_it(name, gold, reply):
    assert table_evals.reward(name)([reply, "2031-04-10"], [gold, gold]) == [1, 0]


def test_the_labels_of_a_series_stay_with_its_figures():
    replies = ['["Oslo", 1, "Bergen", 2]', '{"Oslo": 2, "Bergen": 1}', "[1, 2]"]
    assert table_evals.reward("question_set_f1")(replies, [pd.Series({"Oslo": 1, "Bergen": 2})] * 3) == [1, 0, 1]


def test_a_named_index_of_years_labels_a_series():
    gold = pd.Series([10, 20], index=pd.Index([2023, 2024], name="year"))
    replies = ["[[2023, 10], [2024, 20]]", "[[2023, 20], [2024, 10]]"]
    assert table_evals.reward("question_set_f1")(replies, [gold, gold]) == [1, 0]


def test_only_the_text_of_a_completion_is_read():
    parts = [{"type": "image", "image": b"png"}, {"type": "text", "text": "7"}]
    assert table_evals.reward("hct_f1")([[{"role": "assistant", "content": parts, "more": object()}]], [7]) == [1]


def test_text_that_is_not_json_is_one_value_unless_it_opens_a_list():
    reward = table_evals.reward("question_set_f1")
    assert reward([r"\boxed{Oslo}"] * 3, ["Oslo", '"Oslo"', "['Oslo']"]) == [1, 1, 1]
    with pytest.raises(InputError, match="is not a value or a list"):
        reward(["Oslo"], ["[Oslo, Bergen"])


@pytest.mark.parametrize("name", REWARDS)
@pytest.mark.parametrize(
    ("gold", "message"),
    [(None, "is missing"), (np.nan, "is missing"), (pd.NA, "is missing"), (b"7", "type bytes"), ([1j], "type complex")],
)
def test_a_gold_that_cannot_be_scored_is_refused(name, gold, message):
    with pytest.raises(InputError, match=message):
        table_evals.reward(name)(["7"], [gold])
    if name in METRICS:
        with pytest.raises(InputError, match=rf"references\[1\].*{message}"):
            compute(name, ["7", "7"], ["7", gold])


def test_a_gold_with_no_number_is_refused_where_numbers_are_compared():
    with pytest.raises(InputError, match="must be a number"):
        table_evals.reward("tolerance_match")(["Oslo"], ["Oslo"])
    assert table_evals.reward("tolerance_match")(["7, 9"], [{"in 2020": 7, "in 2021": 9}]) == [1]


def test_one_value_is_not_a_batch():
    with pytest.raises(InputError, match="one reference for each"):
        table_evals.reward("hct_f1")(["7"], 7)
    with pytest.raises(InputError, match="`predictions` must be a list"):
        compute("hct_f1", "7", ["7"])


@pytest.mark.parametrize("rules", ["paper", "corrected"])
def test_floats_match_within_the_tolerance(rules):
    assert compute("tolerance_match", [7.0], [7.0], rules=rules)["match"] == 1


def test_examples_can_be_added_one_at_a_time():
    metric = table_evals.load_metric("hct_f1")
    metric.add(prediction=7, reference=np.int64(7))
    metric.add(predictions="Oslo", references=["Oslo", 12])
    assert metric.compute(rules="corrected")["recall"] == 0.75


def test_the_paper_rules_say_that_they_need_a_fence(recwarn):
    with pytest.warns(UserWarning, match="1 of 2 predictions.*`paper` rules need a fenced answer"):
        assert compute("structured_f1", ["7", "9"], ["7", "7"], rules="paper")["f1"] == 0
    recwarn.clear()
    assert compute("structured_f1", ["```\n['7']\n```"], ["[7]"], rules="paper")["f1"] == 1
    assert not [warning for warning in recwarn if "fenced" in str(warning.message)]


def test_the_reward_of_question_sets_takes_the_columns_of_their_dataset():
    reward = table_evals.reward("question_set_f1")
    columns = {"tolerance": [0.05, None, None], "respelt": [False, False, True]}
    assert reward(completions=["104", "104", "C"], reference=["100"] * 3, **columns) == [1, 0, 1]
    assert reward("source", "104", "100", {"tolerance": 0.05}) == 1
    assert reward(solution_strs=["104"] * 2, ground_truths=["100"] * 2, extra_infos=[{"tolerance": 0.05}, {}]) == [1, 0]
    with pytest.raises(InputError, match="share below 1"):
        reward(["104"], reference=["100"], tolerance=[5])
