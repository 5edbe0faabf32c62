"""One question in the making: the fields that it uses, and the conditions that choose its rows."""

import re
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from table_evals.answers.dates import MONTHS
from table_evals.generators.frames import Frame
from table_evals.generators.links import ForeignKey
from table_evals.generators.long.questions import NoQuestion
from table_evals.generators.questions.dialects import end_of, rounded_sql, start_of
from table_evals.generators.questions.roles import Role
from table_evals.generators.questions.subjects import Mask, Subject, SubjectColumn
from table_evals.generators.wording import figure, quoted, words_of

MEASURES = (Role.AMOUNT, Role.LEVEL)
TIMES = (Role.YEAR, Role.ISO_DATE, Role.WRITTEN_DATE)
# How often a condition is on each kind of column.
_WEIGHTS = {Role.CATEGORY: 4, **dict.fromkeys(TIMES, 3), **dict.fromkeys(MEASURES, 1)}
_UNIT_COLUMN = re.compile(r"(?:\w+ )?currency(?: code)?|ccy|unit|uom|unit of measure")


class Filter(NamedTuple):
    field: SubjectColumn
    words: str  # such as `status "paid"`
    sql: str
    mask: Mask


class Period(NamedTuple):
    """A field's year, or its month, in each row."""

    values: NDArray[np.float64]
    sql: str
    is_month: bool

    def name(self, value: float) -> str:
        year, month = divmod(int(value), 100)
        return f"{MONTHS[month - 1].title()} {year}" if self.is_month else str(int(value))

    def literal(self, value: float) -> str:
        year, month = divmod(int(value), 100)
        return f"'{year}-{month:02}'" if self.is_month else str(int(value))


def require(condition: object) -> None:
    """Give the question up, so that another is drawn."""
    if not condition:
        raise NoQuestion


def literal(value: object) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else figure(float(str(value)))


