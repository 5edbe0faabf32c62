"""What an agent did, as a sample log holds it, and what is read from that: its answers, its counts and its steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

from table_evals.api import Answer, Item, Outcome, Question, Reply, Step, Transcript, answer_in
from table_evals.api.optional_metrics import LATENCY
from table_evals.methods.agent_calls import without_code
from table_evals.methods.cot import after_steps
from table_evals.methods.turns import replies_by_turn

Ending = Literal["answered", "out of steps", "no reply"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolUse:
    """One call, whether or not it could be run."""

    request: int  # whose reply made it, from 0 in its turn
    tool: str
    code: str
    output: str = ""
    error: str = ""
    seconds: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentTurn:
    requests: int
    uses: Sequence[ToolUse]
    ending: Ending


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolAgentOutcome(Outcome):
    turns: Sequence[AgentTurn] = ()

    @property
    def cautions(self) -> Sequence[str]:
        return ["out_of_steps"] if any(turn.ending == "out of steps" for turn in self.turns) else []

    def that_count(self, replies: Sequence[Reply]) -> Sequence[Reply]:
        """An agent goes on after a call that was cut, or a chat that was too long. Only a turn's last reply counts."""
        return [replies[end - 1] for end in accumulate(turn.requests for turn in self.turns)]


class _Played(NamedTuple):
    turn: AgentTurn
    replies: Sequence[Reply]

    @property
    def counted(self) -> list[Reply]:
        """A request that was too long, and was sent again with less, is no step."""
        return [reply for reply in self.replies[:-1] if reply.status != "too_long"] + [self.replies[-1]]


def _played(question: Question, transcript: Transcript[ToolAgentOutcome]) -> list[_Played]:
    turns = transcript.outcome.turns
    by_turn = replies_by_turn(question, transcript.replies, [turn.requests for turn in turns], "requests")
    return [_Played(turn, replies) for turn, replies in zip(turns, by_turn, strict=True)]


def answers(question: Question, transcript: Transcript[ToolAgentOutcome]) -> list[Answer]:
    """Return each turn's last reply, unless that still called a tool. A tool's output is never an answer."""
    found = []
    for played in _played(question, transcript):
        answer = answer_in(played.replies[-1:])
        if played.turn.ending == "out of steps":
            found.append(answer._replace(reply="", said=answer.reply, problem="it used all its steps with no answer"))
        else:
            words = without_code(answer.reply)
            found.append(
                after_steps(answer if words == answer.reply else answer._replace(reply=words, said=answer.reply))
            )
    return found


def _steps(played: _Played, prefix: str) -> Iterator[Step]:
    number = 0
    for place, reply in enumerate(played.replies):
        uses = [use for use in played.turn.uses if use.request == place]
        if not uses and place < len(played.replies) - 1:
            continue
        number += 1
        words = reply.text if reply.tool_calls else reply.text.partition("```")[0].strip()
        for use in uses:
            yield Step(f"{prefix}{number}: {use.tool or 'a tool call'}", words, use.code, use.output, use.error)
            words = ""  # they stand once, with the reply's first call
        if not uses:
            yield Step(f"{prefix}{number}: the answer", reply.text, error=answer_in([reply]).problem)


def annotate(items: Sequence[Item], question: Question, transcript: Transcript[ToolAgentOutcome]) -> None:
    """Add each item's steps, and their counts."""
    numbered = list(enumerate(_played(question, transcript), 1))
    for item, (_, mine) in zip(items, question.items(numbered), strict=True):
        prefixes = {number: f"Turn {number}, step " if numbered[1:] else "Step " for number, _ in mine}
        item.steps = [step for number, played in mine for step in _steps(played, prefixes[number])]
        uses = [use for _, played in mine for use in played.turn.uses]
        replies = [reply for _, played in mine for reply in played.counted]
        tool_seconds = sum(use.seconds for use in uses)
        item.tokens = (sum(one.prompt_tokens for one in replies), sum(one.reply_tokens for one in replies))
        item.scores |= {
            "steps": len(replies),
            "tool_calls": len(uses),
            "tool_errors": sum(bool(use.error) for use in uses),
            "tool_seconds": tool_seconds,
            "out_of_steps": sum(played.turn.ending == "out of steps" for _, played in mine) / len(mine),
            LATENCY.name: tool_seconds + sum(reply.seconds or 0 for reply in replies),
        }
