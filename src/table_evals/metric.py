"""What the five `evaluate` metrics share."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar

import datasets
import evaluate

from table_evals.errors import InputError


class TextMetric(evaluate.Metric):
    """A metric whose inputs are all text. A subclass's docstring is its description."""

    inputs: ClassVar[tuple[str, ...]] = ("predictions", "references")
    citation_key: ClassVar[str]

    def _info(self) -> Any:
        return evaluate.MetricInfo(
            description=type(self).__doc__,
            citation=self.citation_key,
            inputs_description=self._compute.__doc__,
            features=datasets.Features({name: datasets.Value("string") for name in self.inputs}),
        )

    def _enforce_nested_string_type(self, schema: Any, value: Any) -> None:
        if value is not None:  # a missing reply is scored, not refused
            super()._enforce_nested_string_type(schema, value)


def decode_references(references: Sequence[str]) -> list[Any]:
    decoded = []
    for index, reference in enumerate(references):
        try:
            decoded.append(json.loads(reference))
        except (TypeError, ValueError, RecursionError):
            raise InputError(f"references[{index}] must be JSON text, but is {reference!r}. Use json.dumps.") from None
    return decoded
