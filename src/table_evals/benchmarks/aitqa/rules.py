"""AIT-QA: the answer is one cell. Its authors have no scorer, so `paper` is that of the project Reasoning-Table."""

import math
import re
from collections.abc import Sequence

from table_evals.answers.cells import read_figure, same_label

_NEAR = 1e-6
_DELETED = ("millions?", "billions?", "thousands?", "gallons?")


def _finite(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _paper_value(text: str) -> float | str:
    text = text.lower().strip()
    for word in _DELETED:
        text = re.sub(word, "", text)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    text = re.sub("[$,%]", "", text)
    number = _finite(text)
    if number is None:
        text = re.sub(r"[^\d.-]", "", text)
        number = _finite(text)
    return text if number is None else number


def paper(line: str, answers: Sequence[str]) -> float:
    """Score an answer's line. Letters are lost, so any two texts without digits are equal.

    >>> paper("7426 million", ["$7,426"]), paper("Yes", ["No"])
    (1.0, 1.0)
    """
    ours = _paper_value(line)
    for wanted in map(_paper_value, answers) if line else ():
        if ours == wanted or (isinstance(ours, float) and isinstance(wanted, float) and abs(ours - wanted) < _NEAR):
            return 1.0
    return 0.0


def _matches(item: str, answer: str) -> bool:
    wanted = read_figure(answer)
    if wanted is None:
        return same_label(item, answer)
    ours = read_figure(item)
    return ours is not None and ours.figure == wanted.figure


def corrected(items: Sequence[str], answers: Sequence[str]) -> float:
    """Score one item. A scale word is ignored, since the table's own scale stands in its header.

    >>> corrected(["-2.6%"], ["(2.6)%"]), corrected(["$7,426 million"], ["7,426"]), corrected(["Yes"], ["No"])
    (1.0, 1.0, 0.0)
    """
    return float(len(items) == 1 and any(_matches(items[0], answer) for answer in answers))
