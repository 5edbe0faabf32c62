"""LongDA's definition: all surveys, or one, scored number by number within a tolerance."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from table_evals.answers import golds
from table_evals.answers.thinking import after_thinking
from table_evals.api import (
    ONE_SPLIT,
    Asked,
    Breakdowns,
    Datasets,
    Definition,
    Explanation,
    Group,
    Metric,
    Rescoring,
    Reward,
    Score,
    Scorer,
    TaskSpec,
    choose,
    package_folder,
)
from table_evals.benchmarks.longda import rules
from table_evals.benchmarks.longda.configured_model import configured_model
from table_evals.benchmarks.longda.method import GENERATION, Agent, AgentOptions
from table_evals.benchmarks.longda.metric import TOLERANCE_MATCH
from table_evals.benchmarks.longda.published import PUBLISHED
from table_evals.benchmarks.longda.tolerances import TOLERANCES, by_tolerance
from table_evals.benchmarks.longda.tool_use import tool_use
from table_evals.benchmarks.longda.upstream import UPSTREAM
from table_evals.dataset_builders import longda as builder

_WORDS = {
    f"longda_{survey}": f"LongDA ({survey.upper().replace('_', '-')})" for survey in builder.CONFIGS if survey != "all"
}


def _paper(reply: str, gold: builder.LongdaGold) -> Score:
    found = rules.paper(after_thinking(reply) or "", gold.text, gold.tolerance)
    reason = f"off by {found.abs_error:.4g}" if found.covered else ""
    return Score({"match": found.match, "coverage": float(found.covered)}, reason=reason)


def _corrected(reply: str, gold: builder.LongdaGold) -> Score:
    answer = after_thinking(reply) or ""
    found = rules.corrected(answer, gold.text, gold.tolerance)
    values = {"match_corrected": found.match, "coverage_corrected": float(found.covered)}
    if not answer:
        return Score(values, None, "no answer")
    return Score(values, answer, f"{found.match:.0%} within the tolerance" if found.covered else "not the gold's shape")


def _explain(rule: Callable[[str, str, float], Explanation], reply: str, gold: builder.LongdaGold) -> Explanation:
    return rule(after_thinking(reply) or "", gold.text, gold.tolerance)


def _task(survey: str) -> TaskSpec:
    if survey == "all":
        return TaskSpec("longda", runs_code=True)
    return TaskSpec(f"longda_{survey}", {"survey": survey}, runs_code=True)


def _asked(survey: str, split: str) -> Asked:
    choose("split", split, ONE_SPLIT)
    return Asked(_task(survey), {})


DEFINITION = Definition(
    name="longda",
    title="LongDA",
    version=5,
    tasks=[_task(survey) for survey in builder.CONFIGS],
    groups=[Group("table_evals", ["longda"])],
    load=lambda task, options: builder.load(task.params.get("survey", "all"), options.tolerance),
    question=builder.Block,
    options=AgentOptions,
    method=Agent,
    templates=package_folder("prompts") / "longda",
    generation=GENERATION,
    scorers={
        "paper": Scorer(
            metrics=[Metric("match"), Metric("coverage", "share")],
            score=_paper,
            explain=partial(_explain, rules.explain_paper),
        ),
        "corrected": Scorer(
            metrics=[Metric("match_corrected"), Metric("coverage_corrected", "share")],
            score=_corrected,
            finds_answer=True,
            version=3,
            explain=partial(_explain, rules.explain),
        ),
    },
    answered="coverage",
    reward=Reward(
        name="tolerance_match",
        gold=lambda value, columns: builder.LongdaGold(golds.as_numbers(value, golds.REWARDS_GOLD)),
    ),
    evaluate_metrics=[TOLERANCE_MATCH],
    datasets=Datasets(
        configs=builder.CONFIGS,
        ask=_asked,
        rows=lambda method: builder.rows(method.corpus.questions),
        build=builder.build,
        card=package_folder("dataset_builders") / "cards" / "longda.md",
    ),
    breakdowns=Breakdowns(order=["single_number"], columns=["coverage", "steps", "tokens", "runtime"], words=_WORDS),
    analyses=[by_tolerance, tool_use],
    rescoring=Rescoring(
        option="tolerance",
        curve=TOLERANCES,
        apply=lambda block, tolerance: replace(block, tolerance=tolerance),
    ),
    published=PUBLISHED,
    upstream=UPSTREAM,
    default_model=configured_model,
)
