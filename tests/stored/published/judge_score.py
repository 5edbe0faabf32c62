"""SciTaRC's judged accuracy as an `evaluate` metric."""

from importlib import import_module
from pathlib import Path
from typing import Any

from table_evals import metric
from table_evals.benchmarks import judge as judging
from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.scoring.reasoning import after_thinking
from table_evals.scoring.rules import is_paper, mean
from table_evals.scoring.scitarc import as_text


class JudgeScore(metric.TextMetric):
    """The share of predictions that a judge model gives full marks against SciTaRC's gold answers."""

    inputs = ("predictions", "references", "questions")
    citation_key = "Wang et al., SciTaRC, arXiv:2603.08910"

    def _compute(
        self,
        predictions: list[str | None],
        references: list[str],
        questions: list[str],
        judge: Any = None,
        judge_prompt: str | None = None,
        rules: str = "paper",
    ) -> dict[str, float]:
        """Takes final answers, golds, questions, a `judge` and `rules`. Returns judge_acc and judge_unscored."""
        paper = is_paper(rules)
        if judge is None:
            raise InputError('judge_score needs `judge`: {"model": ..., "model_args": ...}, or a function of prompts.')
        prompt = judging.JudgePrompt(Path(judge_prompt) if judge_prompt else None)
        ask: judging.Ask = lambda prompts, budget: judge(list(prompts))  # noqa: E731
        if not callable(judge):
            ask = import_module("table_evals.harness.judges").HarnessJudge(Options.parse({"judge": judge}).judge)
        answers = list(map(as_text, predictions))
        if not paper:
            answers = [(after_thinking(answer) or "").strip() for answer in answers]
        cases = list(map(judging.Case, questions, references, answers, answers))
        scores = list(map(judging.scores, cases, prompt.judge(cases, ask, "given")))
        return {
            "judge_acc": mean(score["judge_acc" if paper else "judge_acc_corrected"] for score in scores),
            "judge_unscored": mean(score["judge_unscored"] for score in scores),
        }
