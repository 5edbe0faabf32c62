"""FinQA: the answer is a number that was computed, or yes or no."""

import re
from collections.abc import Sequence

from table_evals.answers.cells import is_close, read_figure, same_label
from table_evals.dataset_builders.finqa import FinqaGold

_PLACES = 5
_RESTATED = re.compile(r"([^()]{1,60}) \((?:or )?([-−$0-9][0-9.,]{0,30}%)\)")
_FALL = re.compile(r"([^-−]*) (?:decrease|decline|drop|fall|reduction)", re.IGNORECASE)


def paper(line: str, gold: FinqaGold) -> float:
    """Score as the authors score a program that returns this line.

    >>> paper("23.718%", FinqaGold(0.23718, True)), paper("23.7%", FinqaGold(0.23718, True))
    (1.0, 0.0)
    """
    if isinstance(gold.answer, str):
        return float(line.lower() == gold.answer)
    try:
        number = float(line.replace(",", "").replace("%", ""))
    except ValueError:
        return 0.0
    return float(round(number / 100 if "%" in line else number, _PLACES) == gold.answer)


def corrected(items: Sequence[str], gold: FinqaGold) -> float:
    """Score one item, which may be rounded, a percentage or in a scale.

    >>> corrected(["23.7%"], FinqaGold(0.23718, True)), corrected(["0.2"], FinqaGold(0.23718, True))
    (1.0, 0.0)
    """
    if len(items) != 1:
        return 0.0
    if isinstance(gold.answer, str):
        return float(same_label(items[0], gold.answer))
    restated = _RESTATED.fullmatch(items[0])
    return float(all(_is_right(text, gold.answer, gold) for text in (restated.groups() if restated else items)))


def _is_right(text: str, wanted: float, gold: FinqaGold) -> bool:
    """Golds disagree on whether a fall is negative, so a fall in words passes for either sign."""
    fall = _FALL.fullmatch(text)
    amount = read_figure(fall[1] if fall else text)
    targets = (wanted, -wanted) if fall else (wanted,)
    return amount is not None and any(
        is_close(amount, target, asks_percent=gold.asks_percent, may_be_rounded=True) for target in targets
    )
