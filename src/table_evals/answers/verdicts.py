"""Reads the score in a judge's reply."""

import re
from decimal import Decimal

from table_evals.answers.formatting import unbold
from table_evals.answers.markers import LINE_DECORATION
from table_evals.answers.thinking import split_thinking

END = "[Evaluation End]"

_KEYED = re.compile(r"""(?:"score"|'score')\s*+:\s*+["']?([^\s,"'}]*)""", re.IGNORECASE)
_LABELLED = re.compile(
    rf"(?:^{LINE_DECORATION}|\. ++)(?:final |overall )?score *+[:=](.*)", re.IGNORECASE | re.MULTILINE
)
_PLAIN_DECIMAL = re.compile(r"[0-9]++(?:\.[0-9]++)?|\.[0-9]++")


def read_verdict(reply: str) -> float | None:
    """Return 0, 0.5 or 1, or None if the reply does not clearly give one of them.

    >>> read_verdict("**Score:** 1.0."), read_verdict("The F1 score 1.0 is another model's.")
    (1.0, None)
    """
    text = unbold(split_thinking(reply).visible.partition(END)[0])
    found = [value.strip().removesuffix(".") for value in _KEYED.findall(text) or _LABELLED.findall(text)]
    if not all(map(_PLAIN_DECIMAL.fullmatch, found)):
        return None
    scores = [Decimal(value) for value in found]
    agreed = bool(scores) and all(score == scores[0] for score in scores)
    return float(scores[0]) if agreed and scores[0] in (0, Decimal("0.5"), 1) else None
