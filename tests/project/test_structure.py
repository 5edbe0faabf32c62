"""What may import what, which code may name a benchmark, and where untyped records and patches of lm-eval may be."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter

import pytest

from support import ROOT
from table_evals import api
from table_evals.core import registry

SOURCE = ROOT / "src" / "table_evals"
FOLDERS = ("dataset_builders", "lm_eval_tasks", "metrics", "prompts")
# From the bottom. A part imports only from the lines above its own.
LAYERS = [
    {"redaction"},
    {"errors", "prompts"},
    {"files", "answers"},
    {"tables"},
    {"options", "records", "data"},
    {"runtime", "sandbox"},
    {"databases"},
    {"own_data"},
    {"generators", "api"},
    {"core", "dataset_builders"},
    {"methods", "results"},
    {"harness", "report"},
    {"hub", "evaluation", "gating", "lm_eval_tasks", "autoload"},
    {"benchmarks", "testing", "cli"},
    {"__init__"},
    {"metrics", "__main__"},
]
# What a benchmark may import beside `api` and `methods`: parts that know nothing of tasks, runs or lm-eval.
LIBRARIES = {"answers", "data", "databases", "files", "generators", "own_data", "records", "sandbox", "tables"}
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}
LOADERS = {"import_module", "__import__", "resolve_name", "spec_from_file_location"}
# The modules that import a name which is only known when they run, and whose name it is.
LOADS_BY_NAME = {
    "__init__": "one of its own table's, which count as imports here",
    "core.registry": "a benchmark's, by its entry point",
    "harness.compatibility": "one of lm-eval's, to see that it is there",
}
# Where JSON or YAML enters or leaves: files, the network, pipes, lm-eval and the page.
BOUNDARIES = """
    api.asking api.transcripts api.upstream benchmarks.hctqa.upstream benchmarks.longda.agent.config
    benchmarks.longda.outcome benchmarks.longda.upstream benchmarks.longtablebench.paper_rules
    benchmarks.longtablebench.rules benchmarks.scitarc.upstream cli.run cli.run_config
    core.docs dataset_builders.longtablebench
    dataset_builders.scitarc files generators.hct.domain generators.writer harness.aggregation harness.arguments
    harness.backends harness.judges harness.launch harness.patches harness.saving harness.task harness.task_files
    hub.llama_factory hub.publishing options own_data.question_file own_data.question_set own_data.table_files
    records report results.checksums
    results.identity results.logs results.summary results.upstream_files runtime.backend runtime.episode runtime.store
    runtime.tools runtime.transcript sandbox.inner.launcher sandbox.process sandbox.session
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
    """Return the modules of ours that a module imports. `__version__` counts as none."""
    found = set()
    for target in imported(name, tree):
        parts = target.split(".")
        if target == "table_evals":
            found.add("__init__")
        elif parts[0] == "table_evals" and parts[1:] != ["__version__"]:
            known = [".".join(parts[1:end]) for end in range(len(parts), 1, -1) if ".".join(parts[1:end]) in MODULES]
            assert known, f"{name} imports {target}, which is a lazy name of the package"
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
    assert upwards("results.logs", ast.parse(code)) == ["harness.task"]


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


def test_the_sandboxs_inside_imports_nothing_of_ours():
    inside = {name: tree for name, tree in TREES.items() if name.startswith("sandbox.inner")}
    assert inside and not any(ours(name, tree) for name, tree in inside.items())


@pytest.mark.parametrize(("part", "allowed"), [("tables", {"tables", "answers"}), ("answers", {"answers", "errors"})])
def test_the_pure_parts_stand_alone(part, allowed):
    inside = {name: tree for name, tree in TREES.items() if name.split(".")[0] == part}
    assert {target.split(".")[0] for name, tree in inside.items() for target in ours(name, tree)} == allowed


@pytest.mark.parametrize("name", [name for name in TREES if name.startswith(("benchmarks.", "dataset_builders."))])
def test_a_benchmark_needs_no_more_than_a_plug_in_can_import(name):
    own = name.split(".")[1].split("_")[0]
    for target in ours(name, TREES[name]) - {"api", "dataset_builders"}:
        part, _, rest = target.partition(".")
        assert part in LIBRARIES | {"methods"} or (part in ("benchmarks", "dataset_builders") and rest.startswith(own))
    from_api = {target for target in imported(name, TREES[name]) if target.startswith("table_evals.api.")}
    assert from_api <= {f"table_evals.api.{exported}" for exported in api.__all__}


def test_no_two_types_have_one_name():
    names = Counter(node.name for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_class_is_made_at_run_time_and_nothing_is_mocked():
    for name, tree in TREES.items():
        assert not [target for target in imported(name, tree) if target.startswith("unittest")], name
        for node in ast.walk(tree):
            assert called(node) not in ("make_dataclass", "new_class", "defstruct"), name
            assert called(node) != "type" or len(node.args) == 1, name
            if isinstance(node, ast.FunctionDef):
                assert not any(isinstance(inner, ast.ClassDef) for inner in ast.walk(node)), f"{name}.{node.name}"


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
    """Question sets are a format as well as a benchmark, so they may be named."""
    named = [one for one in registry.ours() if not one.own_data_task]
    spellings = {spelt.lower() for one in named for spelt in (one.name, one.title)}
    spellings |= {task.name for one in registry.ours() for task in one.tasks}
    spellings |= {
        name for one in registry.ours() for name in (one.reward_name, *(metric.name for metric in one.evaluate_metrics))
    }
    spellings |= {f'"{one.name}"' for one in registry.ours()}
    pattern = re.compile("|".join(map(re.escape, spellings)), re.IGNORECASE)
    shared = [
        path
        for path in SOURCE.rglob("*")
        if path.suffix in (".py", ".jinja", ".js", ".css") and path.relative_to(SOURCE).parts[0] != "benchmarks"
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
