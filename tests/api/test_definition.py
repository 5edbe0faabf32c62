"""What any benchmark can have: a judge, options, fields of its own, and totals that are not means."""

import json
import pickle
from dataclasses import dataclass

import datasets
import pytest
from lm_eval._cli import HarnessCLI

import table_evals
from support import json_lines, write_lines
from support.models import Chat, evaluate, metrics, signature
from support.plugins import TOWNS, exact, loading, question, scoring, towns
from support.runs import scored
from support.server import prompt_of
from table_evals.api import (
    Corpus,
    FileTable,
    Group,
    Judging,
    Metric,
    Options,
    Pooling,
    Question,
    Score,
    TaskSpec,
    TextTable,
    Turn,
    one_of,
    option,
    unlogged,
)
from table_evals.cli.main import parser
from table_evals.core import registry
from table_evals.core.task import Task
from table_evals.errors import DefinitionError, InputError
from table_evals.options import RESERVED, read_count


@pytest.fixture
def run(stored_run):
    return lambda tasks, reply, *flags, name="run": stored_run(name, reply, *flags, tasks=tasks)


def stored_results(folder):
    return json.loads(next(folder.rglob("results_*.json")).read_text(encoding="utf-8"))["results"]


def test_everything_derives_from_the_seven_fields(run, cli, tmp_path):
    with registry.registered(towns(load=loading([question(n, facets={"odd": str(n % 2)}) for n in range(4)]))):
        folder = run("towns", "Oslo", "--format", "csv")
        (line,) = scored(cli, folder)
        assert (line["metrics"]["right"], line["metrics"]["answered"], line["metrics"]["failed"]) == (0.25, 1, 0)
        assert line["breakdowns"]["odd"]["0"]["metrics"]["right"] == 0.5
        assert "|format:csv|rules:corrected|scorers:corrected=1|" in line["signature"]
        assert "town\nOslo\nBern" in json_lines(cli("prompts", folder, "--id", "q1"))[0]["messages"][0]["content"]
        assert "<h3>Odd</h3>" in (folder / "report.html").read_text(encoding="utf-8")
        dataset = table_evals.load_dataset("towns", format="html", messages=True)
        assert list(dataset["odd"]) == ["0", "1", "0", "1"]
        assert "<td>Oslo</td>" in dataset[0]["messages"][0]["content"]
        assert pickle.loads(pickle.dumps(table_evals.reward("towns")))(["Oslo"] * 4, dataset["reference"]) == [
            1,
            0,
            0,
            0,
        ]
        figures = table_evals.load_metric("towns").compute(predictions=["Oslo", None], references=["Oslo", "Bern"])
        assert figures == {"right": 0.5, "answered": 0.5}
        cli("build", "towns", "--out", tmp_path / "built")
        built = datasets.load_dataset(str(tmp_path / "built"), split="test", cache_dir=str(tmp_path / "hf"))
        assert tuple(built["reference"]) == TOWNS
        predictions = write_lines(tmp_path / "mine.jsonl", [{"id": "q1", "prediction": "Bern"}])
        assert scored(cli, predictions, "--task", "towns")[0]["metrics"]["right"] == 0.25


def judged_towns():
    dialogue = question(0, turns=[Turn("First?", "Oslo"), Turn("Second?", "Bern")])
    templates = {"first": "{{ tables }}{{ question }}", "next": "{{ question }}"}
    judge = "Is {{ prediction }} {{ ground_truth }}?"
    return towns(load=loading([dialogue, question(2)]), judge=Judging(), templates=templates | {"judge": judge})


def verdict(request):
    said = prompt_of(request)
    return "I cannot say" if "Riga" in said else f"Score: {int('Oslo' in said)}"


def test_a_judge_gives_a_verdict_for_each_turn_during_the_run_or_afterwards(run, cli, serve):
    judge = serve(verdict)
    option_value = json.dumps({"model": "local-chat-completions", "model_args": judge.arguments(model="judge")})
    with registry.registered(judged_towns()):
        during = run("towns", "the capital", "--judge", option_value, name="during")
        later = run("towns", "the capital", name="later")
        assert "judge_acc" not in scored(cli, later)[0]["metrics"]
        cli("judge", later, *judge.flags(model="judge"))
        for folder in (during, later):
            (line,) = scored(cli, folder)
            assert (line["metrics"]["judge_acc"], line["metrics"]["judge_unscored"]) == (0.25, 0.5)
            assert (line["judge"], line["mark"]) == ("judge", "50.0% judge_unscored")
            assert stored_results(folder)["towns"]["judge_acc,answers"] == 0.25


@dataclass(frozen=True, kw_only=True)
class TownOptions(Options):
    split: str = option(one_of("dev", "test"), "dev or test, 100% of it", "test")
    window: int = option(read_count, "how many questions", 4)


