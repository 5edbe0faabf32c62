"""`method=cot`: the model writes out its steps, and then its answer."""

from typing import Any

from table_evals.answers.markers import MarkerKind, find_markers
from table_evals.answers.thinking import split_thinking
from table_evals.api import Answer, Cue, Question, Settings, Transcript, Worked
from table_evals.methods.instructed import Instructed

STEP_TOKENS = 1024  # added to the reply budget


def has_marked_answer(reply: str) -> bool:
    """A fence alone is not enough: it may hold the candidates of a step."""
    visible = split_thinking(reply).visible
    return any(marker.is_sure and marker.kind is not MarkerKind.FENCE for marker in find_markers(visible))


def as_final_answer(answer: str) -> str:
    """Return a reply in a benchmark's own form as the end of one with steps."""
    if answer.startswith("Answer:"):
        return answer
    gap = "\n" if "\n" in answer else " "
    return f"Answer:{gap}{answer}"


def after_steps(answer: Answer) -> Answer:
    """Return an answer as it is scored where steps came before it."""
    if "reply_cut" in answer.faults and answer.reply and not has_marked_answer(answer.reply):
        problem = "the reply was cut before its answer"  # a value in its steps is not one
        return answer._replace(reply="", said=answer.reply, problem=problem)
    return answer._replace(has_steps=True)


class ChainOfThought(Instructed):
    name = "cot"
    cue = Cue("Steps:")

    @classmethod
    def generation(cls, settings: Settings) -> Settings:
        """A stop string that ends a bare answer, such as a line break, would end the steps."""
        return {**settings, "max_gen_toks": settings.get("max_gen_toks", 0) + STEP_TOKENS, "until": []}

    def worked_reply(self, worked: Worked) -> str:
        return f"{worked.reasoning}\n\n{as_final_answer(super().worked_reply(worked))}"

    def right_reply(self, question: Question, turn: int, answer: str) -> str:
        return as_final_answer(answer)

    @classmethod
    def answers(cls, question: Question, transcript: Transcript[Any]) -> list[Answer]:
        return list(map(after_steps, super().answers(question, transcript)))
