"""What an agent leaves behind."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from table_evals.api import Outcome
from table_evals.files import JsonObject


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentOutcome(Outcome):
    state: str  # success, max_steps_error, or the status of the request that ended it
    steps: int  # as the authors count them
    answers: JsonObject  # by query id, a number or a list, or under the authors' protocol its printed text
    trace: Sequence[Mapping[str, str]]  # each step's reply, observation and error
    task: str  # the prompt
    span: tuple[float, float]  # when it started and ended
    notes: Sequence[str] = field(default_factory=list)
    code: str = ""  # that it saved
    tool_calls: Mapping[str, int] = field(default_factory=dict)
    tool_steps: Sequence[Mapping[str, int]] = field(default_factory=list)  # the calls of each step. Old runs have none

    def answer(self, query_id: str) -> str:
        """Return a query's answer as text, or nothing if none was recorded."""
        answer = self.answers.get(query_id, "")
        # JSON's spelling is Python's, but for NaN, and both have the space after each comma.
        return answer if isinstance(answer, str) else json.dumps(answer)
