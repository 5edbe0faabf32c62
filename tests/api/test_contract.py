"""Every registered benchmark keeps the contract, and the contract test finds each way to break it."""

import pytest
from support import EXAMPLE
from support.models import Chat, evaluate
from support.plugins import exact, loading, question, scoring, towns

from table_evals.api import Metric, Reward, Score, registry
from table_evals.errors import DataError
from table_evals.methods import Direct
from table_evals.testing import BrokenContract, check_benchmark

OPTIONS = {"data": str(EXAMPLE), "count": 12, "tokens": 2000}
# The tiny data has one of LongDA's surveys.
TASKS = [name for name in registry.tasks() if not name.startswith("longda_") or name == "longda_stc"]


def marked(name):
    is_slow = registry.task(name).spec.runs_code or name != registry.task(name).definition.tasks[0].name
    return pytest.param(name, marks=pytest.mark.slow if is_slow else ())


@pytest.mark.parametrize("name", list(map(marked, TASKS)))
def test_each_task_keeps_the_contract(name):
    check_benchmark(registry.task(name).definition, tasks=[name], options=OPTIONS, limit=4)


def test_a_question_set_keeps_it_as_images():
    check_benchmark("question_set", tasks=["table_evals_custom"], options=OPTIONS | {"format": "image"})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hctqa_real", "hctqa_synthetic_html", "longda_stc"])
def test_the_real_data_keeps_it(real_data, name):
    check_benchmark(registry.task(name).definition, tasks=[name])


class Forgetful(Direct):
    """Scores by something that the log does not hold."""

    metrics = (Metric("shown", "share"),)

    @classmethod
    def annotate(cls, items, question, transcript):
        items[0].scores["shown"] = float(bool(question.tables))


class Silent(Direct):
    metrics = (Metric("never", "share"),)


BREACHES = {
    "ids that are used more than once: 1 (q0)": {"load": loading([question(0), question(1, id="q0")])},
    "the gold does not score 1 in right for 4 of 4": {"write_gold": lambda gold: f"Answer: {gold}"},
    "an empty reply scores 1": {"scorers": scoring(lambda reply, gold: exact(gold, gold))},
    "an empty reply is left out": {
        "scorers": scoring(lambda reply, gold: exact(reply, gold) if reply else Score({"right": None}))
    },
    "the reward is 1.0 and the task's score 0": {"reward": Reward(score=lambda reply, gold: float(gold in reply))},
    "lm-eval gave 1.0 for shown, and its log scores 0.0": {"method": Forgetful},
    "the run lacks the metrics never": {"method": Silent},
    "hold neither its tables nor their image": {"templates": {"first": "{{ question }}"}},
    "it has no question": {"load": loading([])},
}


@pytest.mark.parametrize("words", BREACHES)
def test_each_breach_is_found_and_named(words):
    with pytest.raises(BrokenContract) as caught:
        check_benchmark(towns(**BREACHES[words]))
    assert words in str(caught.value)
    assert "towns" not in registry.tasks()


def test_a_run_refuses_repeated_ids_before_any_request():
    model = Chat("Oslo")
    repeating = towns(load=loading([question(0), question(1, id="q0")]))
    with registry.registered(repeating), pytest.raises(DataError, match=r"more than once: 1 \(q0\)"):
        evaluate("towns", model)
    assert model.prompts == []
