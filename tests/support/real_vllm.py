"""What the tests on real vLLM share."""

from contextlib import contextmanager

from support import SMALL_MODEL
from support.models import transcripts
from support.tiny_models import small_tokenizer

# For vLLM's CPU build, on loopback, with no statistics sent anywhere.
ENVIRONMENT = {
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",  # a test process has threads by the time that it starts an engine
}
ENGINE = {"dtype": "float32", "enforce_eager": True, "max_model_len": 4096}
SMALL = {"pretrained": SMALL_MODEL} | ENGINE
BUDGET = 8
SHORT = {"gen_kwargs": f"max_gen_toks={BUDGET}"}
# A task of each benchmark, and the requests that its tiny set makes.
TINY_SETS = {"longtablebench_md_8k": 11, "hctqa_real": 4, "scitarc_self_code": 16, "longda": 6}
FED = "vLLM is fed request by request"


def steps(results):
    return [step for _, transcript in sorted(transcripts(results).items()) for step in transcript["steps"]]


def _without_special_tokens(text):
    """A model with random weights may write one. lm-eval's `vllm` spells it out, and its `hf` leaves it out.

    It may also end in a part of a character, which only vLLM holds back.
    """
    for token in small_tokenizer().added_tokens_decoder.values():
        text = text and text.replace(token.content, "")
    return text and text.rstrip("\ufffd")


def replies(results):
    return [(_without_special_tokens(step.get("text")), step["prompt_tokens"]) for step in steps(results)]


def check_tiny_set(results, task):
    found = steps(results)
    assert len(found) == TINY_SETS[task]
    assert [step["error"] for step in found if "status" in step] == []
    assert any(step.get("text", "").strip() for step in found)
    for step in found:
        assert not step.get("estimated")
        assert 1 <= step["reply_tokens"] <= BUDGET
        assert step["reply_tokens"] == BUDGET or not step.get("cut")


def shut_down(lm):
    lm.model.llm_engine.engine_core.shutdown()


@contextmanager
def running(lm):
    try:
        yield lm
    finally:
        shut_down(lm)
