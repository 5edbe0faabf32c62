"""A task that cannot be asked in some way says so before the weights load."""

import sys

import pytest
from lm_eval._cli import HarnessCLI
from lm_eval.tasks import TaskManager

from support import EXAMPLE
from support.models import Chat, evaluate, signature
from support.plugins import loading, question, towns
from table_evals.api import TaskSpec, TextTable
from table_evals.benchmarks.longtablebench.paper_table import PAPER_TABLE, RELEASE_SIZE
from table_evals.core.task import Task
from table_evals.errors import InputError
from table_evals.harness import patches
from table_evals.methods import Direct


@pytest.fixture
def no_weights(monkeypatch):
    monkeypatch.setattr("lm_eval.models.dummy.DummyLM.__init__", lambda self: pytest.fail("the model was loaded"))


@pytest.mark.parametrize(
    ("task", "flags", "words"),
    [
        ("scitarc_none_language", "--method sql", "cannot take method=sql, as its tables are LaTeX"),
        ("scitarc_none_language", "--num_fewshot 2", "It can take method=direct and repeats."),
        ("longda", "--perturb transpose", "cannot take perturb=transpose, as it has a method of its own"),
        ("hctqa_real_image", "--method direct,python", "It can take method=direct, method=cot, perturb and repeats."),
        ("longtablebench_md_8k", "--method sql --history gold", "`history` or `history_role` is given"),
        ("longtablebench_md_8k", "--format md,csv", "cannot take a list for --format"),
        ("hctqa_real", "--repeats 4", "with greedy decoding"),
        ("hctqa_real", "--method cot,sqll", "direct, cot, sql, python"),
        ("hctqa_real", "--price 3", "dollars per million tokens"),
    ],
)
def test_run_refuses(cli, no_weights, tmp_path, task, flags, words):
    assert words in cli("run", "--tasks", task, "--model", "dummy", "--out", tmp_path, *flags.split(), fails=True)


@pytest.mark.parametrize("flags", [["--num_fewshot", "1"], ["--metadata", '{"table_evals": {"method": "cot"}}']])
def test_plain_lm_eval_refuses(monkeypatch, no_weights, flags):
    import lm_eval.config.evaluate_config  # noqa: F401

    patches.add_our_tasks(TaskManager)
    monkeypatch.setattr(sys, "argv", ["lm_eval", "run", "--tasks", "scitarc_none_language", "--model", "dummy", *flags])
    command = HarnessCLI()
    with pytest.raises(InputError, match="scitarc_none_language cannot take"):
        command.execute(command.parse_args())


class OwnPrompt(Direct):
    def first_request(self, question):
        return super().first_request(question)


class OwnTables(Direct):
    def tables(self, question):
        return "its own text"


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"method": OwnPrompt}, {"method": "cot"}, "its own `first_request`"),
        ({"method": OwnTables}, {"perturb": "transpose"}, "its own `tables`"),
        ({"load": loading([question(0, tables=[TextTable("a b", "md")])])}, {"method": "sql"}, "no grid of cells"),
    ],
)
def test_an_option_that_a_plug_in_would_ignore_is_refused(changes, options, words):
    with pytest.raises(InputError, match=words):
        Task(towns(**changes), TaskSpec("towns"), options)


@pytest.mark.parametrize("fields", [{}, {"method": "sql"}, {"shots": "2"}, {"perturb": "transpose"}])
def test_only_a_plain_run_is_ranked_among_published_ones(fields):
    assert (PAPER_TABLE.ranking.obstacle(RELEASE_SIZE, [fields]) is None) == (not fields)


def test_the_defaults_change_neither_a_prompt_nor_the_signature():
    defaults = {"method": "direct", "attempts": 2, "shots": 0, "repeats": 1, "perturb": "none"}
    models = [Chat("7"), Chat("7")]
    plain = evaluate("table_evals_custom", models[0], data=EXAMPLE)
    assert signature(evaluate("table_evals_custom", models[1], data=EXAMPLE, **defaults)) == signature(plain)
    assert models[0].prompts == models[1].prompts
    assert not any(f"|{name}:" in signature(plain) for name in defaults)
