"""SciTaRC's `evaluate` metrics."""

from collections.abc import Callable, Sequence

from table_evals.answers import golds
from table_evals.answers.averages import mean
from table_evals.answers.rule_sets import is_paper
from table_evals.answers.thinking import after_thinking
from table_evals.api import JudgeCase, MetricSpec, Verdict
from table_evals.benchmarks.scitarc import rules as scitarc
from table_evals.benchmarks.scitarc.extract import corrected_answer
from table_evals.benchmarks.scitarc.judge import JUDGING
from table_evals.benchmarks.scitarc.rules import as_text


def _judge_score(
    predictions: list[str | None],
    references: list[str],
    questions: list[str],
    get_verdicts: Callable[[Sequence[JudgeCase]], Sequence[Verdict]],
    rules: str = "paper",
) -> dict[str, float]:
    """Takes final answers, golds, questions, a `judge` and `rules`. Returns judge_acc and judge_unscored."""
    paper = is_paper(rules)
    answers = list(map(as_text, predictions))
    if not paper:
        answers = [(after_thinking(answer) or "").strip() for answer in answers]
    cases = list(map(JudgeCase, questions, references, answers, answers))
    scores = list(map(JUDGING.scores, cases, get_verdicts(cases)))
    return {
        "judge_acc": mean(score["judge_acc" if paper else "judge_acc_corrected"] for score in scores),
        "judge_unscored": mean(score["judge_unscored"] for score in scores),
    }


def _answer_match(
    predictions: list[str | None], references: list[str], rules: str = "paper", questions: list[str] | None = None
) -> dict[str, float]:
    """Takes final answers, gold strings, `rules` and perhaps `questions`.

    Returns match, and under corrected also match_symbolic.
    """
    if is_paper(rules):
        return {"match": mean(map(scitarc.exact_match, predictions, references))}
    answers = [corrected_answer(prediction or "") for prediction in predictions]
    asked = golds.questions_for(references, questions)
    return {
        "match": mean(map(scitarc.match_corrected, answers, references, asked)),
        "match_symbolic": mean(map(scitarc.match_symbolic, answers, references, asked)),
    }


JUDGE_SCORE = MetricSpec(
    name="judge_score",
    description="The share of predictions that a judge model gives full marks against SciTaRC's gold answers.",
    inputs=("predictions", "references", "questions"),
    citation="Wang et al., SciTaRC, arXiv:2603.08910",
    example=("It is Tern", "Tern"),
    compute=_judge_score,
    as_text=golds.as_commas,
    needs_judge=True,
)


ANSWER_MATCH = MetricSpec(
    name="answer_match",
    description="Whether a prediction is SciTaRC's gold answer: character for character, or however spelt.",
    citation="Wang et al., SciTaRC, arXiv:2603.08910",
    example=("tern, 0.50", "Tern, 0.5"),
    compute=_answer_match,
    as_text=golds.as_commas,
)
