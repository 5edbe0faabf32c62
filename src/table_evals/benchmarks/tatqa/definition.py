"""TAT-QA's definition: an answer and its scale."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from table_evals.answers import golds
from table_evals.answers.explanations import paired_off
from table_evals.answers.writing import items_of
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
from table_evals.benchmarks.tatqa import reply as tatqa_reply
from table_evals.benchmarks.tatqa import rules
from table_evals.benchmarks.tatqa.metric import TATQA_F1
from table_evals.benchmarks.tatqa.worked import WORKED
from table_evals.dataset_builders import tatqa as builder
from table_evals.methods import Direct


def _paper(reply: str, gold: builder.TatqaGold, question: str = "") -> Score:
    return Score(rules.paper(*tatqa_reply.read(reply, gold, question), gold)._asdict())


def _corrected(reply: str, gold: builder.TatqaGold, question: str = "") -> Score:
    read = tatqa_reply.read(reply, gold, question)
    found = rules.corrected(read.items, read.scale, gold)
    values = {"exact_match_corrected": found.exact_match, "f1_corrected": found.f1}
    if not any(read.items):
        return Score(values, None, "no answer")
    scale = "" if found.exact_match or found.scale else f", and the gold's scale is {gold.scale or 'none'}"
    return Score(values, " | ".join(filter(None, [*read.items, read.scale])), f"F1 {found.f1:.2f}{scale}")


def _explain(
    rule: Callable[..., rules.TatqaScore], reply: str, gold: builder.TatqaGold, question: str = ""
) -> Explanation:
    read = tatqa_reply.read(reply, gold, question)
    found = paired_off(
        list(filter(None, read.items)),
        rules.listed(gold.answer),
        lambda item, value: rule([item], read.scale, gold._replace(answer=[value])).exact_match,
    )
    scales = f"The answer's scale is {read.scale or 'none'}, and the gold's is {gold.scale or 'none'}."
    return found._replace(notes=[scales], has_other_scale=True) if found.missing and read.scale != gold.scale else found


def _same(first: str, second: str, gold: builder.TatqaGold, question: str) -> bool:
    ours, theirs = (tatqa_reply.from_value(items_of(answer)) for answer in (first, second))
    return rules.corrected(*ours, gold._replace(answer=list(theirs.items), scale=theirs.scale)).exact_match == 1


def _write_result(result: ProgramResult, turn: Turn) -> str:
    cells = result.cells
    return tatqa_reply.from_value(cells[0] if len(cells) == 1 else result.as_json()).to_reply()


def _write_gold(reference: str) -> str:
    gold = builder.read_gold(reference)
    return tatqa_reply.Prediction(list(map(str, rules.listed(gold.answer))), gold.scale).to_reply()


DEFINITION = Definition(
    name="tatqa",
    title="TAT-QA",
    version=2,
    tasks=[TaskSpec("tatqa")],
    groups=[Group("table_evals_classic", ["tatqa"]), Group("table_evals_papers", ["tatqa"])],
    load=lambda task, options: builder.load(options.split),
    question=builder.ReportQuestion,
    options=SplitOptions,
    method=Direct,
    templates=package_folder("prompts") / "tatqa",
    scorers={
        "paper": Scorer(
            metrics=list(map(Metric, rules.TatqaScore._fields)),
            score=_paper,
            finds_answer=True,
            takes_question=True,
            version=2,
            explain=partial(_explain, rules.paper),
        ),
        "corrected": Scorer(
            metrics=[Metric("exact_match_corrected"), Metric("f1_corrected")],
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            version=2,
            explain=partial(_explain, rules.corrected),
            same=_same,
        ),
    },
    write_gold=_write_gold,
    write_value=lambda value: tatqa_reply.from_value(value).to_data(),
    answering=Answering(
        label="Answer:",
        task="Answer the user's question from the table and the paragraphs shown, which are from a financial report. "
        "The answer is a number, rounded to two decimals, or one or more phrases copied from the report.",
        form='The final answer takes two lines. The first has the number or the phrases, with " | " between several. '
        'The second is "Scale:" and one of thousand, million, billion, percent and none.',
        result="If the answer has a scale, add it as the last value: 'thousand', 'million', 'billion' or 'percent'. "
        "Write any figure or phrase that you need from the paragraphs into the program.",
        write_result=_write_result,
        worked=WORKED,
    ),
    reward=Reward(
        name="tatqa_f1",
        gold=golds.reward_reader(builder.read_gold),
        metric="f1_corrected",
    ),
    evaluate_metrics=[TATQA_F1],
    card=package_folder("dataset_builders") / "cards" / "tatqa.md",
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={"tatqa": 1663},
    ),
)
