"""What a benchmark is made of. A plug-in imports all that it needs from here, and a method from `table_evals.methods`.

Start with `Definition`. It says which tasks there are, how their `Question`s are loaded, and which `Scorer`s turn a
reply into a `Score`. Tasks, datasets, rewards, metrics, options, `score` and the report all derive from it.
"""

from table_evals.api.answering import Answering, ProgramResult, Worked
from table_evals.api.asking import Asking, GivenTable
from table_evals.api.datasets import Asked, Built, Datasets, Reward
from table_evals.api.definition import Definition
from table_evals.api.faults import answer_in
from table_evals.api.judging import Judging
from table_evals.api.method import Method, Run, Steps
from table_evals.api.questions import Corpus, Question, Turn, unlogged
from table_evals.api.reporting import Breakdowns, Pooling
from table_evals.api.scores import Answer, Item, Metric, Score, Scorer, Step, final_answer
from table_evals.api.specs import Group, TaskSpec
from table_evals.api.tables import FileTable, GridTable, TableRef, TextTable
from table_evals.api.transcripts import Outcome, Transcript
from table_evals.options import Options, one_of, option
from table_evals.runtime.episode import Message, Reply, Request, Work
from table_evals.scoring.explaining import Explanation
from table_evals.tables.table import Table

__all__ = [
    "Answer",
    "Answering",
    "Asked",
    "Asking",
    "Breakdowns",
    "Built",
    "Corpus",
    "Datasets",
    "Definition",
    "Explanation",
    "FileTable",
    "GivenTable",
    "GridTable",
    "Group",
    "Item",
    "Judging",
    "Message",
    "Method",
    "Metric",
    "Options",
    "Outcome",
    "Pooling",
    "ProgramResult",
    "Question",
    "Reply",
    "Request",
    "Reward",
    "Run",
    "Score",
    "Scorer",
    "Step",
    "Steps",
    "Table",
    "TableRef",
    "TaskSpec",
    "TextTable",
    "Transcript",
    "Turn",
    "Work",
    "Worked",
    "answer_in",
    "final_answer",
    "one_of",
    "option",
    "unlogged",
]
