"""TabFact's definition: the whole set, and the small part of its test split."""

from functools import partial
from pathlib import Path

from table_evals.answers import golds
from table_evals.api import (
    Answering,
    Breakdowns,
    Corpus,
    Definition,
    Group,
    Metric,
    Published,
    Reward,
    Score,
    Scorer,
    SplitOptions,
    TaskSpec,
    package_folder,
    read_published,
)
from table_evals.benchmarks.tabfact import rules
from table_evals.benchmarks.tabfact.metric import TABFACT_ACCURACY
from table_evals.benchmarks.tabfact.worked import WORKED
from table_evals.dataset_builders import tabfact as builder
from table_evals.methods import Direct


def _score(metric: str, verdict: str, gold: str) -> Score:
    values = {metric: float(verdict == gold)}
    return Score(values, str(verdict == rules.ENTAILED)) if verdict else Score(values)


def _scorer(metric: str) -> Scorer:
    """Accuracy has no fault, so the two rule sets differ only in their metric's name."""
    return Scorer(
        metrics=[Metric(metric)], extract=rules.verdict, score=partial(_score, metric), finds_answer=True, version=2
    )


def _load(task: TaskSpec, options: SplitOptions) -> Corpus[builder.Statement]:
    """Only the test split has a small part."""
    if options.split == "test":
        return builder.load(task.params["split"])
    return Corpus(questions=[]) if task.params["split"] == "small" else builder.load(options.split)


DEFINITION = Definition(
    name="tabfact",
    title="TabFact",
    version=2,
    tasks=[TaskSpec("tabfact", {"split": "test"}), TaskSpec("tabfact_small", {"split": "small"})],
    groups=[Group("table_evals_classic", ["tabfact"]), Group("table_evals_papers", ["tabfact"])],
    load=_load,
    question=builder.Statement,
    options=SplitOptions,
    method=Direct,
    templates=package_folder("prompts") / "tabfact",
    scorers={"paper": _scorer("accuracy"), "corrected": _scorer("accuracy_corrected")},
    write_gold=rules.write_line,
    write_value=rules.write_line,
    answering=Answering(
        label="Answer:",
        task="Decide whether the user's statement is true of the table shown, which is from Wikipedia. Its words may "
        "have lost their tense and their plural.",
        form="The final answer is True or False.",
        result="The result must be one truth value: whether the whole statement holds.",
        worked=WORKED,
    ),
    reward=Reward(name="tabfact_accuracy", gold=golds.reward_reader(rules.read_gold)),
    evaluate_metrics=[TABFACT_ACCURACY],
    card=package_folder("dataset_builders") / "cards" / "tabfact.md",
    breakdowns=Breakdowns(order=list(builder.SUBSETS)),
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={"tabfact": 12779, "tabfact_small": 1998},
        caveat="Papers read a verdict in their own ways, and some use the statements as they were typed.",
    ),
)
