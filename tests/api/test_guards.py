"""A plug-in's ordinary mistakes must not give a wrong score that looks right."""

import re
from dataclasses import dataclass, field

import pytest

import table_evals
from support import ROOT
from support.models import Chat, evaluate, metrics
from support.plugins import exact, loading, question, scoring, towns
from support.server import Raw, prompt_of
from table_evals import api
from table_evals.api import (
    Answer,
    Corpus,
    GridTable,
    Group,
    Judging,
    Metric,
    Options,
    Question,
    Score,
    Scorer,
    Table,
    final_answer,
    one_of,
    option,
)
from table_evals.core import registry
from table_evals.core.docs import from_doc, to_doc
from table_evals.errors import DefinitionError, InputError
from table_evals.methods import Direct
from table_evals.testing import check_benchmark


def test_items_that_a_scorer_leaves_out_are_counted(stored_run, cli, caplog):
    def picky(reply, gold):
        return exact(reply, gold) if gold == "Oslo" else Score({"right": None}, reply)

    with registry.registered(towns(scorers=scoring(picky))):
        run = stored_run("picky", "Oslo", tasks="towns")
        assert "towns: its scorer leaves 3 of 4 items out of right" in caplog.text
        assert "* its scorer leaves 3 of its items out of right" in cli("score", run)


class Careless(Direct):
    @classmethod
    def answers(cls, question, transcript):
        return [Answer(transcript.replies[-1].text)]


def test_a_methods_own_answers_cannot_hide_a_failed_request(stored_run, cli):
    with registry.registered(towns(method=Careless)):
        run = stored_run("careless", lambda prompt: Raw(500) if "Town 1" in prompt else "Oslo", tasks="towns")
        assert "25.0% failed" in cli("score", run)


def test_a_lost_reply_scores_nothing_though_the_scorer_takes_silence_for_an_answer():
    with registry.registered(towns(scorers=scoring(lambda reply, gold: exact(reply or gold, gold)))):
        figures = metrics(evaluate("towns", Chat("<think>Hm")))
    assert (figures["right"], figures["unfinished"]) == (0, 1)


def test_a_corrected_scorer_gets_no_thinking():
    reply = "<think>Bern?</think>\n\nOslo"
    with registry.registered(towns()):
        assert metrics(evaluate("towns", Chat(reply)))["right"] == 0.25
        assert table_evals.reward("towns")(completions=[reply], reference=["Oslo"]) == [1]
        assert table_evals.load_metric("towns").compute(predictions=[reply], references=["Oslo"])["right"] == 1


def test_a_judge_with_one_rule_sees_the_corrected_answer(serve):
    first_line = Scorer(
        metrics=[Metric("theirs")], extract=lambda reply: reply.split("\n")[0], score=lambda *_: Score({"theirs": 0})
    )
    ours = Scorer(metrics=[Metric("right")], extract=final_answer, score=exact)
    templates = {"first": "{{ tables }}{{ question }}", "judge": "{{ ground_truth }} or {{ prediction }}"}
    server = serve(lambda request: "Score: 1")
    judge = {"model": "local-chat-completions", "model_args": server.arguments()}
    scorers = {"paper": first_line, "corrected": ours}
    with registry.registered(towns(judge=Judging(), templates=templates, scorers=scorers)):
        evaluate("towns", Chat("Let me look.\nAnswer: Riga"), judge=judge)
    assert '"Oslo" or "Riga"' in map(prompt_of, server.requests)


@dataclass(frozen=True, kw_only=True)
class Split(Options):
    split: str = option(one_of("all", "train", "test"), "the split", "test")


def test_each_split_of_a_dataset_is_the_one_that_was_named(cli, tmp_path):
    import datasets

    def load(task, options):
        numbers = {"all": range(4), "train": range(3), "test": [3]}[options.split]
        return Corpus(questions=list(map(question, numbers)))

    with registry.registered(towns(load=load, options=Split)):
        assert [len(table_evals.load_dataset("towns", split=name)) for name in ("all", "train", "test")] == [4, 3, 1]
        cli("build", "towns", "--out", tmp_path / "built")
    assert datasets.load_dataset(str(tmp_path / "built"), cache_dir=tmp_path).num_rows == {"train": 3, "test": 1}


def test_a_questions_context_is_shown_and_not_logged(stored_run, cli):
    with registry.registered(towns(load=loading([question(0, context="Counted in May.")]))):
        run = stored_run("context", "Oslo", tasks="towns")
        assert r"| Graz |\n\nCounted in May.\n\nTown 0?" in cli("prompts", run)
    assert "Counted in May" not in next(run.rglob("samples_*")).read_text(encoding="utf-8")


def test_a_field_with_a_factory_may_be_missing_from_an_older_log():
    @dataclass(frozen=True, kw_only=True)
    class Tagged(Question):
        tags: list[str] = field(default_factory=list)

    assert from_doc(Tagged, to_doc("towns", question(0))).tags == []


@pytest.mark.parametrize("table", [Table("t", [{"a": "1"}, {"a": "2"}]), Table("t", ["ab", "cd"]), [["a"], ["1"]]])
def test_cells_in_another_shape_are_refused(table):
    with pytest.raises(InputError):
        GridTable(table)


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("the average of all", {"groups": [Group("all", ["towns"], average="item")]}),
        ("it has .'town'.", {"groups": [Group("all", ["town"])]}),
        ("the kind of n", {"scorers": scoring(exact, [Metric("right"), Metric("n", "count")])}),
    ],
)
def test_a_misspelt_value_is_named(words, changes):
    with pytest.raises(DefinitionError, match=words):
        towns(**changes)


def test_the_manuals_own_method_keeps_the_contract():
    manual = (ROOT / "docs" / "adding-a-benchmark.md").read_text(encoding="utf-8")
    names = {**vars(api), "Direct": Direct}
    exec(re.search(r"class Twice.*?(?=```)", manual, re.DOTALL)[0], names)
    check_benchmark(towns(method=names["Twice"]))


def test_a_subclass_of_direct_may_have_a_strategy_of_its_own():
    class Hinted(Direct):
        strategy = "Think hard."

        def first_text(self, *given):
            return f"{self.strategy} {super().first_text(*given)}"

    with registry.registered(towns(method=Hinted)):
        evaluate("towns", model := Chat("Oslo"))
    assert "Think hard." in model.prompts[0]


def test_a_wrong_table_is_named_though_the_corpus_has_a_revision():
    corpus = Corpus(questions=[question(0), question(1, tables=[Table("t", [["a"]])])], revision="1")
    with registry.registered(towns(load=lambda task, options: corpus)), pytest.raises(DefinitionError, match="'q1'"):
        evaluate("towns", Chat("Oslo"), perturb="transpose")
