"""Questions of six types about any relation, each anchored on a row at a chosen depth.

`docs/generators.md` lists the types, and credits the benchmark that defined them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from random import Random
from typing import Any

from table_evals.generators.long.relations import Join, Relation, RelationColumn
from table_evals.tables.lossless import sql_name, sql_text

_MOST_ROWS = 5  # in one answer
NEEDS = {
    "EM": "a key and one more column",
    "BCF": "a key, a column of repeated values and a column of plain numbers",
    "FCM": "a key and a column of plain numbers",
    "FR": "a key and one more column",
    "EKF": "a key, and plain numbers or dates written as 2031-04-09",
    "INI": "a key and a column of plain numbers",
}


@dataclass(frozen=True, slots=True)
class LongQuestionDraft:
    question: str
    sql: str
    rows: Sequence[int]  # the evidence, in the main table
    where: str  # selects those rows, for the later turns of a dialogue
    used: Sequence[RelationColumn] = field(default=())


class NoQuestion(Exception):
    """This row, or this table, cannot carry the question."""


def _literal(value: Any) -> str:
    return sql_text(value) if isinstance(value, str) else _spoken(value)


def _spoken(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else f"{Decimal(repr(value)).normalize():f}"


class QuestionWriter:
    """Asks about one table, or with a link about two. With a link, every question needs both."""

    def __init__(self, main: Relation, link: Join | None, rng: Random) -> None:
        self.main, self.link, self._rng = main, link, rng
        self._own = [f for f in main.fields if f not in main.key and not (link and f is link.column)]
        self._measures = [f for f in self._own if f.is_measure]
        self._classes = [f for f in self._own if not f.is_measure and f.distinct and len(f.groups) < main.size]
        self._targets, self._from = self._own, sql_name(main.name)
        if link:
            others = [f for f in link.other.fields if f not in link.other.key]
            self._targets = [
                RelationColumn(f.table, f.name, f.kind, [None if r is None else f.values[r] for r in link.rows])
                for f in others
            ]
            self._from += f" LEFT JOIN {sql_name(link.other.name)} ON {link.column.sql} = {link.key.sql}"

    def _one(self, fields: Sequence[RelationColumn], rows: Sequence[int], *without: RelationColumn) -> RelationColumn:
        usable = [f for f in fields if f not in without and all(f.values[row] is not None for row in rows)]
        if not usable:
            raise NoQuestion
        return self._rng.choice(usable)

    def _named(self, chosen: RelationColumn) -> str:
        return chosen.name if chosen.table == self.main.name else f"{chosen.name} (from {chosen.table})"

    def _select(self, what: str, where: str) -> str:
        return f"SELECT {what} FROM {self._from} WHERE {where} ORDER BY {sql_name(self.main.name)}.rowid"

    @staticmethod
    def _equal(fields: Sequence[RelationColumn], row: int) -> tuple[str, str]:
        """Return the words and the SQL that say that these fields have this row's values."""
        words = " and ".join(f"{f.name} is {_spoken(f.values[row])}" for f in fields)
        return words, " AND ".join(f"{f.sql} = {_literal(f.values[row])}" for f in fields)

    def _group(self, row: int) -> tuple[RelationColumn, list[int]]:
        chosen = self._one([f for f in self._classes if len(f.groups.get(f.values[row], ())) > 1], [row])
        return chosen, chosen.groups[chosen.values[row]]

    def exact(self, row: int, targets: Sequence[RelationColumn] | None = None) -> LongQuestionDraft:
        target, (words, where) = self._one(targets or self._targets, [row]), self._equal(self.main.key, row)
        question = self._rng.choice(
            (
                "In {table}, what is the {target} for the row whose {words}?",
                "Give the {target} for the row of {table} whose {words}.",
            )
        ).format(table=self.main.name, target=self._named(target), words=words)
        return LongQuestionDraft(question, self._select(target.sql, where), [row], where, [target])

    def filtered(self, row: int) -> LongQuestionDraft:
        (label, group), measure = self._group(row), self._one(self._measures, [row])
        ranked = sorted(measure.values[r] for r in group if measure.values[r] is not None)
        place = ranked.index(measure.values[row])
        low, high = (
            ranked[max(place - self._rng.randint(0, 2), 0)],
            ranked[min(place + self._rng.randint(0, 2), len(ranked) - 1)],
        )
        rows = [r for r in group if measure.values[r] is not None and low <= measure.values[r] <= high]
        if len(rows) > _MOST_ROWS or len(rows) == len(ranked):
            raise NoQuestion
        bounds = f"from {_spoken(low)} to {_spoken(high)}, inclusive" if low < high else f"exactly {_spoken(low)}"
        bounds = (
            f"at least {_spoken(low)}"
            if high == ranked[-1]
            else f"at most {_spoken(high)}"
            if low == ranked[0]
            else bounds
        )
        words, where = self._equal([label], row)
        where += f" AND {measure.sql} BETWEEN {_literal(low)} AND {_literal(high)}"
        target = self._one(self._targets if self.link else [*self.main.key, *self._own], rows, label, measure)
        question = (
            f"List the {self._named(target)} for every row of {self.main.name} "
            f"whose {words} and whose {measure.name} is {bounds}."
        )
        return LongQuestionDraft(question, self._select(target.sql, where), rows, where, [target, label])

    def fuzzy(self, row: int) -> LongQuestionDraft:
        measure, among, where, used = self._one(self._measures, [row]), "", "1", []
        group: Sequence[int] = range(self.main.size)
        if self._classes:
            label, group = self._group(row)
            words, where = self._equal([label], row)
            among, used = f" whose {words}", [label]
        rough = float(f"{measure.values[row]:.2g}")
        nearest = sorted((abs(measure.values[r] - rough), r) for r in group if measure.values[r] is not None)[:2]
        if len(nearest) < 2 or nearest[1][0] - nearest[0][0] < 1e-7:  # a tie has no one answer
            raise NoQuestion
        rows = [nearest[0][1]]
        target = self._one(self._targets if self.link else [*self.main.key, *self._own], rows, measure, *used)
        table = sql_name(self.main.name)
        order = f"ORDER BY abs({measure.sql} - ({_literal(rough)})) LIMIT 1"
        where = (
            f"{table}.rowid = (SELECT {table}.rowid FROM {table} WHERE {where} AND {measure.sql} IS NOT NULL {order})"
        )
        question = (
            f"I recall a row of {self.main.name}{among} with a {measure.name} of roughly {_spoken(rough)}. "
            f"Taking the row that comes closest, what is its {self._named(target)}?"
        )
        return LongQuestionDraft(question, self._select(target.sql, where), rows, where, [target, *used])

    def fact(self, row: int) -> LongQuestionDraft:
        target, (words, where) = (
            self._one([f for f in self._targets if f.distinct], [row]),
            self._equal(self.main.key, row),
        )
        claimed = target.values[row] if self._rng.random() < 0.7 else self._rng.choice(target.values)
        if claimed is None:
            raise NoQuestion
        sql = self._select(f"{sql_name(self.main.name)}.*", f"{where} AND {target.sql} = {_literal(claimed)}")
        question = (
            f"Statement: for the row of {self.main.name} whose {words}, "
            f"the {self._named(target)} is {_spoken(claimed)}. "
            f'If this is true, give every value in that row of {self.main.name}. If not, answer "Unsupported".'
        )
        true = claimed == target.values[row]
        return LongQuestionDraft(
            question, sql if true else f"SELECT 'Unsupported' WHERE NOT EXISTS ({sql})", [row], where, [target]
        )

    def knowledge(self, row: int) -> LongQuestionDraft:
        target = self._one([f for f in self._targets if f.is_measure or f.kind == "date"], [row])
        (words, where), name = self._equal(self.main.key, row), self._named(target)
        if target.kind == "date":
            number, month = self._rng.choice(((4, "April"), (7, "July"), (10, "October")))
            background = f"A fiscal year starts on 1 {month}, and is named after the calendar year in which it ends."
            asked = f"in which fiscal year does the {name} fall"
            what = f"substr({target.sql}, 1, 4) + (CAST(substr({target.sql}, 6, 2) AS INTEGER) >= {number})"
        else:
            factor, offset = self._rng.randint(2, 9), self._rng.randint(2, 40)
            background = f"A row's audit score is its {name} multiplied by {factor}, plus {offset}."
            asked, what = "what is the audit score", f"round({target.sql} * {factor} + {offset}, 6)"
        question = f"{background} For the row of {self.main.name} whose {words}, {asked}?"
        return LongQuestionDraft(question, self._select(what, where), [row], where)

    def irregular(self, row: int) -> LongQuestionDraft:
        """The tables are respelt, so the question must read or compare their numbers."""
        if not self._measures:
            raise NoQuestion
        if self.link or (self._classes and self._rng.random() < 0.6):
            return self.filtered(row)
        return self.exact(row, self._measures)

    def method(self, kind: str) -> Callable[[int], LongQuestionDraft]:
        methods = (self.exact, self.filtered, self.fuzzy, self.fact, self.knowledge, self.irregular)
        return dict(zip(NEEDS, methods, strict=True))[kind]

    def follow_ups(self, first: LongQuestionDraft) -> list[tuple[str, str]]:
        """Return up to two later turns, which make sense only after the first."""
        turns, used, single = [], list(first.used), len(first.rows) == 1
        for turn in range(2):
            totalling = turn == 1 and not single
            try:
                target = self._one(self._measures if totalling else [*self._targets, *self._own], first.rows, *used)
            except NoQuestion:
                break
            used.append(target)
            if totalling:
                turns.append(
                    (f"What is their total {target.name}?", self._select(f"round(sum({target.sql}), 6)", first.where))
                )
            else:
                subject = "that row" if single else "each of those rows"
                turns.append(
                    (f"And what is the {self._named(target)} for {subject}?", self._select(target.sql, first.where))
                )
        return turns
