"""Runs the commands and the examples in the docs, with a loopback server in place of each model."""

import doctest
import json
import re
import shlex
import shutil
import sys

import evaluate
import pytest
from lm_eval.__main__ import cli_evaluate

import table_evals
from support import ROOT
from table_evals.core import registry
from table_evals.hub.metric_specs import buildable_metrics

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED = ROOT / "tests" / "stored" / "manual"  # the examples in the released manual
BLOCK = re.compile(r"^```(sh|python|yaml)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def with_server(words, server):
    """Replace each model that a command names."""
    backend, arguments = server.flags()[1::2]
    judge = {"model": backend, "model_args": arguments}
    for index, flag in enumerate(words[:-1]):
        if flag == "--metadata":
            options = json.loads(words[index + 1])["table_evals"]
            words[index + 1] = json.dumps({"table_evals": options | ({"judge": judge} if "judge" in options else {})})
        replacements = {
            "--model": backend,
            "--model-args": arguments,
            "--model_args": arguments,
            "--judge": json.dumps(judge),
        }
        words[index + 1] = replacements.get(flag, words[index + 1])
    return [re.sub(r"^Qwen/.*", "HuggingFaceTB/SmolLM2-135M-Instruct", word) for word in words]


def examples_on(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def pages_to_run():
    """Today's pages, and each released one whose examples are not the same as today's."""
    todays = [examples_on(page) for page in PAGES]
    released = [page for page in sorted(RELEASED.glob("*.md")) if examples_on(page) not in todays]
    return [page for page in PAGES + released if examples_on(page)]


@pytest.mark.model
@pytest.mark.parametrize("page", pages_to_run(), ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_commands_run_in_order(page, serve, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    server, ran = serve(lambda request: '<code>final_answer(1)</code>\nAnswer: ["x"]\nScore: 1'), 0
    for language, file_name, text in examples_on(page):
        if file_name:
            (tmp_path / file_name).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, {})
            ran += 1
        for line in text.replace("\\\n", " ").splitlines() if language == "sh" else ():
            program, *words = with_server(shlex.split(line, comments=True) or [""], server)
            ran += program in ("table-evals", "lm_eval")
            if program == "table-evals":
                cli(*words)
            elif program == "lm_eval":
                monkeypatch.setattr(sys, "argv", [program, *words])
                cli_evaluate()
    assert ran


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_every_option_is_documented():
    broken = []
    for page in [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *(ROOT / "lm_eval_tasks").rglob("README.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in anchors_of(path)):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []
    reference = (ROOT / "docs" / "options.md").read_text(encoding="utf-8")
    assert [name for name in registry.option_meanings() if f"`{name}`" not in reference] == []


@pytest.mark.parametrize("name", buildable_metrics())
def test_a_metrics_card_is_right_and_its_folder_loads_with_evaluate(name):
    folder = ROOT / "metrics" / name
    outcome = doctest.testfile(str(folder / "README.md"), module_relative=False, encoding="utf-8")
    assert outcome.attempted >= 4 and outcome.failed == 0
    metric = evaluate.load(str(folder), keep_in_memory=True)
    given = {"predictions": [metric.spec.example[0]], "references": [metric.spec.example[1]], "questions": ["q"]}
    more = {"judge": lambda prompts: ['{"score": 1}']} if name == "judge_score" else {}
    assert 1 in metric.compute(**{key: given[key] for key in metric.spec.inputs}, **more, rules="corrected").values()


def test_the_version_is_the_same_wherever_it_is_written():
    version = table_evals.__version__
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"version = {{{version}}}" in (ROOT / "README.md").read_text(encoding="utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
