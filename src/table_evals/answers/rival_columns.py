"""Says whether a result's extra column could be taken for the answer, going by its values and by the columns' names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from table_evals.answers.result_columns import ResultColumn, kind_of_column

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PLAIN_NAME = re.compile(r"[^\W\d][\w ]*[^\W\d]")  # so neither an expression, nor `name.1`
_IDS = {"id", "uuid", "key", "code", "no", "number", "rank"}
_ENDS_IN_ID = re.compile(r"(?!.*(?:paid|valid|void|bid|mid|grid|liquid|solid|hybrid|covid|kid)$)[a-z]{1,12}id")
_COUNTS = {"count", "cnt", "n", "num", "distinct"}
_MEASURES = {*_COUNTS, "sum", "total", "avg", "average", "mean", "min", "max", "revenue", "ratio", "pct", "percentage"}
_PARTS_OF_A_NAME = {"first", "last", "given", "family", "surname", "firstname", "lastname"}
_HEDGES = {
    "other", "another", "second", "next", "runner", "alt", "alternative", "rival", "maybe", "or", "also", "guess",
    "extra", "answer", "column", "col", "value", "result", "wrong",
}  # fmt: skip
_MOST_DETAILS = 2  # columns of an answer's own kind that only their names set apart. More would be a dump of the table


class Paired(NamedTuple):
    ours: ResultColumn  # of the answer
    wanted: ResultColumn  # of the gold


def words_in(name: str) -> list[str]:
    """Cut a column's name, or its expression, into words in lower case."""
    return re.findall(r"[^\W_]+", _CAMEL.sub(" ", name).lower())


def is_a_measure(column: ResultColumn) -> bool:
    """Say whether its name shows a figure that was worked out, such as a count."""
    words = words_in(column.name)
    return not _MEASURES.isdisjoint(words) or words[:2] == ["number", "of"]


def _is_an_id(column: ResultColumn) -> bool:
    words = words_in(column.name)
    return bool(words) and not is_a_measure(column) and (words[-1] in _IDS or bool(_ENDS_IN_ID.fullmatch(words[-1])))


def _repeats(extra: ResultColumn, column: ResultColumn) -> bool:
    """Say whether a column only says again what another does, or the first or last name in it."""
    is_a_part = not _PARTS_OF_A_NAME.isdisjoint(words_in(extra.name))
    return all(
        part == whole or (is_a_part and str(part.key) in str(whole.key).split())
        for part, whole in zip(extra.values, column.values, strict=True)
    )


def _is_asked_for(pair: Paired, question: str) -> bool:
    """Say whether the answer's column is a label that the gold or the question names, as in "Which year"."""
    words = words_in(pair.ours.name)
    if not words or is_a_measure(pair.ours) or is_a_measure(pair.wanted):
        return False
    after_which = rf"\b(?:which|what|each)(?: \w+){{0,3}} {re.escape(words[-1])}"
    return bool(pair.wanted.name or re.search(after_which, question.lower()))


def _is_told_apart(extra: ResultColumn, pair: Paired, question: str) -> bool:
    ours, wanted = pair
    if _is_an_id(ours) == _is_an_id(wanted) != _is_an_id(extra):
        return True
    if is_a_measure(extra) and kind_of_column(extra) == "number" and _is_asked_for(pair, question):
        return True
    has_fractions = any(value.kind == "number" and value.number % 1 for value in wanted.values)
    return has_fractions and not _COUNTS.isdisjoint(words_in(extra.name))


def _is_a_detail(extra: ResultColumn, pair: Paired) -> bool:
    """Say whether a column is another attribute, as `country` is beside the `name` that the gold has too."""
    words = set(words_in(extra.name))
    asked = words_in(pair.wanted.name)
    is_plain = _PLAIN_NAME.fullmatch(extra.name) and _PLAIN_NAME.fullmatch(pair.wanted.name)
    is_the_golds = words_in(pair.ours.name) == asked and not is_a_measure(pair.wanted)
    return bool(is_plain) and is_the_golds and words.isdisjoint({*asked, *_HEDGES})


def has_a_rival(extras: Sequence[ResultColumn], pairs: Sequence[Paired], question: str) -> bool:
    """A rival holds the same kind of value as a column that was asked for, and the names do not set the two apart."""
    details = 0
    has_values = any(kind_of_column(pair.wanted) for pair in pairs)
    for extra in (extra for extra in extras if not any(_repeats(extra, pair.ours) for pair in pairs)):
        kind = kind_of_column(extra)
        alike = [pair for pair in pairs if kind and kind in map(kind_of_column, pair)]
        doubtful = [pair for pair in alike if not _is_told_apart(extra, pair, question)]
        # An id may happen to equal a count. Beside any other column, it is not what a reader takes for that count.
        is_mistaken = any(_is_an_id(ours) and is_a_measure(wanted) for ours, wanted in pairs)
        details += bool(doubtful)
        if is_mistaken or not has_values or not all(_is_a_detail(extra, pair) for pair in doubtful):
            return True
    return details > _MOST_DETAILS