class Draft:
    def __init__(self, subject: Subject, rng: Random, *, is_joined: bool) -> None:
        self.subject = subject
        self.rng = rng
        self.is_joined = is_joined
        self.noun = subject.noun(is_joined=is_joined)
        self.used: list[SubjectColumn] = []
        self._avoided: list[SubjectColumn] = []
        self.conditions: list[Filter] = []
        self.mask: Mask = np.ones(subject.frame.size, bool)
        self.measure: SubjectColumn | None = None  # that its figure must add up
        self.others: list[Draft] = []  # of its subqueries on other tables
        self.must_find_nothing: list[str] = []  # queries for what a sample cannot rule out
        part = subject.frame.part
        self.dialect = part.database.dialect if part else "sqlite"

    @property
    def is_sampled(self) -> bool:
        """Whether some of its tables have rows that were not read."""
        return any(frame.share_held < 1 for frame in self.frames)

    def may_be_blank(self, field: SubjectColumn, is_blank: Mask) -> bool:
        """Say whether some of the chosen rows may lack a value. `is_blank` is for those that were read."""
        return bool((is_blank & self.mask).any()) or (self.is_sampled and not field.facts.column.is_required)

    def round(self, expression: str, decimals: int) -> str:
        return rounded_sql(expression, decimals, self.dialect)

    @property
    def joins(self) -> bool:
        return any(field.path for field in self.used)

    def leave_alone(self, link: ForeignKey) -> None:
        """Use no column of the table that the question counts, since its words would read as one of this table's."""
        self._avoided = [field for field in self.subject.linked if field.path[0] is link]

    def _unused(self, fields: Sequence[SubjectColumn], roles: Sequence[Role]) -> list[SubjectColumn]:
        taken = {*self.used, *self._avoided}
        return [field for field in fields if field.role in roles and field not in taken]

    def has(self, *roles: Role) -> bool:
        """Say whether `take` could find a field of the table's own."""
        return bool(self._unused(self.subject.own, roles))

    def take(self, *roles: Role, may_link: bool = False) -> SubjectColumn:
        """Choose a field that the question has not used. A join takes a linked one while it has none."""
        linked = self._unused(self.subject.linked, roles) if may_link and self.is_joined else []
        fields = linked if linked and not self.joins else [*self._unused(self.subject.own, roles), *linked]
        require(fields)
        roles_at_hand = list(dict.fromkeys(field.role for field in fields))
        (role,) = self.rng.choices(roles_at_hand, [_WEIGHTS.get(role, 2) for role in roles_at_hand])
        self.used.append(self.rng.choice([field for field in fields if field.role is role]))
        return self.used[-1]

    def sql(self, field: SubjectColumn) -> str:
        return self.subject.sql(field, is_joined=self.is_joined)

    def some_row(self, among: Mask | bool = True) -> int:
        rows = np.flatnonzero(self.mask & among)
        require(len(rows))
        return int(rows[self.rng.randrange(len(rows))])

    def period(self, field: SubjectColumn) -> Period:
        column = self.sql(field)
        is_a_birthday = "birth" in field.phrase.lower()  # nobody asks for those of one month of one year
        if field.role is Role.ISO_DATE and self.rng.random() < 0.4 and not is_a_birthday:
            return Period(field.reached(field.facts.months, np.nan), start_of(column, 7, self.dialect), is_month=True)
        year = (start_of if field.role is Role.ISO_DATE else end_of)(column, 4, self.dialect)
        sql = column if field.role is Role.YEAR else f"CAST({year} AS INTEGER)"
        return Period(field.reached(field.facts.years, np.nan), sql, is_month=False)

    # Conditions

    def equality(self, field: SubjectColumn) -> Filter:
        codes = field.codes
        code = int(codes[self.some_row()])
        value = field.value(code)
        require(value is not None)
        if isinstance(value, str):
            words = f"{field.phrase} {'equal to ' if field.is_quoted else ''}{quoted(value)}"
        else:
            words = f"{field.phrase} equal to {literal(value)}"
        return Filter(field, words, f"{self.sql(field)} = {literal(value)}", codes == code)

    def _threshold(self, field: SubjectColumn) -> Filter:
        numbers = field.numbers
        bound = float(figure(float(f"{numbers[self.some_row(~np.isnan(numbers))]:.2g}")))
        require(abs(bound) < 1e15)
        words, sign, compare = self.rng.choice(
            [("above", ">", np.greater), ("below", "<", np.less), ("of at least", ">=", np.greater_equal)]
        )
        unit = field.facts.column.unit
        shown = figure(bound) + unit if unit == "%" else figure(bound)
        sql = f"{self.sql(field)} {sign} {figure(bound)}"
        return Filter(field, f"{field.phrase} {words} {shown}", sql, compare(numbers, bound))

    def _time(self, field: SubjectColumn) -> Filter:
        period = self.period(field)
        value = period.values[self.some_row(~np.isnan(period.values))]
        name = period.name(value)
        is_a_year = field.role is Role.YEAR and field.phrase.endswith(("year", "season"))
        within = name if is_a_year else f"equal to {name}" if field.role is Role.YEAR else f"in {name}"
        words, sign, compare = self.rng.choice(
            [(within, "=", np.equal), (f"before {name}", "<", np.less), (f"{within} or later", ">=", np.greater_equal)]
        )
        sql = f"{period.sql} {sign} {period.literal(value)}"
        return Filter(field, f"{field.phrase} {words}", sql, compare(period.values, value))

    def condition(self) -> Filter:
        """Draw a condition that keeps some of the rows that are left, and not all."""
        field = self.take(*_WEIGHTS, may_link=True)
        draw = self.equality if field.role is Role.CATEGORY else self._time if field.role in TIMES else self._threshold
        found = draw(field)
        require(0 < np.count_nonzero(self.mask & found.mask) < np.count_nonzero(self.mask))
        return found

    def narrow(self, *counts: int) -> None:
        """Add one of these numbers of conditions, and one at least if a join has no link yet."""
        for _ in range(max(self.rng.choice(counts), self.is_joined and not self.joins)):
            self.add(self.condition())
        self.conditions.sort(key=lambda one: [*self.subject.own, *self.subject.linked].index(one.field))

    def keep_one_unit(self) -> None:
        """Dollars and yen cannot be added up. So a table that gives each row's unit is asked about one of them."""
        # A column with one value is no category, but a sample may have missed its others.
        for field in self._unused(
            self.subject.own, [Role.CATEGORY, Role.OTHER] if self.is_sampled else [Role.CATEGORY]
        ):
            if _UNIT_COLUMN.fullmatch(" ".join(words_of(field.facts.column.name))):
                self.used.append(field)
                self.add(self.equality(field))

    def add(self, condition: Filter) -> None:
        self.conditions.append(condition)
        self.mask = self.mask & condition.mask

    # Text

    @property
    def tests(self) -> str:
        return " and ".join(condition.words for condition in self.conditions)

    @property
    def having(self) -> str:
        """What follows `how many orders`."""
        return f"have {self.tests}" if self.conditions else "are there"

    @property
    def rows(self) -> str:
        """Such as `the orders with status "paid"`."""
        return f"the {self.noun} with {self.tests}" if self.conditions else f"all {self.noun}"

    def query(self, selected: str, *more: str, ending: str = "") -> str:
        """Return a SELECT over the chosen rows. `more` are further conditions."""
        tests = " AND ".join([*(condition.sql for condition in self.conditions), *more])
        parts = (f"SELECT {selected} FROM {self.subject.joins(self.used)[0]}", tests and f"WHERE {tests}", ending)
        return " ".join(filter(None, parts))

    @property
    def frames(self) -> list[Frame]:
        own = self.subject.joins(self.used)[1]
        return list(dict.fromkeys([*own, *(frame for other in self.others for frame in other.frames)]))
