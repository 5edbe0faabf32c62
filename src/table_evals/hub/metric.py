"""What the `evaluate` metrics share."""

import json
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import datasets
import evaluate

from table_evals.data import golds
from table_evals.errors import InputError

T = TypeVar("T")


class TextMetric(evaluate.Metric):
    """A metric whose inputs are stored as text. A subclass's docstring is its description."""

    inputs: ClassVar[tuple[str, ...]] = ("predictions", "references")
    citation_key: ClassVar[str]
    example: ClassVar[tuple[str, str]] = ("", "")  # a prediction and a reference, for the page of its Space

    def _info(self) -> Any:
        return evaluate.MetricInfo(
            description=type(self).__doc__,
            citation=self.citation_key,
            inputs_description=self._compute.__doc__,
            features=datasets.Features({name: datasets.Value("string") for name in self.inputs}),
        )

    def as_text(self, value: Any, what: str) -> str:
        """Write a prediction or a gold that is not text as this metric's scorer reads it. `what` names it."""
        return golds.as_commas(value, what)

    def as_reply(self, value: Any, what: str) -> str:
        """Write a prediction, where that differs from how a gold is written."""
        return self.as_text(value, what)

    def _stored(self, name: str, value: Any, what: str) -> str | None:
        if name == "predictions":
            return None if golds.is_missing(value) else self.as_reply(value, what)
        return self.as_text(golds.required(value, what), what)

    def add_batch(self, **batch: Any) -> None:
        """Add lists of predictions and references."""
        for name in batch.keys() & self.inputs:
            if not golds.is_batch(batch[name]):
                kind = type(batch[name]).__name__
                raise InputError(f"`{name}` must be a list with one item for each question, but is of the type {kind}.")
            items = enumerate(golds.items_of(batch[name]))
            batch[name] = [self._stored(name, item, f"{name}[{index}]") for index, item in items]
        super().add_batch(**batch)

    def add(self, **example: Any) -> None:
        """Add one prediction and its reference."""
        for name in self.inputs:
            key = name if name in example else name.removesuffix("s")
            if key in example:
                example[key] = self._stored(name, example[key], f"The {key}")
        super().add(**example)

    def _enforce_nested_string_type(self, schema: Any, value: Any) -> None:
        if value is not None:  # a missing reply is scored, not refused
            super()._enforce_nested_string_type(schema, value)


class JsonMetric(TextMetric):
    """A metric whose golds are JSON text, and whose predictions are replies or the answers themselves."""

    def write(self, answer: object) -> str:
        """Return an answer that is a JSON value, and not text, as a reply."""
        raise NotImplementedError

    def as_text(self, value: Any, what: str) -> str:
        return golds.as_json(value, what)

    def as_reply(self, value: Any, what: str) -> str:
        answer = golds.plain(value, what)
        return answer if isinstance(answer, str) else self.write(answer)


def read_references(read: Callable[[str], T], references: Sequence[str]) -> list[T]:
    """Return each gold as a scorer takes it."""
    return [golds.read_with(read, reference, f"references[{index}]") for index, reference in enumerate(references)]


def decode_references(references: Sequence[str]) -> list[Any]:
    decoded = []
    for index, reference in enumerate(references):
        try:
            decoded.append(json.loads(reference))
        except (TypeError, ValueError, RecursionError):
            raise InputError(f"references[{index}] must be JSON text, but is {reference!r}. Use json.dumps.") from None
    return decoded
