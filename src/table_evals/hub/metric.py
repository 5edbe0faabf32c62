"""`table_evals.load_metric`, and the one class behind every `evaluate` metric."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import datasets
import evaluate

from table_evals.answers import golds
from table_evals.api import Definition, JudgeCase, Prompts, Verdict
from table_evals.core.judge import AskJudge, Judge
from table_evals.errors import InputError
from table_evals.hub.metric_specs import find_metric
from table_evals.options import Options


def _as_ask(judge: Any) -> AskJudge:
    if callable(judge):
        return lambda prompts, budget: judge(list(prompts))
    from table_evals.harness.judges import HarnessJudge

    return HarnessJudge(Options.parse({"judge": judge}).judge or {})


def _verdicts(definition: Definition, judge: Any, prompt: str | None, cases: Sequence[JudgeCase]) -> list[Verdict]:
    assert definition.judge
    prompts = Prompts(definition.name, definition.templates)
    return Judge(definition.judge, prompts, Path(prompt) if prompt else None).judge(cases, _as_ask(judge), "given")


class EvaluateMetric(evaluate.Metric):
    """One of a benchmark's metrics. Its inputs are stored as text.

    The script of a built metric is a subclass that only sets `metric_name`.
    """

    metric_name: ClassVar[str] = ""

    def __init__(self, *args: Any, metric_name: str = "", **settings: Any) -> None:
        self._definition, self.spec = find_metric(metric_name or self.metric_name)
        super().__init__(*args, **settings)
        self.info.module_name = self.name

    def __getstate__(self) -> dict[str, object]:
        """A definition holds lambdas, so it is pickled by the metric's name."""
        return vars(self) | {"_definition": None, "spec": self.name}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self._definition, self.spec = find_metric(str(state["spec"]))

    @property
    def name(self) -> str:
        """`evaluate` would name every metric after this class."""
        return self.spec.name

    def _info(self) -> Any:
        return evaluate.MetricInfo(
            description=self.spec.description,
            citation=self.spec.citation,
            inputs_description=self.spec.compute.__doc__ or "",
            features=datasets.Features({name: datasets.Value("string") for name in self.spec.inputs}),
        )

    def _stored(self, name: str, value: Any, what: str) -> str | None:
        if name != "predictions":
            return self.spec.as_text(golds.required(value, what), what)
        if golds.is_missing(value):
            return None
        if self.spec.write_value is None:
            return self.spec.as_text(value, what)
        answer = golds.plain(value, what)
        return answer if isinstance(answer, str) else self.spec.write_value(answer) or ""

    def add_batch(self, **batch: Any) -> None:
        """Add lists of predictions and references."""
        for name in batch.keys() & self.spec.inputs:
            if not golds.is_batch(batch[name]):
                kind = type(batch[name]).__name__
                raise InputError(f"`{name}` must be a list with one item for each question, but is of the type {kind}.")
            items = enumerate(golds.items_of(batch[name]))
            batch[name] = [self._stored(name, item, f"{name}[{index}]") for index, item in items]
        super().add_batch(**batch)

    def add(self, **example: Any) -> None:
        """Add one prediction and its reference."""
        for name in self.spec.inputs:
            key = name if name in example else name.removesuffix("s")
            if key in example:
                example[key] = self._stored(name, example[key], f"The {key}")
        super().add(**example)

    def _enforce_nested_string_type(self, schema: Any, value: Any) -> None:
        if value is not None:  # a missing reply is scored, not refused
            super()._enforce_nested_string_type(schema, value)

    def _compute(self, predictions: list[str | None], references: list[str], **given: Any) -> dict[str, object]:
        if self.spec.needs_judge:
            judge = given.pop("judge", None)
            if judge is None:
                wanted = '{"model": ..., "model_args": ...}, or a function of prompts'
                raise InputError(f"{self.name} needs `judge`: {wanted}.")
            given["get_verdicts"] = partial(_verdicts, self._definition, judge, given.pop("judge_prompt", None))
        assert self.spec.compute
        return dict(self.spec.compute(predictions, references, **given))

    def launch(self, card: Path) -> None:
        """Serve the page of the metric's Space, with its card below. It needs Gradio."""
        from table_evals.hub.space import page

        page(self, self.spec, card).launch()


def load_metric(name: str) -> EvaluateMetric:
    """Return an `evaluate.Metric`. It needs no network, and processes that use it at once do not collide."""
    return EvaluateMetric(metric_name=name, keep_in_memory=True)
