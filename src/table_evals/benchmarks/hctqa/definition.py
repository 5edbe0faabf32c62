"""HCT-QA's definition: the authors' prompts, and their scorer beside ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from table_evals.answers import golds
from table_evals.answers.writing import to_text
from table_evals.api import (
    Answering,
    Asked,
    Breakdowns,
    Corpus,
    Datasets,
    Definition,
    Explanation,
    Group,
    Metric,
    Options,
    ProgramResult,
    Published,
    Question,
    Reward,
    Score,
    Scorer,
    SignatureFields,
    TaskSpec,
    Turn,
    fault,
    one_of,
    option,
    package_folder,
    read_published,
)
from table_evals.benchmarks.hctqa import rules, training, upstream
from table_evals.benchmarks.hctqa.method import AuthorsPrompt
from table_evals.benchmarks.hctqa.metric import HCT_F1
from table_evals.benchmarks.hctqa.words import WORDS
from table_evals.dataset_builders import hctqa as builder
from table_evals.dataset_builders.hctqa_tables import FORMATS
from table_evals.tables.typed import cell_text

_PAPER = rules.SetScore._fields
_CORRECTED = [f"{name}_corrected" for name in _PAPER]


@dataclass(frozen=True, kw_only=True)
class HctOptions(Options):
    # The corpus signs the split, with where it comes from.
    split: str = option(one_of("all", *builder.SPLITS), "the split", "all", signed=False, for_tables=False)


def _load(task: TaskSpec, options: HctOptions) -> Corpus[builder.HctQuestion]:
    return builder.load(task.params["subset"], format=task.params.get("format"), split=options.split)


def _paper(reply: str | upstream.SavedResponse, gold: str) -> Score:
    if isinstance(reply, str):
        found = rules.paper(reply, gold)
    else:
        found = rules.paper(reply.text, gold, split_labels=reply.splits_labels)
    values = dict(zip(_PAPER, found, strict=True)) if found else dict.fromkeys(_PAPER)
    values["skipped"] = float(found is None)
    return Score(values)


def _explain_paper(reply: str | upstream.SavedResponse, gold: str) -> Explanation:
    if isinstance(reply, str):
        return rules.explain_paper(reply, gold)
    return rules.explain_paper(reply.text, gold, split_labels=reply.splits_labels)


def _corrected(reply: str, gold: str, question: str = "") -> Score:
    read = rules.read_pair(reply, gold, question)
    shared = rules.count_shared(read)
    values = dict(zip(_CORRECTED, rules.compare(shared, read), strict=True))
    if not rules.answered(read):
        return Score(values, None, "no answer")
    reason = f"{shared} of {len(read.wanted)} gold values, and {len(read.ours) - shared} others"
    return Score(values, " || ".join([piece for _, piece in read.ours.values()]), reason)


def _with_bars(value: Any) -> str | None:
    """Its replies are not JSON: values have bars between them."""
    if not isinstance(value, list):
        return to_text(value)
    rows = (row if isinstance(row, list) else [row] for row in value)
    return " || ".join(" | ".join(to_text(cell) or "" for cell in row) for row in rows)


def _write_result(result: ProgramResult, turn: Turn) -> str:
    texts = [("Yes" if cell else "No") if isinstance(cell, bool) else cell_text(cell) for cell in result.cells]
    return " || ".join(" ".join(text.split()) for text in texts if text.strip())


def _training(task: TaskSpec, options: HctOptions) -> Sequence[Question]:
    return builder.load(task.params["subset"], format=task.params.get("format"), split="train").questions


_ANSWERING = Answering(
    task="Answer the user's question from the table shown. It was laid out for people, so it may have nested headers, "
    "labels that cover several rows, and rows or columns of totals.",
    form='If it has several values, separate them with " || ". If the table does not give the answer, write No Answer.',
    asks_for_mark=False,
    write_result=_write_result,
    training=_training,
)


def _asked(config: str, split: str, format: str | None = None) -> Asked:
    params = {"subset": config} if format is None else {"subset": config, "format": format}
    return Asked(TaskSpec(f"hctqa_{config}", params), {"split": split})


def _differences(signed: SignatureFields) -> list[str]:
    is_theirs = "made_by" in signed or signed.get("prompts") == "authors"
    return [] if is_theirs else ["The prompts were not the authors'."]


def _tasks() -> list[TaskSpec]:
    tasks = [TaskSpec("hctqa_real", {"subset": "real"})]
    for subset in builder.CONFIGS:
        for name in (*FORMATS, "image") if subset == "real" else FORMATS:
            tasks.append(TaskSpec(f"hctqa_{subset}_{name}", {"subset": subset, "format": name}))
    return tasks


DEFINITION = Definition(
    name="hctqa",
    title="HCT-QA",
    version=5,
    tasks=_tasks(),
    groups=[Group("hctqa", ["hctqa_real", "hctqa_synthetic_csv"]), Group("table_evals", ["hctqa_real"])],
    load=_load,
    question=builder.HctQuestion,
    options=HctOptions,
    method=AuthorsPrompt,
    templates=package_folder("prompts") / "hctqa",
    generation={"max_gen_toks": 128},
    scorers={
        "paper": Scorer(metrics=[*map(Metric, _PAPER), fault("skipped")], score=_paper, explain=_explain_paper),
        "corrected": Scorer(
            metrics=list(map(Metric, _CORRECTED)),
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            version=4,
            explain=rules.explain,
            same=lambda first, second, gold, question: rules.corrected(first, second, question).cc == 1,
        ),
    },
    write_gold=rules.answer_format,
    write_value=_with_bars,
    answering=_ANSWERING,
    reward=Reward(
        name="hct_f1",
        gold=lambda value, columns: golds.as_bars(value, golds.REWARDS_GOLD),
        score=lambda reply, gold, question: rules.corrected(reply, gold, question).f1,
    ),
    evaluate_metrics=[HCT_F1],
    datasets=Datasets(
        configs=builder.CONFIGS,
        arguments=["format"],
        ask=_asked,
        rows=lambda method: builder.rows(method.corpus.questions, method.spec.params.get("format")),
        build=builder.build,
        card=package_folder("dataset_builders") / "cards" / "hctqa.md",
    ),
    training=training.TRAINING,
    breakdowns=Breakdowns(long=["table property", "question property"], held_out="split", words=WORDS),
    upstream=upstream.UPSTREAM,
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={"hctqa_real": 9835},
        differences=_differences,
        caveat="The score file does not say with which settings its models were run.",
    ),
)
