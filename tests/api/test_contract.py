"""Every registered benchmark keeps the contract, and the contract test finds each way to break it."""

import pytest

from support import EXAMPLE
from support.models import Chat, evaluate
from support.plugins import exact, loading, question, scoring, towns
from table_evals.api import Judging, Metric, Outcome, Reward, Score, Turn
from table_evals.core import registry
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


class TwoRequests(Direct):
    def episode(self, question, run):
        yield self.first_request(question)
        yield self.first_request(question)
        return Outcome()


class Flagless(str):
    """A gold that has lost what only a second metric needs."""


def with_a_flag(reply, gold):
    return Score({"right": float(reply == gold), "strict": float(type(gold) is str)}, reply or None)


def summed(from_sums):
    def score(reply, gold):
        return exact(reply, gold)._replace(statistics={"right": (reply == gold, 1)})

    return scoring(score, [Metric("right", from_sums=from_sums)])


BREACHES = {
    "ids that are used more than once: 1 (q0)": {"load": loading([question(0), question(1, id="q0")])},
    "the gold does not score 1 in right for 4 of 4": {"write_gold": lambda gold: f"Answer: {gold}"},
    "an empty reply scores above 0 in right for 1 items (q0)": {
        "scorers": scoring(lambda reply, gold: exact(reply or "Oslo", gold))
    },
    "A score runs from 0 to 1": {"scorers": scoring(lambda reply, gold: Score({"right": 100.0 * (reply == gold)}))},
    "The `from_sums` of right returned 100.0": {"scorers": summed(lambda sums: 100 * sums[0] / sums[1])},
    "the golds' total in right is 0.5": {"scorers": summed(lambda sums: sums[0] / sums[1] / 2)},
    "no right reply counts as answered": {"scorers": scoring(lambda reply, gold: Score(exact(reply, gold).values))},
    "the metric gives {'right': 1.0, 'strict': 0.0} and the task {'right': 1.0, 'strict': 1.0}": {
        "scorers": scoring(with_a_flag, [Metric("right"), Metric("strict")]),
        "reward": Reward(gold=lambda value, columns: Flagless(value)),
    },
    "needs its own `answers`": {"method": TwoRequests},
    "an empty reply scores above 0 in right for 4": {"scorers": scoring(lambda reply, gold: exact(gold, gold))},
    "an empty reply is left out": {
        "scorers": scoring(lambda reply, gold: exact(reply, gold) if reply else Score({"right": None}))
    },
    "the reward is 1.0 and the task's score 0": {"reward": Reward(score=lambda reply, gold: float(gold in reply))},
    "lm-eval gave 1.0 for shown, and its log scores 0.0": {"method": Forgetful},
    "the run lacks the metrics never": {"method": Silent},
    "hold neither its tables nor their image": {"templates": {"first": "{{ tables[:3] }}{{ question }}"}},
    "never uses `question`": {"templates": {"first": "{{ tables }}{question}"}},
    "never uses `ground_truth`": {
        "judge": Judging(),
        "templates": {"first": "{{ tables }}{{ question }}", "judge": "{ground_truth} {prediction}"},
    },
    "Did you mean `system`": {"templates": {"first": "{{ tables }}{{ question }}", "sytem": "Be brief."}},
    "its gold must both be text": {"load": loading([question(0, turns=[Turn("How many?", 4)])])},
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
