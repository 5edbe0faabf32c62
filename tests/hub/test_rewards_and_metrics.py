"""How rewards and metrics are called and loaded."""

import builtins
import pickle
import socket

import evaluate as hf_evaluate
import pytest

import table_evals
from table_evals.benchmarks.hctqa import rules as hctqa
from table_evals.errors import InputError
from table_evals.files import package_folder
from table_evals.hub.metric_specs import metric_names


def test_rewards_in_the_shapes_of_trl_and_verl(monkeypatch):
    reward = pickle.loads(pickle.dumps(table_evals.reward("hct_f1")))
    monkeypatch.setattr(builtins, "open", lambda *a, **k: pytest.fail("it touched the disk"))
    chats = [[{"role": "assistant", "content": text}] for text in ("<think>8</think>7", "No Answer", None)]
    assert reward(prompts=["p"] * 3, completions=chats, reference=["{7}"] * 3, trainer_state=None) == [1, 0, 0]
    assert reward(["7", "7 || 8 || 9"], reference=["{7}"] * 2) == reward(["7", "7 || 8 || 9"], ["{7}"] * 2) == [1, 0.5]
    assert reward(data_source="d", solution_str="7", ground_truth="{7}", extra_info={}) == reward("d", "7", "{7}") == 1
    assert reward(data_sources=["d"], solution_strs=["8"], ground_truths=["{7}"], extra_infos=[{}]) == [0]
    assert reward.__name__ == "hct_f1"
    with pytest.raises(InputError, match="`reference` column"):
        reward(completions=["7"])


def test_a_right_number_spelt_another_way_is_right():
    assert (
        hctqa.corrected("$1,250.00", "{1250}").f1
        == table_evals.reward("structured_f1")(['["1,250.00"]'], ["[1250]"])[0]
        == 1
    )


@pytest.mark.parametrize("name", ["hct_f1", "structured_f1", "answer_match", "tolerance_match"])
def test_a_wrong_number_that_looks_right_is_wrong(name):
    assert table_evals.reward(name)(["25", "-5", "5"], ["5"] * 3) == [0, 0, 1]


def test_a_metric_loads_with_no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it opened a connection"))
    for metric in (table_evals.load_metric("hct_f1"), hf_evaluate.load(str(package_folder("metrics") / "hct_f1"))):
        assert metric.compute(predictions=[None, "7"], references=["{7}"] * 2, rules="corrected")["f1"] == 0.5


def test_the_question_sets_metric_minds_the_order_where_the_dataset_says_so():
    given = {"predictions": ['["y", "x"]'], "references": ['["x", "y"]']}
    scores = [table_evals.load_metric("question_set_f1").compute(**given, ordered=[flag]) for flag in (True, False)]
    assert [one["exact_match"] for one in scores] == [0, 1]


@pytest.mark.parametrize("name", metric_names())
def test_a_metric_keeps_its_name_through_pickling(name):
    metric = pickle.loads(pickle.dumps(table_evals.load_metric(name)))
    assert (metric.name, metric.info.module_name) == (name, name)


def test_a_pickled_metric_scores():
    metric = pickle.loads(pickle.dumps(table_evals.load_metric("hct_f1")))
    assert metric.compute(predictions=["7", "8"], references=["{7}", "{7}"])["f1"] == 0.5
