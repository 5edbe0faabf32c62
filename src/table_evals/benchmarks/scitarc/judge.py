"""SciTaRC's judge: the authors' prompt, and how their script reads a verdict."""

import json
import re
from contextlib import suppress

from table_evals.answers.verdicts import END
from table_evals.api import Judging
from table_evals.dataset_builders import scitarc as builder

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


def _json_score(text: str) -> float | None:
    for piece in text.split("}")[:-1]:
        _, brace, inside = piece.partition("{")
        if brace and '"score"' in inside:
            with suppress(ValueError, KeyError, RecursionError, OverflowError):
                value = json.loads("{" + inside + "}")["score"]
                return 0.0 if value is None or isinstance(value, list) else float(value)
            return None
    return None


def paper_verdict(reply: str) -> float:
    """Return the score as the authors' script reads it: 0 when it finds none, and never checked for range.

    >>> paper_verdict("Wrong: the F1 score 1.0 belongs to another model.")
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


JUDGING = Judging(read_as_paper=paper_verdict, authors_prompt=lambda: builder.source().get(builder.JUDGE_PROMPT))
