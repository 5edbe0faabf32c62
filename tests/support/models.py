"""Scripted lm-eval models, and a short way to evaluate one."""

import json
import re

from lm_eval import simple_evaluate
from lm_eval.api.model import LM
from lm_eval.tasks import TaskManager

from table_evals.answers.writing import fenced
from table_evals.harness.discovery import tasks_folder


class Scripted(LM):
    """Replies by a function of the prompt. It has no chat template, like a base model, and a token is a word."""

    def __init__(self, reply, max_length=None):
        super().__init__()
        self.reply = reply if callable(reply) else lambda prompt: reply
        self.max_length, self.batches, self.settings = max_length, [], []

    @property
    def prompts(self):
        return [prompt for batch in self.batches for prompt in batch]

    def tok_encode(self, text):
        return re.findall(r"\s*\S+|\s+", text)

    def tok_decode(self, tokens):
        return "".join(tokens)

    def generate_until(self, requests):
        self.batches.append([request.args[0] for request in requests])
        self.settings += [request.args[1] for request in requests]
        return [self.reply(request.args[0]) for request in requests]

    def loglikelihood(self, requests):
        raise NotImplementedError

    loglikelihood_rolling = loglikelihood


class Chat(Scripted):
    """Has a template, which can drop system messages and can open a thinking tag."""

    def __init__(self, reply, max_length=None, *, system=True, opening=""):
        super().__init__(reply, max_length)
        self._system, self._opening = system, opening

    def apply_chat_template(self, chat_history, add_generation_prompt=True):
        kept = [message for message in chat_history if self._system or message["role"] != "system"]
        return "".join(f"<{m['role']}> {m['content']}\n" for m in kept) + "<assistant> " + self._opening


def manager(include=(), model_args=None, **options):
    metadata = (model_args or {}) | {"table_evals": options}
    return TaskManager(include_defaults=False, include_path=[tasks_folder(), *include], metadata=metadata)


def evaluate(tasks, model, *, model_args=None, include=(), harness=None, **options):
    """Return lm-eval's results. `options` are ours, and `harness` holds lm-eval's own arguments."""
    return simple_evaluate(
        model=model,
        model_args=model_args,
        tasks=tasks.split(","),
        task_manager=manager(include, model_args, **options),
        **{"confirm_run_unsafe_code": True, "torch_random_seed": None} | (harness or {}),
    )


def served(tasks, server, *, model_args=None, **options):
    return evaluate(tasks, "local-chat-completions", model_args=server.arguments(**model_args or {}), **options)


def metrics(results, task=None):
    (values,) = [results["results"][task]] if task else results["results"].values()
    return {name.removesuffix(",answers"): value for name, value in values.items() if name.endswith(",answers")}


def signature(results):
    return next(iter(results["configs"].values()))["metadata"]["signature"]


def transcripts(results):
    return {s["doc"]["id"]: json.loads(s["resps"][0][0]) for samples in results["samples"].values() for s in samples}


def oracle(tasks, write=fenced, **options):
    """Return a function that replies to a prompt with the gold of the last known question in it."""
    docs = [doc for task in manager(**options).load(tasks.split(","))["tasks"].values() for doc in task.eval_docs]
    golds = {q: gold for doc in docs for q, gold in zip(doc["questions"], doc["references"], strict=True)}
    return lambda prompt: write(golds[max(golds, key=lambda q: (prompt.rfind(q) + len(q) * (q in prompt), len(q)))])
