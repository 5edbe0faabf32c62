"""What a user's function may return, to report its usage and its steps beside its answer."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from numbers import Real

from table_evals.api.scores import Step
from table_evals.errors import InputError

_LONGEST_PART = 20_000  # characters of each part of a step


@dataclass(frozen=True, slots=True)
class Response:
    """An answer, with what it cost and how it was reached. What is left out is unknown, and is never guessed.

    `answer` is anything that a function may return. A step is a text, or a dict with any of the keys `title`, `text`,
    `code`, `output` and `error`. Other keys, and any other value, are shown as text.
    """

    answer: object
    _: KW_ONLY
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    steps: Sequence[object] = ()

    def __post_init__(self) -> None:
        for name in ("input_tokens", "output_tokens", "dollars"):
            value = getattr(self, name)
            if value is not None and not _is_amount(value, is_whole=name != "dollars"):
                kind = "a number" if name == "dollars" else "a whole number"
                raise InputError(f"The `{name}` of a Response must be {kind}, 0 or more, but is {value!r}.")
        if not isinstance(self.steps, list | tuple | None):
            raise InputError(f"The `steps` of a Response must be a list, but are a {type(self.steps).__name__}.")

    def shown_steps(self) -> list[Step]:
        """Return its steps as a report shows them."""
        return [_as_step(step, number) for number, step in enumerate(self.steps or (), 1)]


def _is_amount(value: object, *, is_whole: bool) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        return False
    number = float(value)
    return math.isfinite(number) and number >= 0 and (number.is_integer() or not is_whole)


def _text(value: object) -> str:
    text = "" if value is None else str(value)
    if isinstance(value, dict | list):
        with suppress(TypeError, ValueError):  # a key that JSON cannot hold, or a loop
            text = json.dumps(value, ensure_ascii=False, default=str)
    text = text.encode("utf-8", "replace").decode()
    return text if len(text) <= _LONGEST_PART else f"{text[:_LONGEST_PART]} [shortened]"


def _as_step(step: object, number: int) -> Step:
    given = step._asdict() if isinstance(step, Step) else step if isinstance(step, Mapping) else {"text": step}
    parts = {name: _text(given.get(name)) for name in Step._fields}
    others = [f"{name}: {_text(value)}" for name, value in given.items() if name not in Step._fields]
    parts["text"] = "\n".join(filter(None, [parts["text"], *others]))
    return Step(**parts | {"title": parts["title"] or f"Step {number}"})
