"""LongDA's definition: all surveys, or one, scored number by number within a tolerance."""

from dataclasses import replace

from table_evals.answers import golds
from table_evals.answers.figures import gold_numbers
from table_evals.answers.thinking import after_thinking
from table_evals.answers.units import stated_scale
from table_evals.api import (
    ONE_SPLIT,
    Answering,
    Asked,
    Breakdowns,
    Columns,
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

_ASKING = ("additional_info", "query")  # the columns that say in which units a gold is
_WORDS = {
    f"longda_{survey}": f"LongDA ({survey.upper().replace('_', '-')})" for survey in builder.CONFIGS if survey != "all"
}


def _paper(reply: str, gold: builder.LongdaGold) -> Score:
    found = rules.paper(after_thinking(reply) or "", gold.text, gold.tolerance)
    reason = f"off by {found.abs_error:.4g}" if found.covered else ""
    return Score({"match": found.match, "coverage": float(found.covered)}, reason=reason)


def _corrected(reply: str, gold: builder.LongdaGold, question: str = "") -> Score:
    answer = after_thinking(reply) or ""
    wanted = gold_numbers(gold.text)
    numbers = rules.read(answer, wanted, question, gold.scale)
    found = rules.compare(numbers, wanted, gold.tolerance)
    values = {"match_corrected": found.match, "coverage_corrected": float(found.covered)}
    if not answer:
        return Score(values, None, "no answer")
    if not found.covered:
        return Score(values, answer, "not the gold's shape")
    read = ", ".join("null" if number is None else f"{number:.15g}" for number in numbers)
    return Score(values, f"[{read}]" if len(numbers) > 1 else read, f"{found.match:.0%} within the tolerance")


def _explain_paper(reply: str, gold: builder.LongdaGold) -> Explanation:
    return rules.explain_paper(after_thinking(reply) or "", gold.text, gold.tolerance)


def _explain(reply: str, gold: builder.LongdaGold, question: str = "") -> Explanation:
    return rules.explain(after_thinking(reply) or "", gold.text, gold.tolerance, question, gold.scale)


def _rewarded_gold(value: object, columns: Columns) -> builder.LongdaGold:
    asked = [text for name in _ASKING if isinstance(text := columns.get(name), str)]
    scale = stated_scale(" ".join(asked)) if "additional_info" in columns else None
    return builder.LongdaGold(golds.as_numbers(value, golds.REWARDS_GOLD), scale=scale)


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
            explain=_explain_paper,
        ),
        "corrected": Scorer(
            metrics=[Metric("match_corrected"), Metric("coverage_corrected", "share")],
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            version=4,
            explain=_explain,
            same=lambda first, second, gold, question: rules.corrected(first, second, gold.tolerance).match == 1,
        ),
    },
    answered="coverage",
    answering=Answering(asks_for_mark=False),
    reward=Reward(
        name="tolerance_match",
        gold=_rewarded_gold,
        columns=_ASKING,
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
