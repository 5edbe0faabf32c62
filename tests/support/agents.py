"""For tests of `method=agent`."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

from support import SMALL_MODEL, write_set
from support.asking import TOWNS
from support.models import signature, transcripts
from support.server import answer

QUERY = "SELECT sum(people) AS n FROM towns"
CALL = f'<tool_call>\n{{"name": "run_sql", "arguments": {{"query": "{QUERY}"}}}}\n</tool_call>'
RESULT = "n\n1550\n(1 row)"
FINAL = "Answer: 1550"


def town_set(folder, count=1):
    questions = [
        {"id": f"q{n}", "tables": "towns.csv", "question": f"How many people, {n}?", "answer": 1550}
        for n in range(count)
    ]
    return write_set(folder, questions, {"towns.csv": TOWNS})


def template(name):
    """Return the chat template of a real model, of which TRL has copies."""
    return (Path(find_spec("trl").origin).parent / "chat_templates" / f"{name}.jinja").read_text(encoding="utf-8")


def with_tool_template(own):
    """Return a template that is Qwen2.5's for a chat with tools, and the model's own for any other."""
    return f"{{%- if tools -%}}{template('qwen2_5')}{{%- else -%}}{own}{{%- endif -%}}"


def call(name="run_sql", arguments=None, call_id="call_1", **more):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {"query": QUERY})
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}, **more}


def calling(*calls, content=None, reason="tool_calls", **fields):
    return answer(content, reason, tool_calls=list(calls), **fields)


def python(code):
    return calling(call("run_python", {"code": code}))


def in_turn(*replies):
    """Return a server's function that gives these replies, by how many the chat holds already."""

    def respond(request):
        return replies[min(sum(one["role"] == "assistant" for one in request["messages"]), len(replies) - 1)]

    return respond


def outputs(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def save_tool_caller(folder, data):
    """Teach a tiny model, with Qwen2.5's template, to make one call and then answer the question of `town_set`."""
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    import table_evals
    from table_evals.methods.tools import TOOLS

    (row,) = table_evals.load_dataset("table_evals_custom", data, trainer="trl", method="agent")
    base = AutoTokenizer.from_pretrained(SMALL_MODEL)
    base.chat_template = template("qwen2_5")
    settings = {"tools": [tool.schema for tool in TOOLS.values()], "tokenize": False, "add_generation_prompt": True}
    later = [{"role": "assistant", "content": CALL}, {"role": "tool", "content": RESULT}]
    prompts = [base.apply_chat_template(row["prompt"] + more, **settings) for more in ([], later)]
    texts = [re.sub("[0-9]", " ", text) for text in (*prompts, FINAL)]  # llama.cpp never joins digits
    tokenizer = base.train_new_from_iterator(texts, vocab_size=600, show_progress=False)
    tokenizer.chat_template = base.chat_template
    torch.manual_seed(0)
    ends = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), tokenizer.eos_token_id)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=4096, **sizes, **ends))
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)

    def losses(last):
        """Yield each reply's loss, given so many tokens of its prompt."""
        for prompt, reply in zip(prompts, (CALL, FINAL), strict=True):
            asked = tokenizer.encode(prompt)[-last:]
            said = tokenizer.encode(reply + tokenizer.eos_token)
            yield (
                len(said) * model(torch.tensor([asked + said]), labels=torch.tensor([[-100] * len(asked) + said])).loss
            )

    for step in range(3000):
        loss = sum(losses(4096 if step % 2 else 30 + step % 300))
        if step % 2 and loss < 0.3:  # so no token of either reply is in doubt
            break
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def check_one_call(results, parser):
    """The engine's own template and parser have taken a call of `QUERY` through to the next turn."""
    (transcript,) = transcripts(results).values()
    first, second = transcript["steps"]
    (use,) = transcript["outcome"]["turns"][0]["uses"]
    assert (use["code"], use["output"]) == (QUERY, RESULT)
    assert "status" not in second and second["prompt_tokens"] > first["prompt_tokens"] + first["reply_tokens"]
    assert [message["role"] for message in transcript["messages"]][-2:] == ["assistant", "tool"]
    assert f"|tool_calls:{parser}|" in signature(results)
