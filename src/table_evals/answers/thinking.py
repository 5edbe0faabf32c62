"""Tells a reasoning model's thinking from its answer. Tasks, metrics and rewards all go by the one table here."""

import re
from dataclasses import dataclass

THINK = ("<think>", "</think>")


@dataclass(frozen=True, slots=True, kw_only=True)
class Format:
    """The marks of one family of models, as regular expressions."""

    opening: str  # before the thinking. A chat template may have written it, so a reply need not hold it
    closing: str  # before the answer
    wrappers: tuple[tuple[str, str], ...] = ()  # plain texts that may stand around the answer
    prose: bool = False  # the marks are ordinary words, so they count only if the reply begins with the opening


def plain_format(opening: str, closing: str, *wrappers: tuple[str, str]) -> Format:
    """Return the format whose marks are these very texts."""
    return Format(opening=re.escape(opening), closing=re.escape(closing), wrappers=wrappers)


FORMATS = {
    # DeepSeek, Qwen, GLM, Kimi K2 and most others. Hunyuan can add a suffix to the tags, and it and ERNIE wrap answers.
    "think": Format(
        opening=r"<think(?::\w{1,32})?>",
        closing=r"</think(?::\w{1,32})?>",
        wrappers=(("<answer>", "</answer>"), ("<response>", "</response>")),
    ),
    "Kimi-VL": plain_format("◁think▷", "◁/think▷"),
    "Seed-OSS": plain_format("<seed:think>", "</seed:think>"),
    "MiniMax M3": plain_format("<mm:think>", "</mm:think>"),
    "K2 Horizon": Format(opening=r"<ifm\|think(?:_fast|_faster)?>", closing=r"</ifm\|think(?:_fast|_faster)?>"),
    "Magistral": plain_format("[THINK]", "[/THINK]"),
    "Gemma 4": plain_format("<|channel>", "<channel|>", ("", "<turn|>"), ("", "<eos>")),
    "PLaMo 3": plain_format("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>", ("", "<|plamo:tag|>")),
    "Command": Format(
        opening=r"<\|START_THINKING\|>",
        closing=r"<\|(?:END_THINKING|START_RESPONSE|START_TEXT)\|>",
        wrappers=(("", "<|END_RESPONSE|>"), ("", "<|END_TEXT|>")),
    ),
    "gpt-oss": Format(
        opening=r"<\|channel\|>(?:analysis|commentary)",
        closing=r"<\|channel\|>final(?: ?<\|constrain\|>\w{0,16})?<\|message\|>",
        wrappers=(("", "<|return|>"), ("", "<|end|>")),
    ),
    # The channel's name runs into the first word of a sentence. "analysis of variance" and "analysisId" are answers.
    "gpt-oss without special tokens": Format(
        opening=r"\A\s*+analysis(?=(?:[^\W_]|[\"'`*])\S*+\s++\S)", closing="assistantfinal"
    ),
    "Kimi K3": Format(
        opening=r"<\|open\|> ?think ?<\|sep\|>",
        closing=r"(?:<\|close\|> ?think|<\|open\|> ?response) ?<\|sep\|>",
        wrappers=(("", "<|close|>message<|sep|>"), ("", "<|close|>response<|sep|>")),
    ),
    "Muse Glimmer and Spark": Format(
        opening=r"to=self<\|message\|>|\A\s*+<\|message\|>",
        closing=r"to=(?:user|commentary)<\|message\|>",
        wrappers=(("", "<|eot|>"), ("", "<|eom|>")),
    ),
    "Ergo": plain_format("<ctrl1>", "<ctrl2>", ("", "<ctrl100>")),
    "Inkling": plain_format(
        "<|content_thinking|>", "<|content_text|>", ("", "<|content_model_end_sampling|>"), ("", "<|end_message|>")
    ),
    "Granite 3": Format(
        opening=r"\A\s*+Here(?:'s| is) my thought process:", closing=r"Here(?:'s| is) my response:", prose=True
    ),
}

