"""The example plug-in, installed by pip and used from outside the checkout, as the manual tells."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support import ROOT, SMALL_MODEL, json_lines
from support.server import prompt_of

EXAMPLE = ROOT / "examples" / "plugin"
MANUAL = ROOT / "docs" / "adding-a-benchmark.md"
STORED = ROOT / "tests" / "stored"
EDITIONS = {"today": (EXAMPLE, MANUAL), "released": (STORED / "plugin", STORED / "manual" / MANUAL.name)}
LEFT_BY_TOOLS = shutil.ignore_patterns("__pycache__", "*.egg-info", "build", ".*")


@pytest.fixture(scope="module", params=EDITIONS)
def edition(request):
    return EDITIONS[request.param]


@pytest.fixture(scope="module")
def copy(edition, tmp_path_factory):
    return shutil.copytree(edition[0], tmp_path_factory.mktemp("plugin") / "source", ignore=LEFT_BY_TOOLS)


@pytest.fixture(scope="module")
def site(copy):
    source = shutil.copytree(copy, copy.with_name("built"))
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", copy.with_name("site"), source]
    subprocess.run(pip, check=True)
    return copy.with_name("site")


@pytest.fixture
def python(site, tmp_path):
    def run(*words):
        paths = os.pathsep.join(filter(None, (str(site), os.environ.get("PYTHONPATH"))))
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-3000:]
        return done.stdout

    return run


def test_it_has_at_most_four_small_files_and_the_manual_quotes_them(tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "source", ignore=LEFT_BY_TOOLS)
    texts = [path.read_text(encoding="utf-8") for path in copy.rglob("*") if path.is_file()]
    assert len(texts) <= 4
    assert max(text.count("\n") for text in texts) < 100
    walk = MANUAL.read_text(encoding="utf-8").partition("## More that a definition can have")[0]
    quoted = re.findall(r"^```(?:py|toml)\n(.*?)^```", walk, re.MULTILINE | re.DOTALL)
    assert len(quoted) >= 5
    assert [block for block in quoted if not any(block in text for text in texts)] == []


@pytest.mark.slow
def test_the_manuals_commands_run_and_its_own_test_passes(python, edition, copy, serve, tmp_path):
    manual = edition[1].read_text(encoding="utf-8")
    server = serve(lambda request: "It is this one.\nAnswer: **easby**" if "Skua?" in prompt_of(request) else "")
    commands = re.findall(r"^\$ table-evals (.*)", manual.replace("\\\n", ""), re.MULTILINE)
    for command in commands:
        words = shlex.split(re.sub(r"--model hf.*?cpu", shlex.join(map(str, server.flags())), command))
        python("-m", "table_evals", *words)
    (line,) = json_lines(python("-m", "table_evals", "score", "runs/example", "--json"))
    assert (line["task"], line["n"], line["metrics"]["accuracy"]) == ("plugin_example", 4, 0.25)
    assert "|question_kind:lookup|" in line["signature"]
    (script,) = re.findall(r"^```pycon\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    (tmp_path / "session.txt").write_text(script, encoding="utf-8")
    python("-m", "doctest", "session.txt")
    test = shutil.copy(copy / "test_plugin_example.py", tmp_path)
    assert "1 passed" in python("-m", "pytest", "-q", "-p", "no:cacheprovider", test)


@pytest.mark.model
def test_plain_lm_eval_runs_it_with_a_real_model(python):
    model = ["--model", "hf", "--model_args", f"pretrained={SMALL_MODEL},dtype=float32", "--device", "cpu"]
    table = python("-m", "lm_eval", "--tasks", "plugin_example", *model, "--gen_kwargs", "max_gen_toks=8")
    assert re.search(r"\|plugin_example *\| *1\|answers\| *0\|accuracy", table)
