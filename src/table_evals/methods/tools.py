"""An agent's two tools, for evaluating and for training alike. Each takes code, and gives text."""

import logging
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from table_evals.api import Question
from table_evals.methods.execution import Executor
from table_evals.runtime.tools import Tool
from table_evals.sandbox.notebook import CellRun, Notebook
from table_evals.sandbox.runners import ProgramExit
from table_evals.tables.table import TableError
from table_evals.tables.typed import TypedCell, cell_text

log = logging.getLogger(__name__)

# By language, in the order in which TRL lists them. `hub/environment.py` has the same words in its docstrings.
TOOLS = {
    "python": Tool(
        "run_python", "Run Python on the tables, and return what it prints.", "code", "The Python code to run."
    ),
    "sql": Tool("run_sql", "Run one SQL query on the tables, and return its rows.", "query", "The SQL query to run."),
}
DEFAULT_STEPS = 10
LONGEST_OUTPUT = 4000  # characters
_MOST_ROWS = 50
_LONGEST_CELL = 300  # characters, in a result of several cells
_NO_SUCH_TABLE = re.compile(r"no such table|(?:Table with name|relation) .* does not exist")
_NOTHING_PRINTED = "It ran, and printed nothing. Use print() to see a value."
_RESTARTED = "Python was restarted, so the variables of earlier runs are gone."


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolResult:
    """What came of one call."""

    output: str = ""
    error: str = ""
    seconds: float = 0.0
    is_kept: bool = False  # it is a step of Python whose variables later steps see
    was_restarted: bool = False  # and those of earlier steps are gone

    @property
    def text(self) -> str:
        """As the model sees it."""
        return "\n".join(filter(None, (self.output, self.error and f"Error: {self.error}")))


def shortened(text: str, left_out: int = 0, most: int = LONGEST_OUTPUT) -> str:
    r"""Return a text without its middle if it is long, saying so. `left_out` of it are gone already.

    >>> shortened("abcdefghij", most=4)
    'ab\n[The output is shortened: 6 characters are left out here.]\nij'
    """
    if len(text) <= most:
        return text
    note = f"[The output is shortened: {len(text) - most + left_out:,} characters are left out here.]"
    return f"{text[: most // 2]}\n{note}\n{text[len(text) - most // 2 :]}"


def _cell(cell: TypedCell | bool, most: int) -> str:
    text = "NULL" if cell is None else str(cell) if isinstance(cell, bool) else cell_text(cell)
    text = text.replace("\n", "\\n").replace("|", "\\|")
    return text if len(text) <= most else f"{text[:most]}[shortened]"


def rows_text(ending: ProgramExit) -> str:
    """Return a query's result as lines with bars, and say what is left out.

    >>> print(rows_text(ProgramExit(status="ok", columns=["town", "people"], rows=[["Oslo", None]])))
    town | people
    Oslo | NULL
    (1 row)
    """
    most = LONGEST_OUTPUT // 2 if sum(map(len, ending.rows)) == 1 else _LONGEST_CELL
    lines = [" | ".join(_cell(cell, most) for cell in row) for row in (ending.columns, *ending.rows[:_MOST_ROWS])]
    while len(lines) > 2 and sum(map(len, lines)) + len(lines) > LONGEST_OUTPUT:
        lines.pop()
    size = len(ending.rows)
    count = f"{size:,} {'row' if size == 1 else 'rows'}"
    first = f"The output is shortened: these are only the first {len(lines) - 1}"
    if ending.has_more:
        count = f"{first} rows. There are too many to count here, so use count(*) for their number"
    elif len(lines) <= size:
        count = f"{first} of {count}"
    return shortened("\n".join(lines)) + f"\n({count})"


def _of_python(ran: CellRun, seconds: float) -> ToolResult:
    output = shortened(ran.output.rstrip("\n"), ran.left_out)
    if not ran.is_kept:
        error = f"the code was stopped, as {ran.error}. The variables are as they were before this run."
    else:
        error = ran.error
    if not (output.strip() or error):
        output = _NOTHING_PRINTED
    if ran.was_restarted:
        output = f"{_RESTARTED}\n{output}".rstrip("\n")
    return ToolResult(output=output, error=error, seconds=seconds, is_kept=ran.is_kept, was_restarted=ran.was_restarted)


class Toolbox:
    """The tools of one item. One thread at a time may use it."""

    def __init__(self, executor: Executor, question: Question) -> None:
        self._executor = executor
        self._question = question
        self._notebook = Notebook()
        self._history: Sequence[str] = ()  # the steps of Python that were kept

    def run(self, language: str, code: str) -> ToolResult:
        """Run some code. Give its result to `remember` before the next."""
        started = time.monotonic()
        if language == "sql":
            ending = self._executor.query(code, self._question).ending
            seconds = round(time.monotonic() - started, 3)
            if ending.status == "ok":
                return ToolResult(output=rows_text(ending), seconds=seconds)
            lacks_a_table = _NO_SUCH_TABLE.search(ending.error)
            return ToolResult(error=ending.error + (self._table_names() if lacks_a_table else ""), seconds=seconds)
        try:
            ran = self._executor.step(self._notebook, code, self._history, self._question)
        except TableError as error:  # any other table was read before the run. A database is read only for Python
            log.warning("run_python cannot be used, so give tools=sql: %s", error)
            return ToolResult(error="these tables are too large for Python. Use SQL.")
        files = ", ".join(file.name for file in self._question.input_files())
        if ran.error.startswith("FileNotFoundError") and files:
            ran = replace(ran, error=f"{ran.error}. The working folder has: {files}")
        elif ran.error.startswith("FileNotFoundError"):
            ran = replace(
                ran, error=f"{ran.error}. Use the dict `tables`, which is loaded already{self._table_names()}"
            )
        return _of_python(ran, round(time.monotonic() - started, 3))

    def _table_names(self) -> str:
        part = self._question.database_part()
        tables = part.relations if part else self._executor.stored(self._question.tables)
        return shortened(f". The tables are: {', '.join(table.name for table in tables)}", most=_LONGEST_CELL)

    def remember(self, code: str, result: ToolResult) -> None:
        """Take note of a result, which may be a stored one."""
        earlier = () if result.was_restarted else self._history
        self._history = (*earlier, code) if result.is_kept else earlier

    def close(self) -> None:
        self._notebook.close()
