"""What a judge is asked about. A benchmark with a `Judging` of its own has every answer judged, as its rules read it.

Under any other, the judge gets only the replies that the `corrected` rule does not pass, and gets them whole.
"""

import re
from collections.abc import Sequence
from typing import Any

from table_evals.api.definition import Definition
from table_evals.api.judging import JudgeCase, visible_reply
from table_evals.api.questions import Question, Turn
from table_evals.api.scores import Answer
from table_evals.api.transcripts import Transcript
from table_evals.core.grading import case_of, score_answers

LONGEST_REPLY = 4000  # characters that a judge is shown, unless the gold itself needs more
_LONGEST_EARLIER = 300  # characters of an earlier turn's gold
_NOT_ASKED = JudgeCase("", "", "", "")
_FENCED_GOLD = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)


def _written(definition: Definition, turn: Turn) -> str:
    """A dataset may hold a gold as JSON, or as 1 for true. A right reply says it as a person would."""
    reply = definition.write_gold(turn.gold)
    fenced = _FENCED_GOLD.fullmatch(reply)
    return fenced[1] if fenced else reply.removeprefix("Answer: ")


def _ending(reply: str, most: int) -> str:
    """A reply's answer is at its end."""
    if len(reply) <= most:
        return reply
    return f"[The first {len(reply) - most:,} characters are left out.] {reply[-most:]}"


def _asked(definition: Definition, question: Question, place: int) -> str:
    """A later turn may say "of those", so it comes with the turns before it.

    `Question.asked` is not used: it may need fields that a log lacks, and a run is judged alike during it and later.
    """
    text = question.turns[place].text
    if place == 0 or not definition.method.asks_in_turns:
        return text
    lines = []
    for turn in question.turns[:place]:
        gold = _written(definition, turn)
        shown = gold if len(gold) <= _LONGEST_EARLIER else f"{gold[:_LONGEST_EARLIER]}..."
        lines.append(f"Asked earlier: {turn.text} (Its answer: {shown})")
    return "\n".join([*lines, f"Asked now: {text}"])


def _missed(definition: Definition, question: Question, place: int, answer: Answer) -> JudgeCase:
    gold = question.gold_for_judge(place, _written(definition, question.turns[place]))
    reply = _ending(visible_reply(answer), max(LONGEST_REPLY, 2 * len(gold)))
    return JudgeCase(_asked(definition, question, place), gold, reply, reply)


def cases_of_answers(definition: Definition, question: Question, answers: Sequence[Answer]) -> list[JudgeCase]:
    """Return a case for each turn. One with no prediction costs no request."""
    if definition.judge:
        return [case_of(definition, turn, answer) for turn, answer in zip(question.turns, answers, strict=True)]
    rights = [is_right for item in score_answers(definition, question, answers) for is_right in item.right]
    return [
        _missed(definition, question, place, answer) if is_right is False else _NOT_ASKED
        for place, (answer, is_right) in enumerate(zip(answers, rights, strict=True))
    ]


def cases_of(definition: Definition, question: Question, transcript: Transcript[Any]) -> list[JudgeCase]:
    """Return a case for each turn of each sample."""
    return [
        case
        for sample in transcript.samples
        for case in cases_of_answers(
            definition, question.with_golds(sample.outcome.changed_golds), definition.method.answers(question, sample)
        )
    ]
