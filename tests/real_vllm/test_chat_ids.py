"""The token ids that we give the engine are those of its own `chat`."""

import shutil
from importlib import metadata
from pathlib import Path

import pytest

from support import SMALL_MODEL, write_set
from support.models import evaluate, transcripts
from support.real_vllm import ENGINE, SHORT, running
from support.tiny_models import save_engine_model
from table_evals.harness.backends.chat_templates import as_dicts
from table_evals.harness.backends.vllm import stream as vllm_stream
from table_evals.harness.connection import connect
from table_evals.harness.patches import TEMPLATE_ARGUMENTS
from table_evals.options import Options
from table_evals.runtime.episode import Message, Request
from table_evals.runtime.model import Model
from table_evals.runtime.settings import normalise
from table_evals.runtime.tokens import load_pretrained

TEMPLATES = sorted(Path(metadata.distribution("trl").locate_file("trl/chat_templates")).glob("*.jinja"))
TABLE = "".join(f"| Tromsø {row} | {row * 7} |\n" for row in range(70))  # long enough to be tokenized apart
FIRST_TURN = (Message("system", "Be brief."), Message("user", f"{TABLE}\nWhich town?"))
SECOND_TURN = (*FIRST_TURN, Message("assistant", "Oslo"), Message("user", "And then?"))


def engine(folder, **arguments):
    from lm_eval.models.vllm_causallms import VLLM

    return running(VLLM(str(folder), **ENGINE, **arguments))


def ids_of_its_chat(lm, messages, arguments):
    from vllm import SamplingParams

    (output,) = lm.model.chat(messages, SamplingParams(max_tokens=1), use_tqdm=False, chat_template_kwargs=arguments)
    return output.prompt_token_ids


def check_ids(lm, arguments):
    """Return our ids for the first turn."""
    model = connect(lm, Options(), {})
    calls = [model.prepare(Request(turn, normalise({"max_gen_toks": 4}), TABLE)) for turn in (FIRST_TURN, SECOND_TURN)]
    for call in calls:
        assert call.ids == ids_of_its_chat(lm, as_dicts(call.messages), arguments)
        assert "Be brief." in lm.tokenizer.decode(call.ids)
    return calls[0].ids


def check_a_run(lm, folder, monkeypatch, arguments):
    """What reaches the engine in a whole run, fed or in lm-eval's batches, is its own chat too."""
    data = write_set(folder / "set", [{"question": "Which town?", "answer": 1}], {"t.csv": TABLE.replace("|", ",")})
    seen = []
    read = vllm_stream._completion
    monkeypatch.setattr(vllm_stream, "_completion", lambda output: seen.append(output) or read(output))
    prepared = []
    prepare = Model.prepare
    monkeypatch.setattr(
        Model, "prepare", lambda *given, **more: prepared.append(prepare(*given, **more)) or prepared[-1]
    )
    fed = evaluate("table_evals_custom", lm, data=data, harness=SHORT, reasoning=0)
    batched = evaluate("table_evals_custom", lm, data=data, harness=SHORT, reasoning=0, feed=False)
    (step,) = transcripts(fed)["1"]["steps"]
    (same,) = transcripts(batched)["1"]["steps"]
    assert seen[0].prompt_token_ids == ids_of_its_chat(lm, as_dicts(prepared[0].messages), arguments)
    assert (step.get("text"), step["prompt_tokens"]) == (same.get("text"), same["prompt_tokens"])


class TestJinja:
    @pytest.fixture(scope="class")
    @classmethod
    def lm(cls, tmp_path_factory):
        """Its tokenizer adds a start token, as Llama's does. A template that writes one must not get two."""
        folder = tmp_path_factory.mktemp("model")
        tokenizer = load_pretrained(SMALL_MODEL)
        save_engine_model(folder, len(tokenizer))
        type(tokenizer).from_pretrained(SMALL_MODEL, add_bos_token=True).save_pretrained(folder)
        with engine(folder, chat_template_args={"enable_thinking": False}) as lm:
            assert lm.tokenizer.encode("a")[0] == tokenizer.bos_token_id
            yield lm

    @pytest.fixture
    def use(self, lm, monkeypatch):
        def use(path):
            monkeypatch.setattr("vllm.renderers.hf._CONTENT_FORMATS", {})  # vLLM remembers one for each model
            for tokenizer in (lm.tokenizer, lm.model.get_tokenizer()):
                monkeypatch.setattr(tokenizer, "chat_template", path.read_text(encoding="utf-8"))

        return use

    @pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: path.stem)
    def test_a_template_of_trl(self, lm, use, path, monkeypatch):
        use(path)
        for arguments in ({}, {"enable_thinking": True}, {"enable_thinking": False}):
            monkeypatch.setattr(lm, TEMPLATE_ARGUMENTS, arguments)
            check_ids(lm, arguments)

    @pytest.mark.parametrize("name", ["glm4moe", "nemotron_3_nano"])
    def test_thinking_is_on_unless_the_user_turns_it_off(self, lm, use, name, monkeypatch, tmp_path):
        use(TEMPLATES[0].with_stem(name))
        assert "</think>" in lm.tokenizer.decode(check_ids(lm, {"enable_thinking": False}))
        monkeypatch.setattr(lm, TEMPLATE_ARGUMENTS, {})
        assert "</think>" not in lm.tokenizer.decode(check_ids(lm, {}))
        check_a_run(lm, tmp_path, monkeypatch, {})


def test_mistrals_own_tokenizer(tmp_path, monkeypatch):
    tekken = metadata.distribution("mistral_common").locate_file("mistral_common/data/tekken_240911.json")
    save_engine_model(tmp_path / "model", 2**17)
    shutil.copy(tekken, tmp_path / "model" / "tekken.json")
    with engine(tmp_path / "model", tokenizer_mode="mistral") as lm:
        assert check_ids(lm, {})[:2] == [1, 3]  # <s>[INST]
        check_a_run(lm, tmp_path, monkeypatch, {})
        for switch in (True, False):
            monkeypatch.setattr(lm, "enable_thinking", switch)
            check_ids(lm, {"enable_thinking": switch})


@pytest.mark.parametrize("mode", ["deepseek_v32", "deepseek_v4"])
def test_a_chat_that_vllm_encodes_without_a_template(mode, tmp_path, monkeypatch):
    tokenizer = load_pretrained(SMALL_MODEL)
    save_engine_model(tmp_path / "model", len(tokenizer))
    tokenizer.save_pretrained(tmp_path / "model")
    (tmp_path / "model" / "chat_template.jinja").unlink()
    with engine(tmp_path / "model", tokenizer_mode=mode) as lm:
        assert "Assistant" in lm.tokenizer.decode(check_ids(lm, {}))
        check_a_run(lm, tmp_path, monkeypatch, {})
        monkeypatch.setattr(lm, TEMPLATE_ARGUMENTS, {"thinking": True})
        assert lm.tokenizer.decode(check_ids(lm, {"thinking": True})).endswith("<think>")
