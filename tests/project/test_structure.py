"""What may import what, which code may name a benchmark, and where untyped records and patches of lm-eval may be."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from support import ROOT
from table_evals.core import registry

SOURCE = ROOT / "src" / "table_evals"
FOLDERS = ("dataset_builders", "lm_eval_tasks", "metrics", "prompts")
# From the bottom. A part imports only from the lines above its own.
LAYERS = [
    {"redaction"},
    {"errors", "moved", "prompts"},
    {"files"},
    {"scoring", "tables"},
    {"data"},
    {"options"},
    {"runtime", "sandbox"},
    {"synthetic"},
    {"api"},
    {"methods", "dataset_builders", "runs"},
    {"harness", "report", "hub"},
    {"metrics", "testing", "evaluation", "lm_eval_tasks", "autoload"},
    {"benchmarks"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}
LOADERS = {"import_module", "__import__", "resolve_name", "spec_from_file_location"}
# The modules that import a name which is only known when they run, and whose name it is.
LOADS_BY_NAME = {
    "__init__": "one of its own table's, which count as imports here",
    "moved": "the path that a user's program asked for",
    "api.registry": "a benchmark's, by its entry point",
    "hub.loading": "a metric's, from a benchmark's definition",
}
# Where JSON or YAML enters or leaves: files, the network, pipes, lm-eval and the page.
BOUNDARIES = """
    api.asking api.docs api.transcripts api.upstream benchmarks.hctqa.upstream benchmarks.longda.agent.config
    benchmarks.longda.outcome benchmarks.longda.upstream benchmarks.scitarc.upstream cli.run files
    data.question_set data.question_tables data.records dataset_builders.longtablebench dataset_builders.scitarc
    harness.aggregation harness.backends harness.judges harness.patches harness.saving harness.task harness.task_files
    hub.export hub.publishing options report runs.identity runs.logs runs.responses runs.seals runs.summary
    runtime.backend runtime.episode runtime.store runtime.transcript sandbox.inner.launcher sandbox.process
    sandbox.session scoring.longtablebench scoring.longtablebench_paper scoring.rules synthetic.domain
    synthetic.writer
"""


def modules():
    """Return each module's path by its name inside the package."""
    paths = {path.relative_to(SOURCE): path for path in SOURCE.rglob("*.py")}
    paths |= {path.relative_to(ROOT): path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")}
    return {".".join(name.with_suffix("").parts).removesuffix(".__init__"): path for name, path in paths.items()}


MODULES = modules()
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in MODULES.items()}


def called(node):
    return getattr(node.func, "id", None) or getattr(node.func, "attr", None) if isinstance(node, ast.Call) else None


