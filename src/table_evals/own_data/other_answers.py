"""The fields `accept` and `unanswerable` of a question."""

import json
from collections.abc import Mapping

from table_evals.answers.declining import UNANSWERABLE, says_it_cannot_tell
from table_evals.errors import InputError
from table_evals.records import check_nesting


def unanswerable_gold(record: Mapping[str, object], place: str) -> str:
    """Return the gold of a question that the data cannot answer. Its `answer` may only say so too."""
    answer = record.get("answer")
    says_so = answer in (None, [], "-") or (isinstance(answer, str) and says_it_cannot_tell(answer))
    if "sql" in record or not says_so:
        raise InputError(f"{place}: it is `unanswerable`, and also has an `answer` or `sql`. Keep one of the two.")
    return UNANSWERABLE


def accepted(record: Mapping[str, object], answer: object, place: str) -> list[str]:
    """Return each of the other right answers, as JSON text."""
    given = record.get("accept", [])
    others = given if isinstance(given, list) else [given]
    check_nesting(others, place)
    is_flat = not any(isinstance(other, list | dict) for other in others)
    if is_flat and isinstance(answer, list) and len(others) == len(answer) > 1:
        raise InputError(
            f"{place}: `accept` lists whole answers, and this one could be one list or {len(others)} single values. "
            f"Write {json.dumps([others], ensure_ascii=False)[:80]} for one list, or give each value its own list."
        )
    return [json.dumps(other, ensure_ascii=False) for other in others if other is not None and other != ""]
