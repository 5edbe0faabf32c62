"""A backend that answers nothing, and counts what a real run would send."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from table_evals.runtime.backend import Backend, Call, Completion, Deliver, Prompt, plain_text
from table_evals.runtime.episode import Message, Messages, tools_of
from table_evals.runtime.model import prompt_hash
from table_evals.runtime.tools import Tool, ToolFormat


@dataclass(slots=True)
class Totals:
    requests: int = 0
    prompt_tokens: int = 0
    new_tokens: int = 0  # those that no earlier request began with
    reply_budget: int = 0


class DryBackend(Backend):
    name = "dry run"
    takes_images = True
    takes_parser_name = True

    def __init__(self, template: Callable[[Messages], Prompt] | None) -> None:
        super().__init__()
        self.template = "chat" if template else "plain"
        self._template = template or plain_text
        self._seen: dict[str, int] = {}  # a prefix's hash: its tokens
        self.totals = Totals()

    def identity(self) -> Any:
        return None

    def tool_format(self, tools: Sequence[Tool]) -> ToolFormat | None:
        """A dry run sends only an agent's first request, so it needs no parser."""
        prompt = self._template((Message("user", "Question?", tools=tuple(tools)),))
        is_shown = prompt != self._template((Message("user", "Question?"),))
        return ToolFormat() if is_shown or self.template == "server" else None

    def count(self, messages: Messages) -> int:
        if self._template is plain_text and tools_of(messages):
            return super().count(messages)
        prompt = self._template(messages)
        return len(prompt) if isinstance(prompt, list) else self.tokenizer.count(prompt)

    def _reused(self, call: Call) -> int:
        """Count the longest known prefix: the previous turn, all up to the tables' end, or all before them."""
        messages, tables = call.messages, call.request.tables
        known = [self._seen.get(prompt_hash(messages[:-2]), 0)]
        if call.sample is not None:  # another sample may have sent this very prompt
            known.append(self._seen.get(call.key[:32], 0))
        self._seen[call.key[:32]] = call.tokens
        if tables:
            head = plain_text(messages).partition(tables)[0]
            for text, extra in ((head, 0), (head + tables, call.table_tokens)):
                if (key := prompt_hash((Message("prefix", text),))) in self._seen:
                    known.append(self._seen[key])
                else:
                    self._seen[key] = self.tokenizer.count(head) + extra
        return min(max(known), call.tokens)

    def generate(self, calls: Sequence[Call], deliver: Deliver) -> None:
        for call in calls:
            self.totals.requests += 1
            self.totals.prompt_tokens += call.tokens
            self.totals.new_tokens += call.tokens - self._reused(call)
            self.totals.reply_budget += call.settings["max_gen_toks"]
            deliver(call, Completion(text="(reply)"))