def imported(name, tree):
    """Yield all that a module imports: at the top, inside functions, relatively, or by a literal name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ["table_evals", *name.split(".")[: -node.level]] if node.level else []
            yield from (".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names)
        elif called(node) in LOADERS and isinstance(node.args[0], ast.Constant):
            yield node.args[0].value.replace(":", ".")


def ours(name, tree):
    """Return the modules of ours that a module imports. The package itself gives only its version."""
    found = set()
    for target in imported(name, tree):
        parts = target.split(".")
        if parts[0] == "table_evals" and parts[1:] != ["__version__"]:
            known = [".".join(parts[1:end]) for end in range(len(parts), 1, -1) if ".".join(parts[1:end]) in MODULES]
            assert known, f"{name} imports {target}, which is an old path or a lazy name of the package"
            found.add(known[0])
    return found - {name}


def upwards(name, tree):
    part = name.split(".")[0]
    others = {target: target.split(".")[0] for target in ours(name, tree)}
    return sorted(target for target, other in others.items() if other != part and HEIGHT[other] >= HEIGHT[part])


def test_no_import_runs_upwards():
    assert {name: found for name, tree in TREES.items() if (found := upwards(name, tree))} == {}


@pytest.mark.parametrize(
    "code",
    [
        "def f():\n    from table_evals.harness import task",
        "import table_evals.harness.task",
        "importlib.import_module('table_evals.harness.task')",
        "resolve_name('table_evals.harness.task:EpisodeTask')",
        "from ..harness import task",
    ],
)
def test_the_check_sees_each_kind_of_import(code):
    assert upwards("runs.logs", ast.parse(code)) == ["harness.task"]


def test_no_import_runs_in_a_circle():
    TopologicalSorter({name: ours(name, tree) for name, tree in TREES.items()}).prepare()  # raises CycleError


def test_few_modules_import_a_name_that_cannot_be_checked():
    loaders = {
        name
        for name, tree in TREES.items()
        for node in ast.walk(tree)
        if called(node) in LOADERS and not isinstance(node.args[0], ast.Constant)
    }
    assert {name for name in loaders if not name.startswith("sandbox.inner")} == set(LOADS_BY_NAME)


def test_the_sandboxs_inside_imports_nothing_of_ours_and_benchmarks_do_not_import_each_other():
    for name, tree in TREES.items():
        if name.startswith("sandbox.inner") or name.split(".")[0] in ("scoring", "tables"):
            assert {target.split(".")[0] for target in ours(name, tree)} <= {name.split(".")[0]} - {"sandbox"}, name
        if name.startswith("benchmarks."):
            others = {target.split(".")[1] for target in ours(name, tree) if target.startswith("benchmarks.")}
            assert others <= {name.split(".")[1]}, name


def test_only_the_harness_imports_lm_eval_and_only_one_module_patches_it():
    patchers = set()
    for name, tree in TREES.items():
        theirs = {target.split(".")[-1] for target in imported(name, tree) if target.startswith("lm_eval")}
        assert not theirs or name.startswith("harness."), name
        for node in ast.walk(tree) if name.startswith("harness.") else ():
            is_stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            owner = ast.unparse(node).split(".")[0] if is_stored else None
            is_set = called(node) in ("setattr", "addFilter") or (
                called(node) == "update" and "vars(" in ast.unparse(node)
            )
            if owner in theirs | {"lm_eval"} or is_set:
                patchers.add(name)
    assert patchers == {"harness.patches"}


def test_shared_code_names_no_benchmark():
    """A benchmark's own files are those with its name in their path. Question sets are a format, as well."""
    named = [one for one in registry.ours() if not one.own_data_task]
    spellings = {spelt.lower() for one in named for spelt in (one.name, one.title)}
    spellings |= {task.name for one in registry.ours() for task in one.tasks}
    spellings |= {name for one in registry.ours() for name in (one.reward_name, *one.metric_classes)}
    spellings |= {f'"{one.name}"' for one in registry.ours()}
    pattern = re.compile("|".join(map(re.escape, spellings)), re.IGNORECASE)
    shared = [
        path
        for path in SOURCE.rglob("*")
        if path.suffix in (".py", ".jinja", ".js", ".css")
        and not any(one.name in path.relative_to(SOURCE).as_posix() for one in named)
        and path.relative_to(SOURCE).parts[0] not in ("benchmarks", "moved.py")
    ]
    assert len(shared) > 150
    found = {path.relative_to(SOURCE).as_posix(): pattern.findall(path.read_text(encoding="utf-8")) for path in shared}
    assert {name: words for name, words in found.items() if words} == {}


def test_untyped_records_are_only_where_json_enters_or_leaves():
    texts = {name: path.read_text(encoding="utf-8") for name, path in MODULES.items()}
    spelt_out = [line for text in texts.values() for line in re.findall(r".*(?:dict|Mapping)\[str, Any\].*", text)]
    assert {line.partition(" = ")[0] for line in spelt_out} == {"JsonObject", "Settings", "Arguments", "Loaded"}
    allowed = tuple(f"{name}." for name in BOUNDARIES.split())
    assert [name for name, text in texts.items() if "JsonObject" in text and not f"{name}.".startswith(allowed)] == []


@pytest.mark.slow
def test_the_benchmarks_of_speed_still_import():
    subprocess.run([sys.executable, "-c", "import perf.__main__"], cwd=ROOT, check=True)
