"""The kinds of question. Each draws one, with its answer and its SQL, or gives up so that another is drawn."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from table_evals.generators.frames import BLANK
from table_evals.generators.questions.draft import MEASURES, TIMES, Draft, require
from table_evals.generators.questions.figures import Aggregate, Numeric, rounded, rounding
from table_evals.generators.questions.roles import Role
from table_evals.generators.questions.subjects import SubjectColumn
from table_evals.generators.wording import plural

MOST_GROUPS = 8  # that an answer lists
_NUMBER_WORDS = {2: "two", 3: "three", 5: "five"}
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_A_FALL = " Give a decrease as a negative number."
_PERCENT = " Give a number out of 100." + rounding(2)


class DrawnQuestion(NamedTuple):
    question: str
    answer: Sequence[Sequence[str | Numeric]]
    sql: str
    ordered: bool = False


def names_of_groups(field: SubjectColumn, codes: Sequence[int]) -> list[str | Numeric]:
    values = [field.value(int(code)) for code in codes]
    require(None not in values)
    return [value for value in values if value is not None]


def without_blanks(draft: Draft, field: SubjectColumn) -> tuple[list[str], str]:
    """Return the condition and the sentence that a question needs if some of its rows have no group."""
    if not draft.may_be_blank(field, field.codes == BLANK):
        return [], ""
    return [f"{draft.sql(field)} IS NOT NULL"], f" Leave out {draft.noun} with no {field.phrase}."


def _count_different(draft: Draft) -> DrawnQuestion:
    field = draft.take(Role.CATEGORY, may_link=True)
    draft.narrow(0, 1, 1)
    groups, _ = Aggregate(draft, "count").by_group(field.codes)
    require(
        1 < len(groups) < 1000
        and field.facts.column.different > 2
        and (not draft.conditions or len(groups) < field.facts.column.different)
    )
    names_of_groups(field, groups.tolist())
    question = f"How many different {plural(field.phrase)} appear among {draft.rows}?{without_blanks(draft, field)[1]}"
    return DrawnQuestion(question, [[len(groups)]], draft.query(f"COUNT(DISTINCT {draft.sql(field)})"))


def count(draft: Draft) -> DrawnQuestion:
    if draft.has(Role.CATEGORY) and draft.rng.random() < 0.2:
        return _count_different(draft)
    draft.narrow(1, 1, 2)
    answer = int(Aggregate(draft, "count").over(fewest=2))
    return DrawnQuestion(f"How many {draft.noun} {draft.having}?", [[answer]], draft.query("COUNT(*)"))


def _one_figure(figure: Aggregate) -> DrawnQuestion:
    figure.draft.narrow(0, 1, 1, 1, 1, 1, 2, 2)
    answer = rounded(figure.over(fewest=2), figure.decimals)
    return DrawnQuestion(f"What is {figure.of_rows}?{figure.advice()}", [[answer]], figure.draft.query(figure.sql()))


def total(draft: Draft) -> DrawnQuestion:
    return _one_figure(Aggregate.draw(draft, "total"))


def average(draft: Draft) -> DrawnQuestion:
    return _one_figure(Aggregate.draw(draft, "average"))


def group(draft: Draft) -> DrawnQuestion:
    field = draft.take(Role.CATEGORY, may_link=True)
    figure = Aggregate.draw(draft, "count", "total", "average")
    draft.narrow(0, 1)
    groups, figures = figure.by_group(field.codes)
    require(2 <= len(groups) <= MOST_GROUPS and np.count_nonzero(draft.mask) > len(groups))
    tests, no_blanks = without_blanks(draft, field)
    which = field.one_value
    only_present = (
        " List only those that occur among them."
        if len(groups) < field.facts.column.different or (draft.is_sampled and draft.conditions)
        else ""
    )
    asks = f"what is {figure.of_rows}" if figure.measure else f"how many {draft.noun} {draft.having}"
    question = (
        f"For each {which}, {asks}? Give each {'value' if field.is_quoted else which} with its "
        f"{figure.how}.{only_present}{no_blanks}{figure.advice()}"
    )
    names = names_of_groups(field, groups.tolist())
    rows = [[name, rounded(value, figure.decimals)] for name, value in zip(names, figures, strict=True)]
    rows.sort(key=lambda row: row[0])
    sql = draft.query(f"{draft.sql(field)}, {figure.sql()}", *tests, ending="GROUP BY 1 ORDER BY 1")
    return DrawnQuestion(question, rows, sql)


def _best(field: SubjectColumn, figure: Aggregate, *, is_highest: bool) -> list[str | Numeric]:
    """Return the first few groups, if none of them ties with another or with the next."""
    groups, figures = figure.by_group(field.codes)
    wanted = figure.draft.rng.choice([1, 1, *_NUMBER_WORDS])
    require(len(groups) >= max(2 * wanted, 3))
    signed = -figures if is_highest else figures
    first = np.argpartition(signed, wanted)[: wanted + 1]
    order = first[np.argsort(signed[first])]
    require((np.diff(signed[order]) > 1e-6 * np.abs(signed[order]).max()).all())
    require(not field.facts.twins[groups].any())
    return names_of_groups(field, groups[order[:wanted]].tolist())


def top(draft: Draft) -> DrawnQuestion:
    field = draft.take(Role.CATEGORY, Role.LABEL, may_link=True)
    is_one_row_each = not field.path and field.facts.column.different == field.facts.column.filled
    figure = Aggregate.draw(draft, "average") if is_one_row_each else Aggregate.draw(draft, "count", "total", "average")
    draft.narrow(0, 0, 1)
    # Names that happen to repeat are no groups.
    require(figure.measure or field.path or field.role is Role.CATEGORY)
    is_one_row_each = is_one_row_each and not draft.measure
    if is_one_row_each:
        draft.must_find_nothing.append(draft.query(draft.sql(field), ending="GROUP BY 1 HAVING COUNT(*) > 1"))
    # The group with the lowest count or total could be one that has no row at all.
    is_highest = figure.how != "average" or draft.rng.random() < 0.7
    best = _best(field, figure, is_highest=is_highest)
    first, last = ("highest", "lowest") if is_highest else ("lowest", "highest")
    has = "has" if len(best) == 1 else "have"
    among = f" among {draft.rows}" if draft.conditions or draft.subject.is_one_of_many else ""
    if not figure.measure and draft.noun.startswith("rows"):
        lead = f"{'appears' if len(best) == 1 else 'appear'} most often among {draft.rows}"
    elif not figure.measure:
        lead = f"{has} the most {draft.rows.removeprefix('the ').removeprefix('all ')}"
    elif is_one_row_each:
        lead = f"{has} the {first} {figure.measure.one_value}{among}"
    else:
        lead = f"{has} the {first} {figure.words} across {draft.rows}"
    question = f"Which {field.one_value} {lead}?"
    if len(best) > 1:
        question = f"Which {_NUMBER_WORDS[len(best)]} {plural(field.phrase)} {lead}? List them from {first} to {last}."
    tests, no_blanks = without_blanks(draft, field)
    order = f"{figure.unrounded_sql()} {'DESC' if is_highest else 'ASC'}{' NULLS LAST' if figure.measure else ''}"
    ending = f"GROUP BY 1 ORDER BY {order} LIMIT {len(best)}"
    sql = draft.query(draft.sql(field), *tests, ending=ending)
    question += no_blanks + figure.advice(gives_figures=False)
    return DrawnQuestion(question, [[name] for name in best], sql, ordered=len(best) > 1)


def share(draft: Draft) -> DrawnQuestion:
    figure = Aggregate.draw(draft, "count", "total")
    draft.narrow(0, 1)
    part = draft.condition()
    # With a blank cell, the whole could be all rows or only those with a value.
    require(not part.field.facts.column.stored.filter(draft.mask).null_count)
    if not part.field.facts.column.is_required:
        draft.must_find_nothing.append(draft.query("1", f"{draft.sql(part.field)} IS NULL"))
    whole = figure.over(fewest=4)
    if figure.measure:
        require(whole > 0 and not (figure.measure.numbers[draft.mask] < 0).any())
        question = f"What percentage of {figure.of_rows} comes from those with {part.words}?"
    else:
        question = f"What percentage of {draft.rows} have {part.words}?"
    answer = rounded(100 * figure.over(part.mask) / whole, 2)
    require(answer < 100)
    sql = draft.query(draft.round(f"100.0 * {figure.unrounded_sql(part.sql)} / {figure.unrounded_sql()}", 2))
    return DrawnQuestion(question + _PERCENT, [[answer]], sql)


def _change_between_columns(draft: Draft) -> DrawnQuestion:
    """Ask of a table that has a column for each year."""
    first = draft.take(*MEASURES)
    name = first.facts.column.name
    require(len(_YEAR.findall(name)) == 1)
    stem = _YEAR.sub("", name)
    later = [
        field
        for field in draft.subject.own
        if field.role in MEASURES and _YEAR.sub("", field.facts.column.name) == stem and field.facts.column.name > name
    ]
    require(later)
    second = draft.rng.choice(later)
    row = draft.equality(draft.take(Role.LABEL, Role.CATEGORY))
    draft.add(row)
    places = (first.facts.decimals, second.facts.decimals)
    require(np.count_nonzero(draft.mask) == 1 and None not in places and not draft.is_sampled)
    decimals = max(place or 0 for place in places)
    difference = float((second.numbers - first.numbers)[draft.mask][0])
    require(not np.isnan(difference))
    unit = " in percentage points" if first.facts.column.unit == "%" else ""
    question = (
        f"For the row with {row.words}, what is the change{unit} from {first.phrase} to {second.phrase}?{_A_FALL}"
    )
    sql = draft.query(draft.round(f"{draft.sql(second)} - {draft.sql(first)}", decimals))
    return DrawnQuestion(question, [[rounded(difference, decimals)]], sql)


def change(draft: Draft) -> DrawnQuestion:
    if not draft.is_joined and (not draft.has(*TIMES) or draft.rng.random() < 0.2):
        return _change_between_columns(draft)
    time = draft.take(*TIMES)
    period = draft.period(time)
    figure = Aggregate.draw(draft, "count", "total", "total", "average")
    draft.narrow(0, 1)
    start = period.values[draft.some_row()]
    later = np.unique(period.values[draft.mask & (period.values > start)])
    require(len(later))
    end = later[0] if draft.rng.random() < 0.6 else draft.rng.choice(later.tolist())
    before, after = (figure.over(period.values == value, fewest=1 if figure.measure else 3) for value in (start, end))
    first, second = (figure.unrounded_sql(f"{period.sql} = {period.literal(value)}") for value in (start, end))
    is_one_row_each = all(np.count_nonzero(draft.mask & (period.values == value)) == 1 for value in (start, end))
    is_one_row_each = is_one_row_each and not draft.is_sampled
    what = figure.of_rows
    if figure.measure and is_one_row_each:
        what = f"the {figure.measure.one_value}"
        what += f" of {draft.rows}" if draft.conditions else ""
    when = f"from {period.name(start)} to {period.name(end)}"
    when += "" if time.phrase == "year" else f", going by {time.phrase}"
    in_percent = bool(figure.measure and figure.measure.facts.column.unit == "%")
    if before > 0 and not in_percent and draft.rng.random() < 0.35:
        question = f"By what percentage did {what} change {when}?{_A_FALL}{figure.advice(gives_figures=False)}"
        sql = draft.query(draft.round(f"100.0 * ({second} - {first}) / {first}", 2))
        return DrawnQuestion(question + rounding(2), [[rounded(100 * (after - before) / before, 2)]], sql)
    size = "how many percentage points" if in_percent else "how much"
    last_step = " Round only the result." if figure.advice().endswith("decimals.") and not is_one_row_each else ""
    question = f"By {size} did {what} change {when}?{_A_FALL}{figure.advice()}{last_step}"
    return DrawnQuestion(
        question, [[rounded(after - before, figure.decimals)]], draft.query(figure.sql(f"{second} - {first}"))
    )


def join(draft: Draft) -> DrawnQuestion:
    asked = draft.rng.choice([count, total, average, group, top, top, change])(draft)
    require(draft.joins)
    return asked
