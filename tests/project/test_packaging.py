"""The package as it is installed."""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import ROOT, SMALL_MODEL
from table_evals import errors

SOURCE = ROOT / "src" / "table_evals"
FOLDERS = ("dataset_builders", "lm_eval_tasks", "metrics", "prompts")
CONTRACT = ("f1", "cc", "f1_corrected", "cc_corrected", "answered", "too_long", "unfinished")


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_help_import_and_the_hook_load_nothing_heavy():
    loaded = "import sys; print(*sorted({name.partition('.')[0] for name in sys.modules}))"
    assert "table_evals" in run(sys.executable, "-c", loaded).split()
    script = f"import table_evals.cli.main as m; m.parser().format_help(); {loaded}"
    assert not {"torch", "lm_eval", "numpy", "datasets", "transformers"} & set(
        run(sys.executable, "-c", script).split()
    )


@pytest.mark.slow
def test_the_hook_can_be_switched_off_and_include_path_still_works(cli):
    script = """import sys; from lm_eval.tasks import TaskManager
for path in (None, sys.argv[1]):
    print("longda" in TaskManager(include_defaults=False, include_path=path).all_tasks, end=" ")"""
    for switch, expected in (("", "True True"), ("1", "False True")):
        environment = os.environ | {"TABLE_EVALS_NO_AUTOLOAD": switch}
        assert run(sys.executable, "-c", script, cli("path").strip(), env=environment).strip() == expected


@pytest.mark.slow
def test_lm_evals_own_tasks_are_indexed_unless_a_command_names_only_ours():
    script = """from lm_eval.config.evaluate_config import EvaluatorConfig
from lm_eval.tasks import TaskManager
for tasks in ("longda,hctqa", "longda,gsm8k"):
    print("gsm8k" in EvaluatorConfig(tasks=[tasks]).process_tasks().all_tasks)"""
    assert run(sys.executable, "-c", script).split() == ["False", "True"]


@pytest.mark.slow
def test_data_loads_and_scores_and_the_dummy_model_runs_without_the_extras(tmp_path):
    script = """import sys
from importlib.machinery import PathFinder
absent, find = {"torch", "transformers", "smolagents", "bm25s", "pypdfium2", "vllm"}, PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in absent else find(name, *more)
import table_evals
golds = list(table_evals.load_dataset("hctqa", messages=True)["reference"])
print(len(table_evals.load_dataset("longda", messages=True)))
print(table_evals.load_metric("hct_f1").compute(predictions=golds, references=golds, rules="corrected")["f1"])
from table_evals.cli.main import main
sys.exit(main(["run", "--tasks", "hctqa_real", "--model", "dummy", "--out", sys.argv[1]]))"""
    printed = run(sys.executable, "-c", script, tmp_path)
    assert printed.split()[:2] == ["3", "1.0"]
    assert "f1_corrected 0.0000" in printed


def test_the_vllm_extra_brings_what_vllm_vlm_imports():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    module = Path(find_spec("lm_eval").origin).with_name("models") / "vllm_vlms.py"
    assert "ray" in set(imports(module)) & set(extras["vllm"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tasks", "hctqa_real", "--model", "vllm"], 'pip install ".[vllm]"'),
        (["--tasks", "hctqa_rael", "--model", "hf"], "Did you mean hctqa_real"),
        (["--tasks", "hctqa_real", "--model", "nothing"], "nothing"),
        (["--tasks", "hctqa_real"], "Give --model"),
        (["--tasks", "table_evals_custom", "--model", "hf"], "needs the option `data`"),
    ],
)
def test_a_users_mistake_is_one_message(cli, tmp_path, monkeypatch, flags, message):
    monkeypatch.setattr(errors, "find_spec", lambda name: None if name == "vllm" else name)
    printed = cli("run", *flags, "--out", tmp_path, fails=True)
    assert message in printed.splitlines()[-1] and "Traceback" not in printed


@pytest.fixture(scope="module")
def source_copy(tmp_path_factory):
    """The working tree as a new repository, so that a build leaves nothing in this one."""
    folder = tmp_path_factory.mktemp("source") / "table-evals"
    anywhere = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "shared")
    shutil.copytree(
        ROOT, folder, ignore=lambda at, names: anywhere(at, names) | ({"runs"} if at == str(ROOT) else set())
    )
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-qm", "Copy", cwd=folder)
    return folder


@pytest.mark.model
@pytest.mark.parametrize("form", ["sdist", "git"])
def test_an_installed_package_runs_the_main_job_outside_the_checkout(source_copy, tmp_path, form):
    wanted = f"git+{source_copy.as_uri()}"
    if form == "sdist":  # `build` makes the sdist, and then the wheel from it
        run(sys.executable, "-m", "build", "--outdir", tmp_path, source_copy)
        names = zipfile.ZipFile(wanted := next(tmp_path.glob("*.whl"))).namelist()
        assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"table_evals", "table_evals.pth"}
        files = [(p, p.relative_to(source_copy / "src")) for p in (source_copy / "src/table_evals").rglob("*")]
        files += [
            (p, "table_evals" / p.relative_to(source_copy)) for f in FOLDERS for p in (source_copy / f).rglob("*")
        ]
        assert {name.as_posix() for path, name in files if path.is_file() and path.suffix != ".pyc"} <= set(names)
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", wanted)
    # The dependencies are borrowed from this environment. Its own `.pth` files are not read that way.
    (next((tmp_path / "venv").rglob("site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib"), "utf-8"
    )
    assert run(python.with_name("table-evals"), "path", cwd=tmp_path).startswith(str(tmp_path / "venv"))
    model = ["--model", "hf", "--model_args", f"pretrained={SMALL_MODEL},dtype=float32", "--device", "cpu"]
    table = run(
        python,
        "-m",
        "lm_eval",
        "--tasks",
        "hctqa_real",
        *model,
        "--limit",
        2,
        "--gen_kwargs",
        "max_gen_toks=16",
        cwd=tmp_path,
    )
    assert all(f"|{metric} " in table for metric in CONTRACT)
