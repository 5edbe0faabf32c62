"""FinQA's definition: one number, or yes or no."""

from functools import partial
from pathlib import Path

from table_evals.answers import golds
from table_evals.answers.cells import read_items
from table_evals.answers.explanations import whole
from table_evals.answers.finder import answer_line
from table_evals.answers.writing import write_line, written
from table_evals.api import (
    Answering,
    Breakdowns,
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
    SplitOptions,
    TaskSpec,
    Turn,
    package_folder,
    read_published,
)
from table_evals.benchmarks.finqa import rules
from table_evals.dataset_builders import finqa as builder
from table_evals.methods import Direct


def _paper(reply: str, gold: builder.FinqaGold) -> Score:
    return Score({"execution_accuracy": rules.paper(answer_line(reply), gold)})


def _corrected(reply: str, gold: builder.FinqaGold, question: str = "") -> Score:
    items = read_items(reply, [gold.answer], question)
    return Score.of_items("accuracy_corrected", rules.corrected(items, gold), items)


def _explain(reply: str, gold: builder.FinqaGold, question: str = "") -> Explanation:
    items = read_items(reply, [gold.answer], question)
    return whole(" | ".join(items), written(gold.answer), is_right=rules.corrected(items, gold))


def _write_result(result: ProgramResult, turn: Turn) -> str:
    return write_line(result.in_words(str(builder.read_gold(turn.gold).answer) if turn.gold else "").cells)


DEFINITION = Definition(
    name="finqa",
    title="FinQA",
    version=1,
    tasks=[TaskSpec("finqa")],
    groups=[Group("table_evals_papers", ["finqa"])],
    load=lambda task, options: builder.load(options.split),
    question=builder.PageQuestion,
    options=SplitOptions,
    method=Direct,
    templates=package_folder("prompts") / "finqa",
    scorers={
        "paper": Scorer(metrics=[Metric("execution_accuracy")], score=_paper, finds_answer=True),
        "corrected": Scorer(
            metrics=[Metric("accuracy_corrected")],
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            explain=_explain,
        ),
    },
    write_gold=lambda gold: write_line(builder.read_gold(gold).answer),
    write_value=write_line,
    answering=Answering(
        label="Answer:",
        task="Answer the user's question from the table and the text shown, which are a page of a financial report. "
        "The answer is yes, no or one number.",
        form="Keep it to one line. Give a number to five decimals. Write a percentage as a fraction, or with %.",
        result="Give a percentage as a fraction, such as 0.25. Write any figure that you need from the text into the "
        "program.",
        write_result=_write_result,
    ),
    reward=Reward(gold=golds.reward_reader(builder.read_gold)),
    evaluate_metrics=[
        MetricSpec(
            name="finqa",
            description="The share of replies whose number, or yes or no, is that of a FinQA gold.",
            citation="Chen et al., FinQA, EMNLP 2021",
            example=("Answer: 23.7%", '{"answer": 0.23718, "asks_percent": true}'),
        )
    ],
    card=package_folder("dataset_builders") / "cards" / "finqa.md",
    breakdowns=Breakdowns(
        words={"asks_percent": "Kind of answer", "asks_percent=yes": "A percentage", "asks_percent=no": "No percentage"}
    ),
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={"finqa": 1147},
        caveat="Papers on language models use looser rules of their own, so theirs stand beside the corrected score.",
    ),
)
