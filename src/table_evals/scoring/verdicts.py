"""Reads the score in a judge's reply."""

import json
import re
from contextlib import suppress
from decimal import Decimal

from table_evals.scoring.marks import LINE_DECORATION
from table_evals.scoring.markup import unbold
from table_evals.scoring.reasoning import split_thinking

END = "[Evaluation End]"

_PAPER_LABELS = [
    re.compile(label + r"\s*+([\d.]+)", re.IGNORECASE)
    for label in (
        '"score":',
        r"""score["']?\s*+[:=]""",
        *(rf"\*\*{words}\*\*:?" for words in (r"final\s++score", "score", "scoring")),
        *(rf"{words}:?" for words in (r"final\s++score", "score", "scoring")),
        *(rf"{word}\s++score:?" for word in ("my", "the", "overall")),
    )
]
_KEYED = re.compile(r"""(?:"score"|'score')\s*+:\s*+["']?([^\s,"'}]*)""", re.IGNORECASE)
_LABELLED = re.compile(
    rf"(?:^{LINE_DECORATION}|\. ++)(?:final |overall )?score *+[:=](.*)", re.IGNORECASE | re.MULTILINE
)
_PLAIN_DECIMAL = re.compile(r"[0-9]++(?:\.[0-9]++)?|\.[0-9]++")


def _json_score(text: str) -> float | None:
    for piece in text.split("}")[:-1]:
        _, brace, inside = piece.partition("{")
        if brace and '"score"' in inside:
            with suppress(ValueError, KeyError, RecursionError, OverflowError):
                value = json.loads("{" + inside + "}")["score"]
                return 0.0 if value is None or isinstance(value, list) else float(value)
            return None
    return None


def paper(reply: str) -> float:
    """Return the score as a published judge's own code reads it: 0 when it finds none, and never checked for range.

    >>> paper("Wrong: the F1 score 1.0 belongs to another model.")
    1.0
    """
    text = reply.partition(END)[0].strip()
    if (score := _json_score(text)) is not None:
        return score
    for label in _PAPER_LABELS:
        if hit := label.search(text):
            with suppress(ValueError):
                return float(hit[1])
    return 0.0


def corrected(reply: str) -> float | None:
    """Return 0, 0.5 or 1, or None if the reply does not clearly give one of them.

    >>> corrected("**Score:** 1.0."), corrected("The F1 score 1.0 is another model's.")
    (1.0, None)
    """
    text = unbold(split_thinking(reply).visible.partition(END)[0])
    found = [value.strip().removesuffix(".") for value in _KEYED.findall(text) or _LABELLED.findall(text)]
    if not all(map(_PLAIN_DECIMAL.fullmatch, found)):
        return None
    scores = [Decimal(value) for value in found]
    agreed = bool(scores) and all(score == scores[0] for score in scores)
    return float(scores[0]) if agreed and scores[0] in (0, Decimal("0.5"), 1) else None
