"""Each kind of question, by its name in `--types`."""

from collections.abc import Callable
from typing import NamedTuple

from table_evals.generators.questions import harder_kinds, kinds
from table_evals.generators.questions.draft import Draft
from table_evals.generators.questions.kinds import MOST_GROUPS, DrawnQuestion


class QuestionKind(NamedTuple):
    draw: Callable[[Draft], DrawnQuestion]
    needs: str
    joins: float = 0  # the share of its questions that use a linked table, where there is one


_LINK = "a foreign key, or a column that is named after another table's key"
KINDS = {
    "count": QuestionKind(kinds.count, "a category, a date or a measure to filter by"),
    "sum": QuestionKind(kinds.total, "a measure that adds up, such as an amount"),
    "average": QuestionKind(kinds.average, "a measure"),
    "group": QuestionKind(kinds.group, f"a category with 2 to {MOST_GROUPS} values"),
    "top": QuestionKind(kinds.top, "a category, or a label and a measure, with no tie at the top"),
    "share": QuestionKind(kinds.share, "four rows, and a column to filter by that has no blank"),
    "change": QuestionKind(kinds.change, "a column of dates or years, or a column for each year"),
    "join": QuestionKind(kinds.join, _LINK, joins=1),
    "product": QuestionKind(harder_kinds.product, "a quantity and a price", joins=0.7),
    "having": QuestionKind(harder_kinds.having, "four groups or more, with several rows each", joins=0.5),
    "anti_join": QuestionKind(harder_kinds.anti_join, f"{_LINK}, and rows that none refers to", joins=0.2),
    "subquery": QuestionKind(harder_kinds.subquery, "a measure", joins=0.4),
}
