"""FinQA: the answer is a number that was computed, or yes or no."""

from collections.abc import Sequence

from table_evals.answers.cells import is_close, read_figure, same_label
from table_evals.dataset_builders.finqa import FinqaGold

_PLACES = 5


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
    amount = read_figure(items[0])
    return float(bool(amount and is_close(amount, gold.answer, asks_percent=gold.asks_percent, may_be_rounded=True)))
