"""What the tests on `vllm serve` and `llama-server` share."""

from lm_eval.models.openai_completions import LocalChatCompletion

from support import SMALL_MODEL
from table_evals.harness.connection import connect
from table_evals.options import Options
from table_evals.runtime.episode import Message, Request
from table_evals.runtime.settings import normalise
from table_evals.runtime.tokens import load_pretrained


def check_real_server(url, name, *, window, weights):
    """Given only its address, a server's window, weights and tokens must be the true ones."""
    model = connect(LocalChatCompletion(base_url=url, model=name), Options(), {})
    backend = model.backend
    assert (model.window, backend.weights()) == (window, {"model": name, "weights": weights})

    table = "".join(f"Tromsø {row},{row * 7}\n" for row in range(1500))  # far longer than the window
    assert backend.tokenizer.count(table) == len(load_pretrained(SMALL_MODEL).encode(table))

    def request(tables):
        return Request((Message("user", f"{tables}\nWhich town?"),), normalise({"max_gen_toks": 4}), tables)

    def completion_of(call):
        found = []
        backend.generate([call], lambda call, completion: found.append(completion))
        return found[0]

    cut, _ = model.fit_tables(table, request, reserve=window - 600)
    call = model.prepare(request(cut))
    reply = completion_of(call)
    assert reply.text
    assert reply.prompt_tokens == backend.count(call.messages)
    assert 500 < reply.prompt_tokens <= 600
    assert completion_of(model.prepare(request(table))).refusal == "too_long"
