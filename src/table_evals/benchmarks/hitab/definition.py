"""HiTab's definition: its test set as it was published, and as its authors later corrected it."""

from functools import partial
from pathlib import Path

from table_evals.answers import golds
from table_evals.answers.cells import read_items
from table_evals.answers.explanations import paired_off
from table_evals.answers.finder import answer_line
from table_evals.answers.writing import items_of, write_line
from table_evals.api import (
    Answering,
    Breakdowns,
    Corpus,
    Definition,
    Explanation,
    Group,
    Metric,
    MetricSpec,
    Published,
    Reward,
    Score,
    Scorer,
    SplitOptions,
    TaskSpec,
    package_folder,
    read_published,
)
from table_evals.benchmarks.hitab import rules
from table_evals.dataset_builders import hitab as builder
from table_evals.methods import Direct


def _load(task: TaskSpec, options: SplitOptions) -> Corpus[builder.NestedQuestion]:
    """Only the test split was corrected."""
    if task.params["test"] == "qualitycheck":
        return builder.load("qualitycheck") if options.split == "test" else Corpus(questions=[])
    return builder.load(options.split)


def _paper(reply: str, gold: builder.HitabGold) -> Score:
    return Score({"accuracy": rules.paper(items_of(answer_line(reply)), gold)})


def _corrected(reply: str, gold: builder.HitabGold, question: str = "") -> Score:
    items = read_items(reply, gold.answer, question)
    return Score.of_items("accuracy_corrected", rules.corrected(items, gold), items)


def _explain(reply: str, gold: builder.HitabGold, question: str = "") -> Explanation:
    return paired_off(read_items(reply, gold.answer, question), gold.answer, partial(rules.matches, gold=gold))


def _same(first: str, second: str, gold: builder.HitabGold, question: str) -> bool:
    return first == second or rules.corrected(items_of(first), gold._replace(answer=items_of(second))) == 1


def _write_gold(reference: str) -> str:
    items = builder.read_gold(reference).answer
    return write_line([int(item) if isinstance(item, float) and item.is_integer() else item for item in items])


DEFINITION = Definition(
    name="hitab",
    title="HiTab",
    version=1,
    tasks=[TaskSpec("hitab", {"test": "original"}), TaskSpec("hitab_qualitycheck", {"test": "qualitycheck"})],
    groups=[Group("table_evals_papers", ["hitab"])],
    load=_load,
    question=builder.NestedQuestion,
    options=SplitOptions,
    method=Direct,
    templates=package_folder("prompts") / "hitab",
    scorers={
        "paper": Scorer(metrics=[Metric("accuracy")], score=_paper, finds_answer=True),
        "corrected": Scorer(
            metrics=[Metric("accuracy_corrected")],
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            explain=_explain,
            same=_same,
        ),
    },
    write_gold=_write_gold,
    write_value=write_line,
    answering=Answering(
        label="Answer:",
        task="Answer the user's question from the table shown. Its headers and its row labels may have several levels.",
        form="Keep it to one line: only numbers without units, or labels as the table writes them. Give a computed "
        'number to six decimals. Separate several items with " | ", in the order of the question.',
    ),
    reward=Reward(gold=golds.reward_reader(builder.read_gold)),
    evaluate_metrics=[
        MetricSpec(
            name="hitab",
            description="The share of replies whose numbers and labels are those of a HiTab gold.",
            citation="Cheng et al., HiTab, ACL 2022",
            example=("Answer: 31.8%", '{"answer": [0.318182], "aggregation": ["div"], "asks_percent": true}'),
        )
    ],
    card=package_folder("dataset_builders") / "cards" / "hitab.md",
    breakdowns=Breakdowns(
        words={
            "hitab_qualitycheck": "HiTab (the authors' corrected set)",
            "statcan": "Statistics Canada",
            "totto": "Wikipedia",
            "nsf": "US National Science Foundation",
        }
    ),
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")), items={"hitab": 1584}
    ),
)
