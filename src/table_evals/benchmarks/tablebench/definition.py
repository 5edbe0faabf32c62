"""TableBench's definition: a task for each of its authors' four prompts."""

import json
from functools import partial
from pathlib import Path

from table_evals.answers import golds
from table_evals.answers.writing import texts_of
from table_evals.api import (
    Answering,
    Breakdowns,
    Definition,
    Group,
    Metric,
    MetricSpec,
    Published,
    Reward,
    Score,
    Scorer,
    TaskSpec,
    package_folder,
    read_published,
)
from table_evals.benchmarks.tablebench import charts, programs, rules
from table_evals.benchmarks.tablebench.method import ShippedPrompt
from table_evals.benchmarks.tablebench.programs import ProgramOutput
from table_evals.dataset_builders import tablebench as builder
from table_evals.dataset_builders.tablebench import BenchGold

_CHART_ON_THE_LEADERBOARD = 0.01  # what a right chart adds to `overall`
_TASKS = [TaskSpec(f"tablebench_{name.lower()}", {"prompt": name}, runs_code=True) for name in builder.PROMPTS]


def _as_output(given: str | ProgramOutput) -> ProgramOutput:
    """A reply that was lost has not been run."""
    return given if isinstance(given, ProgramOutput) else ProgramOutput(error="no code")


def _paper(given: str | ProgramOutput, gold: BenchGold) -> Score:
    ran = _as_output(given)
    executed = float(not ran.error) if gold.needs_program else None
    if gold.is_chart:
        score = float(charts.paper(ran.values, gold))
        overall = score * _CHART_ON_THE_LEADERBOARD
        return Score(
            {"overall": overall, "score": score, "parsed": float(ran.values is not None), "executed": executed}
        )
    if gold.needs_program:
        answer = "" if ran.error else rules.paper_answer(ran.output) or ran.output.strip()
    else:
        answer = rules.paper_answer(str(given))
    score = rules.paper(answer, gold)
    return Score({"overall": score, "score": score, "parsed": float(bool(answer)), "executed": executed})


def _corrected(given: str | ProgramOutput, gold: BenchGold, question: str = "") -> Score:
    ran = _as_output(given)
    if gold.needs_program and ran.error:
        return Score({"overall_corrected": 0.0}, None, ran.error)
    if gold.is_chart:
        if not ran.values:
            return Score({"overall_corrected": 0.0}, "(another chart, or none)", f"it drew no {gold.chart_type} chart")
        return Score.of_items("overall_corrected", float(charts.corrected(ran.values, gold)), [json.dumps(ran.values)])
    items = rules.read(ran.output if gold.needs_program else str(given), gold, question)
    score = Score.of_items("overall_corrected", rules.corrected(items, gold), items)
    is_by_overlap = items and rules.is_prose(gold)
    return score._replace(reason=f"ROUGE-L {score.values['overall_corrected']:.2f}") if is_by_overlap else score


def _write_gold(reference: str) -> str:
    gold = builder.read_gold(reference)
    line = f"{rules.LABEL} {' '.join(gold.answer.split())}"
    if not gold.needs_program:
        return line
    return f"```python\n{charts.drawing(gold) if gold.is_chart else f'print({line!r})'}\n```"


def _read_gold(reference: str) -> BenchGold:
    gold = builder.read_gold(reference)
    if gold.is_chart:
        charts.wanted(gold)
    return gold


DEFINITION = Definition(
    name="tablebench",
    title="TableBench",
    version=1,
    tasks=_TASKS,
    groups=[Group("tablebench", [task.name for task in _TASKS]), Group("table_evals_papers", ["tablebench_tcot"])],
    load=lambda task, options: builder.load(task.params["prompt"]),
    question=builder.BenchQuestion,
    method=ShippedPrompt,
    templates=package_folder("prompts") / "tablebench",
    generation={"max_gen_toks": 8000},
    scorers={
        "paper": Scorer(
            metrics=[Metric("overall"), Metric("score"), Metric("parsed", "share"), Metric("executed", "share")],
            score=_paper,
        ),
        "corrected": Scorer(
            metrics=[Metric("overall_corrected")], score=_corrected, finds_answer=True, takes_question=True
        ),
    },
    execute=programs.run_reply,
    write_gold=_write_gold,
    write_value=lambda value: f"{rules.LABEL} {', '.join(texts_of(value))}",
    answering=Answering(label=rules.LABEL),
    reward=Reward(gold=golds.reward_reader(_read_gold)),
    evaluate_metrics=[
        MetricSpec(
            name="tablebench",
            description="TableBench's score of a reply: exact, within a tenth, by ROUGE-L or by a chart's values.",
            citation="Wu et al., TableBench, AAAI 2025",
            example=(
                "Final Answer: 12.50",
                '{"answer": "12.5", "qtype": "NumericalReasoning", "qsubtype": "Aggregation", '
                '"instruction_type": "DP"}',
            ),
        )
    ],
    card=package_folder("dataset_builders") / "cards" / "tablebench.md",
    breakdowns=Breakdowns(
        long=["qsubtype"],
        columns=["score"],
        words={
            **{task.name: f"TableBench ({task.params['prompt']})" for task in _TASKS},
            "qtype": "Type",
            "qsubtype": "Subtype",
            "FactChecking": "Fact checking",
            "NumericalReasoning": "Numerical reasoning",
            "DataAnalysis": "Data analysis",
        },
    ),
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={task.name: 886 for task in _TASKS},
        differences=lambda signed: (
            [] if signed.get("prompts", "authors") == "authors" else ["Its prompts were changed."]
        ),
        caveat="Scores on 493 or 836 items, or from before April 2025, are of other questions and rules.",
    ),
)
