"""What a question works out over some rows: their number, a total or an average."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from table_evals.generators.questions.draft import MEASURES, Draft, require
from table_evals.generators.questions.roles import Role
from table_evals.generators.questions.subjects import Mask, SubjectColumn

Numeric = int | float
How = Literal["count", "total", "average"]

_MOST_DIGITS = 1e13  # of an answer. Past them, the order of a sum could change it
_NEAR_A_HALF = 1e-3  # of the last decimal


def rounded(value: float, decimals: int) -> Numeric:
    """Round, or give the question up if the value lies on a half, where people round either way."""
    scaled = abs(value) * 10**decimals
    require(scaled < _MOST_DIGITS and abs(scaled % 1 - 0.5) > _NEAR_A_HALF)
    result = round(float(value), decimals)
    return int(result) if result.is_integer() else result


def rounding(decimals: int) -> str:
    return f" Round to {decimals} decimals."


@dataclass(frozen=True, slots=True)
class Aggregate:
    draft: Draft
    how: How
    measure: SubjectColumn | None = None

    @classmethod
    def draw(cls, draft: Draft, *ways: How) -> "Aggregate":
        """Choose among the ways that the table's columns allow."""
        if draft.measure:
            draft.keep_one_unit()
            return cls(draft, "total", draft.measure)
        roles = {"total": [Role.AMOUNT], "average": MEASURES}
        possible = [how for how in ways if how == "count" or draft.has(*roles[how])]
        require(possible)
        how = draft.rng.choice(possible)
        if how == "count":
            return cls(draft, how)
        measure = draft.take(*roles[how])
        draft.keep_one_unit()
        return cls(draft, how, measure)

    @property
    def words(self) -> str:
        """Such as `total amount`."""
        if not self.measure:
            return "count"
        if self.measure.is_quoted or self.measure.formula:
            return f"{'sum' if self.how == 'total' else 'average'} of {self.measure.phrase}"
        return f"{self.how} {self.measure.phrase}"

    @property
    def of_rows(self) -> str:
        """Such as `the total amount of all orders`."""
        if not self.measure:
            return f"the number of {self.draft.rows.removeprefix('the ').removeprefix('all ')}"
        return f"the {self.words} {'across' if self.draft.noun.startswith('rows') else 'of'} {self.draft.rows}"

    @property
    def _is_exact(self) -> bool:
        if self.measure and self.draft.is_sampled:  # other rows may have more decimals
            return self.how == "total" and self.measure.facts.column.kind == "integer"
        return not self.measure or (self.how == "total" and self.measure.facts.decimals is not None)

    @property
    def decimals(self) -> int:
        if not self.measure:
            return 0
        return (self.measure.facts.decimals or 0) if self._is_exact else self.measure.facts.rounding

    @property
    def counted(self) -> Mask:
        """The chosen rows that have a value."""
        return self.draft.mask & ~np.isnan(self.measure.numbers) if self.measure else self.draft.mask

    def advice(self, *, gives_figures: bool = True) -> str:
        """Return the sentences that leave the question one reading."""
        has_blanks = self.how == "average" and self.measure and self.draft.may_be_blank(self.measure, ~self.counted)
        asks_to_round = gives_figures and not self._is_exact
        is_percent = gives_figures and self.measure and self.measure.facts.column.unit == "%"
        sentences = {
            " Ignore blank values.": has_blanks,
            " Give it out of 100, as the table does.": is_percent,
            rounding(self.decimals): asks_to_round,
        }
        return "".join(sentence for sentence, is_needed in sentences.items() if is_needed)

    def unrounded_sql(self, when: str = "") -> str:
        cell = self.draft.sql(self.measure) if self.measure else "1" if when else "*"
        function = {"count": "COUNT", "total": "SUM", "average": "AVG"}[self.how]
        return f"{function}(CASE WHEN {when} THEN {cell} END)" if when else f"{function}({cell})"

    def sql(self, expression: str = "") -> str:
        expression = expression or self.unrounded_sql()
        return self.draft.round(expression, self.decimals) if self.decimals else expression

    def over(self, rows: Mask | bool = True, fewest: int = 1) -> float:
        """Work it out over the chosen rows, or over some of them."""
        counted = self.counted & rows
        count = int(np.count_nonzero(counted))
        require(count >= fewest)
        if not self.measure:
            return count
        total = float(self.measure.numbers[counted].sum())
        return total if self.how == "total" else total / count

    def by_group(self, codes: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """Return the groups that the chosen rows fall in, and each one's figure. All must have a value."""
        chosen = self.draft.mask & (codes >= 0)
        groups = np.flatnonzero(np.bincount(codes[chosen]))
        counted = self.counted & chosen
        counts = np.bincount(codes[counted], minlength=groups.max(initial=0) + 1)[groups]
        require(len(groups) and counts.all())
        if not self.measure:
            return groups, counts.astype(float)
        totals = np.bincount(codes[counted], self.measure.numbers[counted])[groups].astype(float)
        return groups, totals if self.how == "total" else totals / counts
