"""The small model behind a real llama-server, with its default of four slots that share one context."""

import shutil

import pytest

from support import write_set
from support.models import evaluate, metrics
from support.real_server import check_real_server

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on the PATH"),
]


def test_it_needs_only_its_address_and_loses_nothing_to_a_shared_context(tmp_path, caplog):
    from perf.llama import llama_server, write_gguf

    write_gguf(weights := tmp_path / "small.gguf")
    tables = {f"t{n}.csv": "a,b\n" + "".join(f"{n},{row}\n" for row in range(50)) for n in range(4)}
    data = write_set(tmp_path / "set", [{"tables": name, "question": "Which?", "answer": 1} for name in tables], tables)
    with llama_server(weights, "-c", "1024") as url:
        check_real_server(url, "small", window=1024, weights=str(weights))
        arguments = {"model": "small", "base_url": url}
        harness = {"gen_kwargs": "max_gen_toks=4"}
        found = metrics(
            evaluate("table_evals_custom", "local-chat-completions", model_args=arguments, data=data, harness=harness)
        )
    assert (found["too_long"], found["failed"]) == (0, 0)
    assert "share one context" in caplog.text
