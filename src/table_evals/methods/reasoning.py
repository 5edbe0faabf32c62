"""`method=cot`: the model writes out its steps, and then its answer."""

from typing import Any

from table_evals.api.answering import Worked
from table_evals.api.questions import AnyQuestion
from table_evals.api.scores import Answer
from table_evals.api.transcripts import Transcript
from table_evals.methods.instructed import Instructed
from table_evals.runtime.episode import Cue, Settings
from table_evals.scoring.marks import Kind, find_marks
from table_evals.scoring.reasoning import split_thinking

STEP_TOKENS = 1024  # added to the reply budget


def _has_marked_answer(reply: str) -> bool:
    """A fence alone is not enough: it may hold the candidates of a step."""
    visible = split_thinking(reply).visible
    return any(mark.is_sure and mark.kind is not Kind.FENCE for mark in find_marks(visible))


class Reasoning(Instructed[AnyQuestion]):
    name = "cot"

    @classmethod
    def generation(cls, settings: Settings) -> Settings:
        """A stop string that ends a bare answer, such as a line break, would end the steps."""
        return {**settings, "max_gen_toks": settings.get("max_gen_toks", 0) + STEP_TOKENS, "until": []}

    @property
    def cue(self) -> Cue:
        return Cue("Steps:")

    def worked_reply(self, worked: Worked) -> str:
        answer = super().worked_reply(worked)
        if answer.startswith("Answer:"):
            return f"{worked.reasoning}\n\n{answer}"
        gap = "\n" if "\n" in answer else " "
        return f"{worked.reasoning}\n\nAnswer:{gap}{answer}"

    @classmethod
    def answers(cls, question: AnyQuestion, transcript: Transcript[Any]) -> list[Answer]:
        found = []
        for answer in super().answers(question, transcript):
            if "reply_cut" in answer.faults and answer.reply and not _has_marked_answer(answer.reply):
                problem = "the reply was cut before its answer"  # a value in its steps is not one
                found.append(answer._replace(reply="", said=answer.reply, problem=problem))
            else:
                found.append(answer._replace(has_steps=True))
        return found
