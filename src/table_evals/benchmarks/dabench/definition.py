"""DABench's definition: the shared agent, with Python and a file."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from table_evals.answers import golds
from table_evals.answers.thinking import visible
from table_evals.answers.writing import to_text
from table_evals.api import (
    Answering,
    Breakdowns,
    Definition,
    Explanation,
    InputError,
    Metric,
    MetricSpec,
    Published,
    Reward,
    Score,
    Scorer,
    Setup,
    TaskSpec,
    package_folder,
    read_published,
    require,
)
from table_evals.benchmarks.dabench import rules
from table_evals.dataset_builders import dabench as builder
from table_evals.dataset_builders.dabench import FileQuestion, Labels
from table_evals.methods import Direct

_NAMES = ("accuracy", "proportional_accuracy", "subquestion_accuracy", "subquestions")


class FileAgent(Direct[FileQuestion]):
    def __init__(self, setup: Setup) -> None:
        if setup.options.method != "agent" or "sql" in setup.options.tools:
            raise InputError("dabench hands its files to Python, so it takes only method=agent with tools=python.")
        super().__init__(setup)

    @classmethod
    def takes_format(cls, spec: TaskSpec) -> bool:
        return False

    def check_needs(self, questions: Sequence[FileQuestion]) -> None:
        asked = " ".join(question.turns[0].text.lower() for question in questions)
        if "scikit" in asked or "sklearn" in asked:
            require("dabench", "sklearn")


def _metrics(suffix: str) -> list[Metric]:
    whole, mean, pooled, count = (name + suffix for name in _NAMES)
    of_labels = Metric(pooled, from_sums=lambda sums: sums[0] / sums[1] if sums[1] else 0.0)
    return [Metric(whole), Metric(mean), of_labels, Metric(count, "total")]


def _score(right: Sequence[bool], suffix: str) -> Score:
    share = sum(right) / len(right)
    values = zip(_NAMES, (float(all(right)), share, share, len(right)), strict=True)
    statistics = {f"subquestion_accuracy{suffix}": (sum(right), len(right))}
    return Score({name + suffix: value for name, value in values}, statistics=statistics)


def _paper(reply: str, labels: Labels) -> Score:
    return _score(rules.paper(reply, labels), "") if reply else Score(dict.fromkeys(_NAMES))


def _written(labels: Labels) -> list[str]:
    return [f"@{name}[{value}]" for name, value in labels]


def _corrected(reply: str, labels: Labels) -> Score:
    tags = rules.read(visible(reply))
    right = rules.corrected(tags, labels)
    reason = f"{sum(right)} of {len(right)} values" if tags else "no answer in the form @name[value]"
    return _score(right, "_corrected")._replace(answer=" ".join(_written(tags)) or None, reason=reason)


def _explain(reply: str, labels: Labels) -> Explanation:
    tags = rules.read(visible(reply))
    right = rules.corrected(tags, labels)
    missed = [label for label, is_right in zip(labels, right, strict=True) if not is_right]
    matched = [label for label, is_right in zip(labels, right, strict=True) if is_right]
    return Explanation(_written(matched), _written(missed), _written([tag for tag in tags if tag[0] in dict(missed)]))


def _same(first: str, second: str, labels: Labels, question: str) -> bool:
    ours, theirs = ([tag for tag in rules.read(answer) if tag[0] in dict(labels)] for answer in (first, second))
    return all(rules.corrected(ours, theirs)) and all(rules.corrected(theirs, ours))


def _write_value(value: Any) -> str | None:
    """A function or a file may give the values by name."""
    if not isinstance(value, Mapping):
        return to_text(value)
    texts = (", ".join(map(str, one)) if isinstance(one, list) else str(one) for one in value.values())
    return " ".join(_written(list(zip(value, texts, strict=True))))


DEFINITION = Definition(
    name="dabench",
    title="InfiAgent-DABench",
    version=1,
    tasks=[TaskSpec("dabench")],
    load=lambda task, options: builder.load(),
    question=FileQuestion,
    method=FileAgent,
    defaults={"method": "agent", "tools": "python"},
    templates=package_folder("prompts") / "dabench",
    scorers={
        # The authors' scorer skips an empty reply. Their second model never gives one, so a lost reply is wrong.
        "paper": Scorer(metrics=_metrics(""), score=_paper, finds_answer=True, for_a_lost_reply=" "),
        "corrected": Scorer(
            metrics=_metrics("_corrected"), score=_corrected, finds_answer=True, explain=_explain, same=_same
        ),
    },
    write_gold=lambda gold: "Answer: " + " ".join(_written(builder.read_gold(gold))),
    write_value=_write_value,
    answering=Answering(
        task="Answer the user's question by analysing the CSV file that it names. Follow its constraints exactly.",
        form="Write each value as @name[value], with the names and the rounding that the question's format gives.",
    ),
    reward=Reward(gold=golds.reward_reader(builder.read_gold)),
    evaluate_metrics=[
        MetricSpec(
            name="dabench",
            description="The share of replies that give every named value of an InfiAgent-DABench gold.",
            citation="Hu et al., InfiAgent-DABench, ICML 2024",
            example=("@mean[2.50] @trend[Falling]", '[["mean", "2.5"], ["trend", "falling"]]'),
        )
    ],
    card=package_folder("dataset_builders") / "cards" / "dabench.md",
    breakdowns=Breakdowns(order=["easy", "medium", "hard"]),
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={"dabench": 257},
        differences=lambda signed: [
            "The authors' agent never sees a question's format: a second model rewrites its answer. Ours does see it."
        ],
    ),
)
