"""AIT-QA's definition: one cell of a table with nested headers."""

from functools import partial
from pathlib import Path

from table_evals.answers import golds
from table_evals.answers.cells import read_items
from table_evals.answers.explanations import whole
from table_evals.answers.finder import answer_line
from table_evals.answers.writing import items_of, write_line
from table_evals.api import (
    Answering,
    Definition,
    Explanation,
    Group,
    Metric,
    MetricSpec,
    ProgramResult,
    Published,
    Reward,
    Score,
    Scorer,
    TaskSpec,
    Turn,
    package_folder,
    read_published,
)
from table_evals.benchmarks.aitqa import rules
from table_evals.dataset_builders import aitqa as builder
from table_evals.methods import Direct


def _paper(reply: str, answers: list[str]) -> Score:
    return Score({"accuracy": rules.paper(answer_line(reply), answers)})


def _corrected(reply: str, answers: list[str], question: str = "") -> Score:
    items = read_items(reply, answers[:1], question)
    return Score.of_items("accuracy_corrected", rules.corrected(items, answers), items)


def _explain(reply: str, answers: list[str], question: str = "") -> Explanation:
    items = read_items(reply, answers[:1], question)
    return whole(" | ".join(items), answers[0], is_right=rules.corrected(items, answers))


def _write_result(result: ProgramResult, turn: Turn) -> str:
    return write_line(result.in_words(builder.read_gold(turn.gold)[0] if turn.gold else "").cells)


DEFINITION = Definition(
    name="aitqa",
    title="AIT-QA",
    version=1,
    tasks=[TaskSpec("aitqa")],
    groups=[Group("table_evals_papers", ["aitqa"])],
    load=lambda task, options: builder.load(),
    question=builder.CellQuestion,
    method=Direct,
    templates=package_folder("prompts") / "aitqa",
    scorers={
        "paper": Scorer(metrics=[Metric("accuracy")], score=_paper, finds_answer=True),
        "corrected": Scorer(
            metrics=[Metric("accuracy_corrected")],
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            explain=_explain,
            same=lambda first, second, gold, question: rules.corrected(items_of(first), [second]) == 1,
        ),
    },
    write_gold=lambda gold: write_line(builder.read_gold(gold)[0]),
    write_value=write_line,
    answering=Answering(
        label="Answer:",
        task="Answer the user's question from the table shown, which is from an airline's annual report. The answer is "
        "one of its cells or headers.",
        form="Keep it to one line: only that cell, as the table writes it, with any parentheses.",
        write_result=_write_result,
    ),
    reward=Reward(gold=golds.reward_reader(builder.read_gold)),
    evaluate_metrics=[
        MetricSpec(
            name="aitqa",
            description="The share of replies that give the cell of an AIT-QA gold.",
            citation="Katsis et al., AIT-QA, arXiv:2106.12944",
            example=("Answer: -2.6%", '{"answers": ["(2.6)%"]}'),
        )
    ],
    card=package_folder("dataset_builders") / "cards" / "aitqa.md",
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={"aitqa": 515},
        caveat="The authors publish no scorer, and no published score is known to use the rule that is shown here.",
    ),
)
