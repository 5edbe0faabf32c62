"""WikiTableQuestions' definition: short answers on Wikipedia's tables."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from table_evals.answers import golds
from table_evals.answers.explanations import paired_off
from table_evals.answers.writing import fenced_items, items_of, write_line
from table_evals.api import (
    Answering,
    Definition,
    Explanation,
    Group,
    Metric,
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
from table_evals.benchmarks.wikitq import rules
from table_evals.benchmarks.wikitq.metric import WIKITQ_ACCURACY
from table_evals.dataset_builders import wikitq as builder
from table_evals.methods import Direct


def _paper(reply: str, gold: builder.WikitqGold, question: str = "") -> Score:
    return Score({"accuracy": rules.paper(rules.read(reply, gold, question), gold)})


def _corrected(reply: str, gold: builder.WikitqGold, question: str = "") -> Score:
    items = rules.read(reply, gold, question)
    accuracy = rules.corrected(items, gold, question)
    return Score.of_items("accuracy_corrected", accuracy, items if rules.is_answered(items) else [])


def _same(first: str, second: str, gold: builder.WikitqGold, question: str) -> bool:
    values = items_of(second)
    return rules.corrected(items_of(first), builder.WikitqGold(values, [""] * len(values)), question) == 1


def _explain(
    rule: Callable[[Sequence[str], builder.WikitqGold], float], reply: str, gold: builder.WikitqGold, question: str = ""
) -> Explanation:
    canonical = dict(zip(gold.values, gold.canonical, strict=True))
    items = list(dict.fromkeys(rules.read(reply, gold, question)))
    return paired_off(
        items, list(canonical), lambda item, value: rule([item], builder.WikitqGold([value], [canonical[value]]))
    )


def _write_result(result: ProgramResult, turn: Turn) -> str:
    gold = " | ".join(builder.read_gold(turn.gold).values) if turn.gold else ""  # a worked example has none
    return write_line(result.in_words(gold).cells)


DEFINITION = Definition(
    name="wikitq",
    title="WikiTQ",
    version=2,
    tasks=[TaskSpec("wikitq")],
    groups=[Group("table_evals_classic", ["wikitq"]), Group("table_evals_papers", ["wikitq"])],
    load=lambda task, options: builder.load(options.split),
    question=builder.ShortQuestion,
    options=SplitOptions,
    method=Direct,
    templates=package_folder("prompts") / "wikitq",
    scorers={
        "paper": Scorer(
            metrics=[Metric("accuracy")],
            score=_paper,
            finds_answer=True,
            takes_question=True,
            version=2,
            explain=partial(_explain, rules.paper),
        ),
        "corrected": Scorer(
            metrics=[Metric("accuracy_corrected")],
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            version=2,
            explain=partial(_explain, rules.corrected),
            same=_same,
        ),
    },
    write_gold=lambda gold: write_line(builder.read_gold(gold).values),
    write_value=fenced_items,
    answering=Answering(
        label="Answer:",
        task="Answer the user's question from the table shown, which is from Wikipedia.",
        form="Keep it to one line: only a name, a number, a date, yes or no, spelt as in the table. If it has several "
        'items, separate them with " | ".',
        write_result=_write_result,
    ),
    reward=Reward(
        name="wikitq_accuracy",
        gold=golds.reward_reader(builder.read_gold),
    ),
    evaluate_metrics=[WIKITQ_ACCURACY],
    card=package_folder("dataset_builders") / "cards" / "wikitq.md",
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={"wikitq": 4344},
        caveat="Papers use several scorers, which give the same replies up to two points apart.",
    ),
)
