"""SciTaRC's definition: six modes, scored by matching and, where a user names one, by a judge."""

from table_evals.answers import golds
from table_evals.answers.explanations import whole
from table_evals.api import (
    ONE_SPLIT,
    Asked,
    Breakdowns,
    Datasets,
    Definition,
    Explanation,
    Group,
    Metric,
    ProtocolOptions,
    Reward,
    Score,
    Scorer,
    TaskSpec,
    choose,
    package_folder,
)
from table_evals.benchmarks.scitarc import extract, rules
from table_evals.benchmarks.scitarc.analyses import planning_gains, unsolved
from table_evals.benchmarks.scitarc.judge import JUDGING
from table_evals.benchmarks.scitarc.method import PlanAndAnswer
from table_evals.benchmarks.scitarc.metric import ANSWER_MATCH, JUDGE_SCORE
from table_evals.benchmarks.scitarc.published import PUBLISHED
from table_evals.benchmarks.scitarc.upstream import UPSTREAM
from table_evals.dataset_builders import scitarc as builder


def _paper(answer: str, gold: str) -> Score:
    return Score({"exact_match": rules.exact_match(answer, gold)})


def _corrected(answer: str, gold: str, question: str = "") -> Score:
    symbolic = rules.match_symbolic(answer, gold, question)
    values = {"match_corrected": rules.match_corrected(answer, gold, question), "match_symbolic": symbolic}
    if not answer:
        return Score(values, None, "no answer")
    return Score(values, answer, "matches the gold" if symbolic else "differs from the gold")


def _explain_paper(answer: str, gold: str) -> Explanation:
    return whole(answer, gold, is_right=rules.exact_match(answer, gold))


def _explain(answer: str, gold: str, question: str = "") -> Explanation:
    return whole(answer, gold, is_right=rules.match_corrected(answer, gold, question))


def _same(first: str, second: str, gold: str, question: str) -> bool:
    readings = (second, ", ".join(rules.read(second, gold, question)))
    return any(rules.match_corrected(first, other, question) for other in readings)


def _task(plan: str, execution: str) -> TaskSpec:
    return TaskSpec(
        f"scitarc_{plan}_{execution}", {"plan": plan, "execution": execution}, runs_code=execution == "code"
    )


def _asked(config: str, split: str, plan: str = "none", execution: str = "language") -> Asked:
    choose("split", split, ONE_SPLIT)
    plan = builder.PLANS[choose("plan", plan, builder.PLANS)]
    return Asked(_task(plan, choose("execution", execution, builder.EXECUTIONS)), {})


_TASKS = [_task(plan, execution) for plan in ("none", "self", "gold") for execution in builder.EXECUTIONS]

DEFINITION = Definition(
    name="scitarc",
    title="SciTaRC",
    version=5,
    tasks=_TASKS,
    groups=[Group("scitarc", [task.name for task in _TASKS]), Group("table_evals", ["scitarc_none_language"])],
    load=lambda task, options: builder.load(task.params["execution"]),
    question=builder.PaperQuestion,
    options=ProtocolOptions,
    method=PlanAndAnswer,
    templates=package_folder("prompts") / "scitarc",
    generation={"max_gen_toks": 2048, "temperature": 0.1, "top_p": 0.95, "repetition_penalty": 1.05},
    scorers={
        "paper": Scorer(
            metrics=[Metric("exact_match")],
            extract=extract.paper_answer,
            score=_paper,
            explain=_explain_paper,
        ),
        "corrected": Scorer(
            metrics=[Metric("match_corrected"), Metric("match_symbolic")],
            extract=extract.corrected_answer,
            score=_corrected,
            finds_answer=True,
            takes_question=True,
            version=4,
            explain=_explain,
            same=_same,
        ),
    },
    judge=JUDGING,
    write_gold=lambda gold: f"Answer: {gold}",
    reward=Reward(
        name="answer_match",
        gold=lambda value, columns: golds.as_commas(value, golds.REWARDS_GOLD),
        score=rules.match_corrected,
    ),
    evaluate_metrics=[JUDGE_SCORE, ANSWER_MATCH],
    datasets=Datasets(
        configs=builder.CONFIGS,
        arguments=["plan", "execution"],
        ask=_asked,
        rows=lambda method: builder.rows(method.corpus.questions),
        build=builder.build,
        card=package_folder("dataset_builders") / "cards" / "scitarc.md",
    ),
    breakdowns=Breakdowns(always=["program"]),
    analyses=[planning_gains, unsolved],
    published=PUBLISHED,
    upstream=UPSTREAM,
)