_OPENING = re.compile("|".join(form.opening for form in FORMATS.values()))
_ANY_MARK = re.compile("|".join(f"{form.opening}|{form.closing}" for form in FORMATS.values()))
_IN_EVERY_MARK = ("<", "◁", "THINK]", "analysis", "assistantfinal", " my ")  # one of these. They are quicker to find
# The longest mark is far shorter than this, so a prompt is not searched whole.
_PROMPT_END = 100
_AFTER_OPENING = ("", "thought", "<|message|>")  # what a template may write between the mark and the reply
# Marks that are made of several special tokens are found by these parts.
_PARTS_OF_MARKS = frozenset(
    ("<|channel|>", "<|message|>", "<|constrain|>", "<|start|>", "<|open|>", "<|close|>", "<|sep|>")
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Parts:
    thinking: str  # all up to the last closing mark, which is included. Empty if there is none
    visible: str  # what follows, without wrappers, and only up to a new opening mark
    finished: bool  # false if thinking was opened and never ended

    @property
    def has_thoughts(self) -> bool:
        """Whether any thinking has ended that is more than its marks."""
        return bool(self.thinking) and bool(self.thoughts.removeprefix("thought"))

    @property
    def thoughts(self) -> str:
        """The thinking without its marks."""
        return _ANY_MARK.sub("", self.thinking).strip()


def _unwrapped(answer: str, form: Format) -> str:
    for start, end in form.wrappers:
        bare = answer.strip()
        if bare.startswith(start) and bare.endswith(end):
            answer = bare[len(start) : -len(end)].strip()
    return answer


def split_thinking(reply: str, own: Format | None = None) -> Parts:
    """Take a reply apart. `own` is one more format, for a model that the table lacks."""
    if not own and not holds_a_mark(reply):
        return Parts(thinking="", visible=reply, finished=True)
    start = 0
    closed_by = None
    for form in [*FORMATS.values(), *([own] if own else [])]:
        leads = re.match(form.opening, reply.lstrip())
        if form.prose and not leads:
            continue
        if leads and not re.search(f"{form.closing}|{(own or form).closing}", reply):
            return Parts(thinking="", visible="", finished=False)  # its thinking may quote another format's marks
        for mark in re.compile(form.closing).finditer(reply, start):
            start = mark.end()
            closed_by = form
    if opened := _OPENING.search(reply, start):
        return Parts(thinking=reply[:start], visible=reply[start : opened.start()], finished=False)
    answer = _unwrapped(reply[start:], closed_by) if closed_by else reply
    return Parts(thinking=reply[:start], visible=answer, finished=True)


def after_thinking(reply: str) -> str | None:
    """Return what follows the last closing mark, or None if reasoning was opened and never ended.

    >>> after_thinking("a draft</think>42"), after_thinking("[THINK]a draft[/THINK]42")
    ('42', '42')
    >>> after_thinking("<think>a draft") is None
    True
    """
    if not holds_a_mark(reply):
        return reply
    parts = split_thinking(reply)
    return parts.visible if parts.finished else None


def lacks_its_opening(parts: Parts) -> bool:
    """Say whether thinking was closed and never opened, which shows that a chat template opened it."""
    return parts.has_thoughts and not _OPENING.search(parts.thinking)


def without_thinking(reply: str) -> str:
    r"""Return the part of a reply that a run scores and remembers. One with no thinking stays as it is.

    >>> without_thinking("<think>a draft</think>\n\n86"), without_thinking(" 86")
    ('86', ' 86')
    """
    parts = split_thinking(reply)
    return parts.visible.lstrip() if parts.thinking and parts.finished else reply


def ends_in_thinking(prompt: str) -> bool:
    """Say whether a chat template left the model inside its thinking, so that the reply has no opening mark."""
    end = prompt[-_PROMPT_END:]
    return any(end[mark.end() :].strip() in _AFTER_OPENING for mark in _OPENING.finditer(end))


def holds_a_mark(text: str) -> bool:
    """Say whether a text has any mark of the table's formats."""
    return any(map(text.__contains__, _IN_EVERY_MARK)) and bool(_ANY_MARK.search(text))


def is_part_of_a_mark(token: str) -> bool:
    """Say whether a special token must be kept when a reply is decoded, or its thinking could not be told."""
    return token in _PARTS_OF_MARKS or bool(_ANY_MARK.fullmatch(token))


def visible(reply: str | None) -> str:
    """Return a reply without its thinking, which is nothing if the thinking never ended."""
    return (after_thinking(reply or "") or "").replace("\r\n", "\n")