def test_its_options_are_flags_are_signed_and_may_share_a_name_with_anothers(run, cli):
    def load(task, options):
        return Corpus(questions=[question(n, id=f"{options.split}{n}") for n in range(options.window)])

    with registry.registered(towns(options=TownOptions, load=load)):
        (line,) = scored(cli, run("towns", "Oslo", "--split", "dev", "--window", 2, "--turns", "single"))
        assert line["n"] == 2
        assert "|split:dev|own_window:2|" in line["signature"]
        assert "towns: dev or test, 100% of it" in " ".join(parser()._actions[-1].choices["run"].format_help().split())
        assert list(table_evals.load_dataset("towns", split="dev", window=1)["id"]) == ["dev0"]
        for task, split, valid in (("towns", "train", "dev, test"), ("hctqa_real", "dev", "all, train")):
            with pytest.raises(InputError, match=f"Valid values: {valid}"):
                Task.named(task, {"split": split})
        with pytest.raises(InputError, match="Unknown split option 'nothing'"):
            Task.named("scitarc_none_language", {"split": "nothing"})


def test_no_option_can_take_a_flag_of_run_or_of_lm_eval():
    theirs = HarnessCLI()._subparsers.choices["run"]._actions
    flags = [
        flag
        for action in [*theirs, *parser("score")._actions[-1].choices["run"]._actions]
        for flag in action.option_strings
    ]
    names = {flag.removeprefix("--").replace("-", "_") for flag in flags if flag.startswith("--")}
    assert names - set(registry.option_meanings()) == set(RESERVED)


def letters(reply, gold):
    """The share of the gold's letters that stand in their place. Over many items it is not a mean."""
    hits = sum(ours == theirs for ours, theirs in zip(reply, gold, strict=False))
    return Score({"letters": hits / len(gold)}, reply, statistics={"letters": (hits, len(gold))})


def summed_towns():
    golds = {"short": ["ab", "a", "b", "ab"], "long": ["abcdefgh", "xbxxxxxx", "a", "b"]}

    def load(task, options):
        facets = {"size": task.params["size"]}
        pairs = enumerate(golds[task.params["size"]])
        return Corpus(questions=[question(n, turns=[Turn(f"{n}?", gold)], facets=facets) for n, gold in pairs])

    return towns(
        tasks=[TaskSpec(f"towns_{size}", {"size": size}) for size in golds],
        groups=[Group("towns", ["towns_short", "towns_long"], average="items")],
        load=load,
        scorers=scoring(letters, [Metric("letters", from_sums=lambda sums: sums[0] / sums[1])]),
        pooling=Pooling(),
    )


def test_a_total_that_is_not_a_mean_is_the_same_everywhere(run, cli):
    with registry.registered(summed_towns()):
        folder = run("towns", "ab")
        results = stored_results(folder)
        assert results["towns_long"]["letters,answers"] == pytest.approx(4 / 18)
        # Without one cluster it is 3/16, and without the other 1/2.
        assert results["towns_long"]["letters_stderr,answers"] == pytest.approx((1 / 2 - 3 / 16) / 2)
        assert results["towns"]["letters,answers"] == pytest.approx(9 / 24)
        lines = {line["task"]: line for line in scored(cli, folder)}
        assert lines["towns_long"]["metrics"]["letters"] == pytest.approx(4 / 18)
        assert lines["towns_short"]["breakdowns"]["size"]["short"]["metrics"]["letters"] == pytest.approx(5 / 6)
        assert "letters 0.3750" in cli("score", folder)
        compared = json_lines(cli("compare", folder, run("towns", "z", name="other"), "--json"))
        (pooled,) = (line for line in compared if (line["task"], line["metric"]) == ("towns", "letters"))
        assert pooled["difference"] == pytest.approx(-9 / 24)
        metric = table_evals.load_metric("towns")
        assert metric.compute(predictions=["ab", "ab"], references=["abcdefgh", "a"])["letters"] == pytest.approx(3 / 9)


def test_a_groups_mean_leaves_out_what_its_tasks_leave_out():
    def load(task, options):
        return Corpus(questions=[question(n) for n in ((0, 1, 2) if task.name == "a" else (3,))])

    def score(reply, gold):
        return Score(
            {"right": float(reply == gold), "some": None if gold in ("Bern", "Riga") else float(reply == gold)}
        )

    both = towns(
        tasks=[TaskSpec("a"), TaskSpec("b")],
        groups=[Group("towns", ["a", "b"], average="items")],
        load=load,
        scorers=scoring(score, [Metric("right"), Metric("some")]),
        judge=Judging(),
        templates={"first": "{{ tables }}{{ question }}", "judge": "{{ ground_truth }} {{ prediction }}"},
    )
    with registry.registered(both):
        figures = metrics(evaluate("towns", Chat("Oslo")), "towns")
    assert (figures["right"], figures["some"], "judge_acc" in figures) == (0.25, 0.5, False)


