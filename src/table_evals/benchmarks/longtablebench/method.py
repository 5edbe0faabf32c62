"""How LongTableBench is asked. It is the one benchmark whose tables are cut to fit the context window."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from table_evals.api import (
    InputError,
    Item,
    Message,
    Model,
    Options,
    Outcome,
    Reply,
    Request,
    Run,
    Setup,
    Transcript,
    fault,
    one_of,
    option,
)
from table_evals.dataset_builders.longtablebench import LongQuestion
from table_evals.methods import Direct


@dataclass(frozen=True, kw_only=True)
class LongOptions(Options):
    turns: str = option(one_of("all", "single", "multi"), "all, single or multi", "all")
    rendering: str = option(one_of("paper", "lossless"), "paper or lossless", "paper")
    history: str = option(one_of("own", "gold"), "earlier replies, own or gold", "own")
    history_role: str = option(one_of("assistant", "system"), "their role", "assistant")


def as_python(reference: str) -> str:
    """Return a gold, given as JSON text, as the prompt asks for it. The `paper` rule cannot read JSON's `null`."""
    return f"```\n{json.loads(reference)!r}\n```"


class CutToFit(Direct[LongQuestion]):
    """A dialogue in which the middle of the tables is cut out, if they are too long."""

    metrics = (fault("truncated"),)
    options: LongOptions

    @classmethod
    def obstacles(cls, setup: Setup) -> Mapping[str, str]:
        options = setup.options
        assert isinstance(options, LongOptions)
        if (options.history, options.history_role) == ("own", "assistant"):
            return super().obstacles(setup)
        reason = "`history` or `history_role` is given, and a later program must see the model's own earlier ones"
        return {**super().obstacles(setup), **dict.fromkeys(("method=sql", "method=python"), reason)}

    def prepare(self, questions: Sequence[LongQuestion], run: Run) -> None:
        has_dialogues = any(len(question.turns) > 1 for question in questions)
        if has_dialogues and self.options.history_role == "system" and not run.model.backend.takes_late_system:
            raise InputError(
                "history_role=system cannot be used: this model's chat template refuses or drops a system "
                "message in mid-conversation. Use history_role=assistant."
            )
        super().prepare(questions, run)

    def system_text(self, question: LongQuestion) -> str:
        return self.prompts.render("system", single_turn=question.record.turns == "single")

    def remembered(self, question: LongQuestion, turn: int, reply: Reply) -> Message:
        text = as_python(question.turns[turn].gold) if self.options.history == "gold" else reply.text
        return Message(self.options.history_role, text)

    def fitted(self, question: LongQuestion, model: Model) -> tuple[Request, Outcome]:
        later = self.asking_strategy.later_messages(question)

        def last_turn(tables: str) -> Request:
            """The longest prompt of the dialogue, but for the model's own replies."""
            opening = self.asking_strategy.opening(question, tables)
            messages = list(opening.messages)
            for turn, text in enumerate(later):
                messages += (self.remembered(question, turn, Reply()), Message("user", text))
            return replace(opening, messages=tuple(messages))

        # One cut serves every turn, so the prefix cache holds and all turns see the same tables.
        reserve = 0 if self.options.history == "gold" else len(later) * self.settings["max_gen_toks"]
        tables, kept = model.fit_tables(self.tables(question), last_turn, reserve)
        return self.asking_strategy.opening(question, tables), Outcome(truncated=(kept[0], kept[1]) if kept else None)

    def prompt_start(self, question: LongQuestion) -> tuple[str, ...]:
        # The lengths share tables. Single questions and dialogues differ in their system prompt.
        return (self.benchmark, self.format, question.record.turns)

    @classmethod
    def annotate(cls, items: Sequence[Item], question: LongQuestion, transcript: Transcript[Outcome]) -> None:
        (item,) = items
        item.scores["truncated"] = float(transcript.outcome.truncated is not None)
        if transcript.outcome.truncated:
            item.reason += "; the tables were cut"
