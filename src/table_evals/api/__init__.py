"""What a benchmark is made of. A plug-in imports all that it needs from here, and a method from `table_evals.methods`.

Start with `Definition`. It says which tasks there are, how their `Question`s are loaded, and which `Scorer`s turn a
reply into a `Score`. Tasks, datasets, rewards, metrics, options, `score` and the report all derive from it.
"""

from table_evals.answers.explanations import Explanation
from table_evals.answers.finder import final_answer
from table_evals.api.analyses import (
    Chart,
    Estimate,
    Finding,
    FindingCell,
    Published,
    PublishedScore,
    Rescoring,
    ScoredRun,
    SignatureFields,
    read_published,
)
from table_evals.api.answering import Answering, ProgramResult, Worked
from table_evals.api.asking import Asking, GivenTable
from table_evals.api.datasets import (
    ONE_SPLIT,
    Asked,
    Built,
    Columns,
    Datasets,
    Example,
    Export,
    MetricSpec,
    Reward,
    TrainingSet,
    question_rows,
    to_dataset,
)
from table_evals.api.default_scorer import values_scorer
from table_evals.api.definition import Definition, ModelChoice, Training
from table_evals.api.faults import answer_in, fault, faults_of, problem_of
from table_evals.api.judging import JudgeCase, Judging
from table_evals.api.method import WAYS, Method, Run, Setup, Steps, code_limits
from table_evals.api.prompts import Prompts
from table_evals.api.questions import AnyQuestion, Corpus, Facet, Question, Turn, logged_as, unlogged
from table_evals.api.reporting import Breakdowns, Means, PaperTable, Pooling, Ranking, band, natural_order
from table_evals.api.scores import Answer, Item, Metric, Score, Scorer, Step
from table_evals.api.tables import DatabaseTables, FileTable, GridTable, NestedTable, TableRef, TextTable
from table_evals.api.tasks import Group, TaskSpec
from table_evals.api.transcripts import Outcome, Transcript, Verdict, read_transcript
from table_evals.api.upstream import Imported, ResponseFile, ScoreAnswers, Unjudged, Upstream
from table_evals.errors import DataError, InputError, SandboxError, choose, first_few, require
from table_evals.files import package_folder
from table_evals.options import (
    TABLE_FORMATS,
    Options,
    ProtocolOptions,
    SplitOptions,
    one_of,
    option,
    read_count,
    read_fraction,
    read_path,
    read_switch,
)
from table_evals.runtime.episode import LOST, Cue, Job, Message, Reply, Request, Settings, Work
from table_evals.runtime.model import NO_REPLY, Model
from table_evals.runtime.settings import as_fallbacks
from table_evals.runtime.tokens import load_pretrained, wrap_tokenizer
from table_evals.runtime.transcript import Recording
from table_evals.runtime.workers import cpu_count
from table_evals.tables.table import Table

__all__ = [
    "LOST",
    "NO_REPLY",
    "ONE_SPLIT",
    "TABLE_FORMATS",
    "WAYS",
    "Answer",
    "Answering",
    "AnyQuestion",
    "Asked",
    "Asking",
    "Breakdowns",
    "Built",
    "Chart",
    "Columns",
    "Corpus",
    "Cue",
    "DataError",
    "DatabaseTables",
    "Datasets",
    "Definition",
    "Estimate",
    "Example",
    "Explanation",
    "Export",
    "Facet",
    "FileTable",
    "Finding",
    "FindingCell",
    "GivenTable",
    "GridTable",
    "Group",
    "Imported",
    "InputError",
    "Item",
    "Job",
    "JudgeCase",
    "Judging",
    "Means",
    "Message",
    "Method",
    "Metric",
    "MetricSpec",
    "Model",
    "ModelChoice",
    "NestedTable",
    "Options",
    "Outcome",
    "PaperTable",
    "Pooling",
    "ProgramResult",
    "Prompts",
    "ProtocolOptions",
    "Published",
    "PublishedScore",
    "Question",
    "Ranking",
    "Recording",
    "Reply",
    "Request",
    "Rescoring",
    "ResponseFile",
    "Reward",
    "Run",
    "SandboxError",
    "Score",
    "ScoreAnswers",
    "ScoredRun",
    "Scorer",
    "Settings",
    "Setup",
    "SignatureFields",
    "SplitOptions",
    "Step",
    "Steps",
    "Table",
    "TableRef",
    "TaskSpec",
    "TextTable",
    "Training",
    "TrainingSet",
    "Transcript",
    "Turn",
    "Unjudged",
    "Upstream",
    "Verdict",
    "Work",
    "Worked",
    "answer_in",
    "as_fallbacks",
    "band",
    "choose",
    "code_limits",
    "cpu_count",
    "fault",
    "faults_of",
    "final_answer",
    "first_few",
    "load_pretrained",
    "logged_as",
    "natural_order",
    "one_of",
    "option",
    "package_folder",
    "problem_of",
    "question_rows",
    "read_count",
    "read_fraction",
    "read_path",
    "read_published",
    "read_switch",
    "read_transcript",
    "require",
    "to_dataset",
    "unlogged",
    "values_scorer",
    "wrap_tokenizer",
]