@dataclass(frozen=True, kw_only=True)
class Aliased(Question):
    aliases: tuple[str, ...]
    passage: str = unlogged("")

    def golds(self):
        return [(turn.gold, *self.aliases) for turn in self.turns]


def test_a_questions_own_fields_are_logged_and_checked_when_read(run, cli):
    asked = Aliased(id="q", cluster="t", turns=[Turn("Town?", "Oslo")], aliases=("Christiania",), passage="SECRET")
    scorers = scoring(lambda reply, golds: Score({"right": float(reply in golds)}))
    with registry.registered(towns(question=Aliased, load=loading([asked]), scorers=scorers)):
        folder = run("towns", "Christiania")
        assert scored(cli, folder)[0]["metrics"]["right"] == 1
        log = next(folder.rglob("samples_*"))
        text = log.read_text(encoding="utf-8")
        assert "SECRET" not in text
        log.write_text(text.replace('"aliases": ["Christiania"]', '"aliases": [7]'), encoding="utf-8")
        assert "line 1: this sample is damaged, as its `aliases` is missing or wrong" in cli(
            "score", folder, fails=True
        )


def test_the_revision_follows_the_questions_and_the_files_but_not_their_folder(tmp_path):
    def revision(folder, cell, gold):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "t.csv").write_text(f"town\n{cell}\n", encoding="utf-8")
        asked = question(0, tables=[FileTable(tmp_path / folder / "t.csv")], turns=[Turn("Town?", gold)])
        return Task(towns(load=loading([asked])), TaskSpec("towns")).method.revision

    assert revision("a", "Oslo", "x") == revision("b", "Oslo", "x")
    assert len({revision("a", "Oslo", "x"), revision("a", "Bern", "x"), revision("a", "Oslo", "y")}) == 3


def test_a_table_that_is_only_text_is_never_passed_off_as_another_format():
    load = loading([question(0, tables=[TextTable("a & b", "latex")])])
    with registry.registered(towns(load=load, tasks=[TaskSpec("towns"), TaskSpec("fixed", {"format": "latex"})])):
        with pytest.raises(InputError, match="exist only as latex text"):
            evaluate("towns", Chat("Oslo"))
        model = Chat("Oslo")
        assert "format:" not in signature(evaluate("fixed", model, format="csv"))
        assert "a & bTown 0?" in model.prompts[0]


@dataclass(frozen=True, kw_only=True)
class TakesAFlag(Options):
    device: str = option(one_of("a"), "")


class Undecorated(Options):
    mine: str = option(one_of("a"), "")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"name": "My Towns"}, "lower-case letters"),
        ({"tasks": ["towns"]}, "at least one TaskSpec"),
        ({"tasks": [TaskSpec("a"), TaskSpec("a")]}, "'a' is used twice"),
        ({"tasks": [TaskSpec("a", {"size": 3})]}, "must be texts"),
        ({"groups": [Group("all", ["hctqa_real"])]}, "must be tasks of this benchmark"),
        ({"method": "direct"}, "subclass of Method"),
        ({"scorers": {"corrected": exact}}, "metrics"),
        ({"scorers": scoring(exact, [Metric("failed")])}, "'failed' is used twice"),
        ({"generation": {"max_gen_toks": 0}}, "max_gen_toks must be"),
        ({"templates": "prompts/"}, "a Path, or a dict"),
        ({"options": TakesAFlag}, "'device' is taken"),
        ({"options": Undecorated}, "needs @dataclass"),
    ],
)
def test_a_wrong_definition_says_what_is_wrong(changes, words):
    with pytest.raises(DefinitionError, match=words):
        towns(**changes)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"load": lambda task, options: [question(0)]}, "must return a Corpus"),
        ({"load": loading([question(0, id=7)])}, "`id` is missing or wrong"),
        ({"load": loading([question(0, turns=[Turn("How many?", 7)])])}, "`turns` is missing or wrong"),
        ({"load": loading([question(0, facets={"year": 2020})])}, "`facets` is missing or wrong"),
        ({"load": loading([question(0, tables=["t.csv"])])}, "must be a TableRef"),
        ({"question": Aliased}, "says Aliased"),
        ({"pooling": Pooling(stratum="size")}, "one group of `size`"),
        ({"scorers": scoring(lambda reply, gold: 1.0)}, "must return a Score"),
        ({"scorers": scoring(lambda reply, gold: Score({}))}, "exactly these metrics: right"),
        ({"scorers": scoring(lambda reply, gold: Score({"right": float("nan")}))}, "nan"),
        ({"scorers": scoring(exact, [Metric("right", from_sums=sum)])}, "needs its statistics"),
    ],
)
def test_what_a_benchmarks_code_returns_is_checked(changes, words):
    with registry.registered(towns(**changes)), pytest.raises(DefinitionError, match=words):
        evaluate("towns", Chat("Oslo"))
