"""Built datasets and Spaces, and their upload to a loopback stand-in for the Hub."""

import base64
import json
import os
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import datasets
import evaluate
import pytest
from huggingface_hub import DatasetCard, SpaceCard
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import table_evals
from support.server import Raw, python_with_hub
from table_evals.core import registry
from table_evals.hub import publishing
from table_evals.hub.metric_specs import buildable_metrics
from table_evals.hub.publishing import buildable
from table_evals.options import SplitOptions


def test_a_built_dataset_is_plain_files_and_mixed_golds_read_back(cli, tmp_path):
    cli("build", "longtablebench", "--out", tmp_path / "built")
    assert {path.suffix for path in (tmp_path / "built").rglob("*.*")} == {".md", ".parquet"}
    built = datasets.load_dataset(str(tmp_path / "built"), "8k", split="test", cache_dir=str(tmp_path))
    golds = [json.loads(gold) for row in built for gold in row["references"]]
    assert [340, 410, 265] in golds and ["ferry", "ferry", "tug"] in golds and any(isinstance(g, dict) for g in golds)


@pytest.mark.parametrize("name", buildable())
def test_a_build_loads_with_datasets_and_has_a_valid_card(cli, tmp_path, name):
    cli("build", name, "--out", out := tmp_path / "built")
    card = DatasetCard.load(out / "README.md")
    assert card.data.license and all(
        part in card.text for part in ("## Credit", "## Fields", "## Known faults", "## Citation")
    )
    for config in (entry["config_name"] for entry in card.data.configs if entry["config_name"] != "tables"):
        split = "test" if issubclass(registry.definition(name).options, SplitOptions) else "all"
        built = datasets.load_dataset(str(out), config, split=split, cache_dir=str(tmp_path))
        assert sorted(built["reference"]) == sorted(table_evals.load_dataset(name, config)["reference"])


def test_a_rebuild_is_not_served_stale_and_a_strangers_folder_is_not_overwritten(cli, own_data, tmp_path):
    def first_gold():
        cli("build", "longda", "--out", tmp_path / "built")
        return datasets.load_dataset(str(tmp_path / "built"), cache_dir=str(tmp_path))["test"][0]["reference"]

    queries = own_data / "longda" / "benchmark.csv"
    assert first_gold() == "14.5"
    queries.write_text(queries.read_text("utf-8").replace("14.5", "15.5"), encoding="utf-8")
    assert first_gold() == "15.5" and "--force" in cli("build", "longda", "--out", own_data, fails=True)


@pytest.mark.parametrize(
    ("name", "kind", "wanted"), [("longda", "dataset", "all/test.parquet"), ("hct_f1", "space", "app.py")]
)
def test_push_uploads_the_built_files_and_no_others(serve, tmp_path, name, kind, wanted):
    def hub(request):
        if "/preupload/" in request["path"]:
            return Raw(
                200,
                {
                    "files": [
                        {"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in request["files"]
                    ]
                },
            )
        address = f"{server.url}/{kind}s/me/repo"
        return Raw(200, {"url": address, "commitUrl": f"{address}/commit/{'a' * 40}", "commitOid": "a" * 40})

    server, out = serve(hub), tmp_path / "out"
    out.mkdir()
    (out / "secret.txt").write_text("not for the Hub", encoding="utf-8")
    python_with_hub(
        server, "-m", "table_evals", "build", name, "--out", out, "--force", "--push", "me/repo", HF_HOME=str(tmp_path)
    )
    assert next(request for request in server.requests if request["path"] == "/api/repos/create")["type"] == kind
    lines = [json.loads(line) for r in server.requests if "/commit/" in r["path"] for line in r["data"].splitlines()]
    sent = {
        line["value"]["path"]: base64.b64decode(line["value"]["content"]) for line in lines if line["key"] == "file"
    }
    assert sent[wanted] == (out / wanted).read_bytes() and "README.md" in sent and "secret.txt" not in sent
    assert kind == "dataset" or SpaceCard.load(out / "README.md").data.sdk == "gradio"


def installed_with(requirements):
    """Return the names of the packages that pip would install for these requirements, Gradio's aside."""
    found = set()
    waiting = list(requirements)
    while waiting:
        requirement = Requirement(waiting.pop())
        name = canonicalize_name(requirement.name)
        extras = requirement.extras or {""}
        if name != "gradio" and (name, *extras) not in found:
            found.add((name, *extras))
            for text in metadata.requires(name) or ():
                marker = Requirement(text).marker
                if not marker or any(marker.evaluate({"extra": extra}) for extra in extras):
                    waiting.append(text)
    return {name for name, *_ in found}


SPACE = """
import os, sys
import evaluate, table_evals.hub.space
assert os.path.abspath(table_evals.__path__[0]).startswith(os.getcwd())
metric = evaluate.load(f"./{sys.argv[1]}.py", keep_in_memory=True)
given = {"predictions": [metric.spec.example[0]], "references": [metric.spec.example[1]]}
if "questions" in metric.spec.inputs:
    given |= {"questions": ["q"]}
if sys.argv[1] == "judge_score":
    given |= {"judge": lambda prompts: ["Score: 1"]}
for rules in ("paper", "corrected"):
    print(max(metric.compute(**given, rules=rules).values()))
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", buildable_metrics())
def test_a_space_scores_with_only_its_own_requirements(cli, tmp_path, name):
    cli("build", name, "--metric", "--out", space := tmp_path / "space")
    present = installed_with((space / "requirements.txt").read_text(encoding="utf-8").splitlines())
    (site := tmp_path / "site-packages").mkdir()  # dill knows libraries by this name
    for entry in {file.parts[0] for package in present for file in metadata.files(package)} - {".."}:
        (site / entry).symlink_to(Path(sysconfig.get_path("purelib")) / entry)
    libraries = {"PYTHONPATH": str(site), "HF_HOME": str(tmp_path)}
    command = [sys.executable, "-S", "-c", SPACE, name]  # with -S, no other package is found
    done = subprocess.run(command, cwd=space, env=os.environ | libraries, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    assert float(done.stdout.split()[-1]) > 0


def test_a_push_that_needs_a_paid_plan_says_so(serve, tmp_path):
    server = serve(lambda request: Raw(402, {"error": "Payment Required"}))
    script = f"""import sys
from table_evals.cli.main import main
sys.stderr = sys.stdout
main(["build", "hct_f1", "--out", {str(tmp_path / "built")!r}, "--push", "me/repo"])"""
    printed = python_with_hub(server, "-c", script)
    assert "paid plan" in printed
    assert "Log in" not in printed


@pytest.mark.parametrize("folder", ["hct_f1", "mine", "my-metric"])
def test_a_built_metric_loads_whatever_its_folder_is_named(cli, tmp_path, folder):
    cli("build", "hct_f1", "--out", tmp_path / folder)
    metric = evaluate.load(str(tmp_path / folder), keep_in_memory=True)
    assert metric.compute(predictions=["7", "8"], references=["{7}", "{7}"])["f1"] == 0.5


def test_a_metric_has_a_script_under_its_repositorys_name(tmp_path):
    assert "table_f1.py" in publishing.write_metric("hct_f1", tmp_path, "me/table_f1")


def test_a_metric_with_no_card_is_refused_with_the_way_to_load_it(cli, tmp_path):
    assert "load_metric('question_set_f1')" in cli("build", "question_set_f1", "--out", tmp_path, fails=True)
