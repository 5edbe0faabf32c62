"""LongTableBench's definition: seven formats at three lengths, which add up to the paper's averages."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from table_evals.answers import golds
from table_evals.answers.structured_explanations import explain_values
from table_evals.answers.writing import fenced_value, shown_as_json
from table_evals.api import (
    ONE_SPLIT,
    TABLE_FORMATS,
    Answering,
    Asked,
    Breakdowns,
    Corpus,
    Datasets,
    Definition,
    Explanation,
    Group,
    Metric,
    Pooling,
    ProgramResult,
    Reward,
    Score,
    Scorer,
    TaskSpec,
    Turn,
    choose,
    package_folder,
)
from table_evals.benchmarks.longtablebench import paper_rules as paper
from table_evals.benchmarks.longtablebench import rules as corrected
from table_evals.benchmarks.longtablebench.method import CutToFit, LongOptions, as_python
from table_evals.benchmarks.longtablebench.metric import STRUCTURED_F1
from table_evals.benchmarks.longtablebench.paper_table import PAPER_TABLE, PUBLISHED_AVERAGES
from table_evals.benchmarks.longtablebench.upstream import UPSTREAM
from table_evals.dataset_builders import longtablebench as builder
from table_evals.generators.long.question_types import LONG_WORDS
from table_evals.tables.typed import cell_text

_NAME = "longtablebench"
_LENGTHS = builder.CONFIGS
_WORDS = LONG_WORDS | {
    "turns=single": "One turn",
    "turns=multi": "Dialogue",
    "tables=single": "One table",
    "tables=multi": "Several tables",
    "avg": "Average",
    "format_avg": "Mean of formats",
    "format_range": "Range of formats (%)",
}


def _load(task: TaskSpec, options: LongOptions) -> Corpus[builder.LongQuestion]:
    corpus = builder.load(task.params["length"], format=task.params["format"], rendering=options.rendering)
    wanted = [question for question in corpus.questions if options.turns in ("all", question.record.turns)]
    return replace(corpus, questions=wanted)


def _paper(reply: str | None, gold: Any) -> Score:
    return Score({"f1": paper.score(reply, gold)})


def _corrected(reply: str, gold: Any, question: str = "") -> Score:
    answer = corrected.read(reply, gold, question)
    f1 = corrected.compare(answer, gold, question)
    if answer is None:
        return Score({"f1_corrected": f1}, None, "no answer")
    return Score({"f1_corrected": f1}, shown_as_json(answer), f"F1 {f1:.2f}")


def _explain(reply: str, gold: Any, question: str = "") -> Explanation:
    return explain_values(corrected.read(reply, gold, question), gold, partial(corrected.compare, question=question))


def _same(first: str, second: str, gold: Any, question: str) -> bool:
    return corrected.compare(json.loads(first), json.loads(second), question) == 1


def _write_result(result: ProgramResult, turn: Turn) -> str:
    """Answers are lists of strings. Some questions ask for one row, as a dictionary."""
    rows = [[cell_text(cell) for cell in row] for row in result.rows]
    if result.keyed:
        return fenced_value(result._replace(rows=rows).as_json())
    if turn.gold.startswith("{") and len(rows) == 1 and len(result.columns) == len(rows[0]):
        return fenced_value(dict(zip(result.columns, rows[0], strict=True)))
    return fenced_value([cell for row in rows for cell in row])


_ANSWERING = Answering(
    task="Answer the user's questions from the tables shown. If an item occurs more than once, keep every copy. "
    "Numbers in the tables may be written in Roman numerals, in English words or in scientific notation, and dates in "
    "several ways. Answer in Arabic numerals, and write a date as year-month-day in digits, with any time.",
    form="Write it as a Python list of strings between two fences of three backticks, one string for each item, such "
    "as ['first item', 'second item']. Use a Python dict only when the question asks for one.",
    write_result=_write_result,
)


def _task(table_format: str, length: str) -> TaskSpec:
    return TaskSpec(f"{_NAME}_{table_format}_{length}", {"format": table_format, "length": length})


def _groups() -> list[Group]:
    groups = []
    for name in TABLE_FORMATS:
        groups.append(Group(f"{_NAME}_{name}", [_task(name, length).name for length in _LENGTHS], average="items"))
    for length in _LENGTHS:
        groups.append(Group(f"{_NAME}_{length}", [_task(name, length).name for name in TABLE_FORMATS], average="items"))
    # lm-eval averages a group's leaves. Each length has seven of one size, so that is the mean of the lengths.
    whole = Group(_NAME, [f"{_NAME}_{length}" for length in _LENGTHS], average="tasks")
    return [*groups, whole, Group("table_evals", [_NAME])]


def _asked(config: str, split: str, format: str = "md", rendering: str = "paper") -> Asked:
    choose("split", split, ONE_SPLIT)
    return Asked(_task({"markdown": "md"}.get(format, format), config), {"rendering": rendering})


DEFINITION = Definition(
    name=_NAME,
    title="LongTableBench",
    version=6,
    tasks=[_task(name, length) for name in TABLE_FORMATS for length in _LENGTHS],
    groups=_groups(),
    load=_load,
    question=builder.LongQuestion,
    options=LongOptions,
    method=CutToFit,
    templates=package_folder("prompts") / _NAME,
    scorers={
        "paper": Scorer(metrics=[Metric("f1")], score=_paper, explain=paper.explain),
        "corrected": Scorer(
            metrics=[Metric("f1_corrected")],
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            version=4,
            explain=_explain,
            same=_same,
        ),
    },
    pooling=Pooling(stratum="length", part="turns"),
    write_gold=as_python,
    answering=_ANSWERING,
    reward=Reward(name="structured_f1", gold=lambda value, columns: golds.decoded(value, golds.REWARDS_GOLD)),
    evaluate_metrics=[STRUCTURED_F1],
    datasets=Datasets(
        configs=_LENGTHS,
        synonyms={"inf": "128k"},
        arguments=["format", "rendering"],
        ask=_asked,
        rows=lambda method: builder.rows(method.corpus.questions, method.tables),
        build=builder.build,
        card=package_folder("dataset_builders") / "cards" / f"{_NAME}.md",
    ),
    breakdowns=Breakdowns(order=[*builder.QUESTION_TYPES, *TABLE_FORMATS, "single", "multi"], words=_WORDS),
    paper_table=PAPER_TABLE,
    published=PUBLISHED_AVERAGES,
    upstream=UPSTREAM,
)
