"""The README's command, with nothing but the model's name."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import SMALL_MODEL
from support.models import metrics, signature
from support.tiny_models import save_engine_model

TASK = "longtablebench_md_8k"


@pytest.fixture(autouse=True)
def two_questions(own_data):
    """A reply may take its whole budget, which is a minute on a CPU."""
    folder = own_data / "longtablebench" / "datasets" / "questions" / "8k"
    single = folder / "longtablebench_single.json"
    single.write_text(json.dumps(json.loads(single.read_text(encoding="utf-8"))[:2]), encoding="utf-8")
    (folder / "longtablebench_multi.json").write_text("[]", encoding="utf-8")


def run(model, folder):
    """The output's folder is only there for the test to read."""
    command = [Path(sys.executable).with_name("lm_eval"), "--tasks", TASK, "--model", "vllm"]
    # A CPU has no bfloat16 worth using, and would spend minutes on compiling.
    command += ["--model_args", f"pretrained={model},dtype=float32,enforce_eager=True", "--output_path", folder]
    subprocess.run(command, check=True)
    (path,) = folder.rglob("results_*.json")
    return json.loads(path.read_text(encoding="utf-8"))


def test_the_small_model(tmp_path):
    results = run(SMALL_MODEL, tmp_path)
    found = metrics(results, TASK)
    assert (found["failed"], found["too_long"], found["unfinished"]) == (0, 0, 0)
    assert "|template:chat|window:8192|generation:" in signature(results)


def test_a_template_that_opens_the_thinking(tmp_path):
    """The model never closes it, so nothing that it writes may be taken for an answer. Its weights are random."""
    from transformers import AutoTokenizer

    folder = tmp_path / "model"
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    tokenizer.chat_template += "{% if add_generation_prompt %}<think>\n{% endif %}"
    tokenizer.save_pretrained(folder)
    save_engine_model(folder, len(tokenizer))
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 2048}), encoding="utf-8")
    results = run(folder, tmp_path / "out")
    found = metrics(results, TASK)
    assert (found["failed"], found["too_long"], found["unfinished"], found["f1_corrected"]) == (0, 0, 1, 0)
    assert "|reasoning_reserved:682|" in signature(results)
