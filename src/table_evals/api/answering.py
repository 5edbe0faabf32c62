"""What a benchmark tells the ways of answering that all tasks share: reasoning, programs and solved examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from table_evals.api.questions import Question, Turn
from table_evals.api.tasks import TaskSpec
from table_evals.tables.table import Table

ResultValue = str | int | float | bool | None


class ProgramResult(NamedTuple):
    """What a query or a program returned, as rows. One value is one row of one cell."""

    rows: Sequence[Sequence[ResultValue]]
    columns: Sequence[str] = ()  # none where a Python value had no names
    keyed: bool = False  # it was a dict, and each row starts with a key

    @property
    def cells(self) -> list[ResultValue]:
        """All values, row after row."""
        return [cell for row in self.rows for cell in row]

    def in_words(self, gold: str) -> "ProgramResult":
        """SQL has no truth values. Where the gold is yes or no, return the word for a lone 1 or 0."""
        words = next((pair for pair in (("no", "yes"), ("false", "true")) if gold.lower() in pair), None)
        if words is None or self.cells not in ([0], [1]):
            return self
        word = words[self.cells == [1]]
        return ProgramResult([[word if gold.islower() else word.capitalize()]])

    def as_json(self) -> object:
        """Return a list of values, a list of rows where a row has several, or the dict that it was."""
        if self.keyed:
            return {str(key): values[0] if len(values) == 1 else values for key, *values in self.rows}
        is_wide = any(len(row) > 1 for row in self.rows)
        return [list(row) for row in self.rows] if is_wide else self.cells


@dataclass(frozen=True, slots=True, kw_only=True)
class Worked:
    """A solved example, in the form of each method."""

    table: Table
    question: str
    reasoning: str  # the steps, without the final answer
    sql: str
    python: str
    answer: ProgramResult


@dataclass(frozen=True, slots=True, kw_only=True)
class Answering:
    """Lets `cot`, `sql`, `python` and `shots` fit a benchmark. All of it may be left out."""

    # What the model must know of the questions, with no word on the reply's form. It replaces the benchmark's own
    # prompt. Left empty, that prompt is kept, and the method's instruction follows the question.
    task: str = ""
    label: str = ""  # such as `Answer:`, where its own prompt asks for a line that starts so. A base model is given it
    asks_for_mark: bool = True  # false if its own prompt asks for a bare answer. Prose then is not `unmarked`
    form: str = ""  # how a final answer is written, for `cot`
    result: str = ""  # what a program's result must hold, for `sql` and `python`. It follows `task`
    # Writes a program's result as a reply that the scorers read. By default `Definition.write_value` gets its one
    # value, or its list. A result has no form of its own, so the turn's gold may decide that, and nothing else.
    write_result: Callable[[ProgramResult, Turn], str] | None = None
    # Gets the task and its `options`, and returns its training split, for `shots`. Without one, the examples are the
    # task's own questions about other tables.
    training: Callable[[TaskSpec, Any], Sequence[Question]] | None = None
    worked: Sequence[Worked] = ()  # in place of the built-in examples, which ask for values
