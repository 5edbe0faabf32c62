"""The kinds of question that tell strong models apart: products, conditions on groups, anti-joins and subqueries."""

import numpy as np
import pyarrow as pa

from table_evals.generators.frames import BLANK, FrameColumn
from table_evals.generators.links import ForeignKey
from table_evals.generators.questions import kinds
from table_evals.generators.questions.dialects import is_not_among
from table_evals.generators.questions.draft import MEASURES, Draft, require
from table_evals.generators.questions.figures import Aggregate
from table_evals.generators.questions.kinds import MOST_GROUPS, DrawnQuestion, names_of_groups, without_blanks
from table_evals.generators.questions.roles import Role
from table_evals.generators.questions.subjects import ColumnStats, Subject, SubjectColumn
from table_evals.generators.wording import figure, plural, singular, words_of

_QUANTITIES = frozenset(["quantity", "qty", "units", "hours", "nights", "shares", "tickets"])
_PRICES = frozenset(["price", "wage", "fare"])
_PRICES_IF_EACH = frozenset(["cost", "rate", "fee"])
_EACH = frozenset(["unit", "per", "hourly", "nightly", "daily"])
_FEWEST_TO_COUNT = 6
_APART = 1e-6  # the least share by which a figure differs from what it is compared with


def _words(field: SubjectColumn) -> set[str]:
    return (
        set(words_of(field.facts.column.name)) if field.facts.column.is_numeric and field.role is not Role.ID else set()
    )


def _is_a_price(field: SubjectColumn) -> bool:
    words = _words(field)
    return bool(words & _PRICES or (words & _PRICES_IF_EACH and words & _EACH)) and "total" not in words


def _product(draft: Draft) -> SubjectColumn:
    """Return a quantity times its price, as a measure. A row's own price comes before that of what it refers to."""
    own = draft.subject.own
    quantities = [
        field for field in own if _words(field) & _QUANTITIES and not _is_a_price(field) and "per" not in _words(field)
    ]
    linked = [field for field in draft.subject.linked if len(field.path) == 1] if draft.is_joined else []
    prices = list(filter(_is_a_price, own)) or list(filter(_is_a_price, linked))
    require(quantities and prices)
    factors = [draft.rng.choice(quantities), draft.rng.choice(prices)]
    numbers = factors[0].numbers * factors[1].numbers
    phrase = " times ".join(field.phrase for field in factors)
    sql = " * ".join(map(draft.sql, factors))
    shares = [
        field for field in own if "discount" in _words(field) and ((field.numbers >= 0) & (field.numbers < 1)).all()
    ]
    if shares and not draft.is_sampled and draft.rng.random() < 0.5:  # with no blank, which could count as 0
        factors.append(shares[0])
        numbers = numbers * (1 - shares[0].numbers)
        phrase += f" times (1 - {shares[0].phrase})"
        sql += f" * (1 - {draft.sql(shares[0])})"
    draft.used += factors
    texts = pa.array(numbers, from_pandas=True).cast(pa.string())
    return SubjectColumn(ColumnStats(FrameColumn(phrase, texts, texts, "real"), Role.AMOUNT), phrase, formula=sql)


def product(draft: Draft) -> DrawnQuestion:
    draft.measure = _product(draft)
    return draft.rng.choice([kinds.total, kinds.total, kinds.group, kinds.top])(draft)


def _bound(figures: np.ndarray, draft: Draft, *, is_count: bool) -> float:
    """Return a round number that some of the figures are above, and that none is a hair away from."""
    bound = float(f"{draft.rng.choice(sorted(figures)[len(figures) // 2 :]):.2g}")
    require(0 < np.count_nonzero(figures > bound) < len(figures) and 0 < bound < 1e15)
    require(is_count or (np.abs(figures - bound) > _APART * bound).all())
    return bound


def _entity(draft: Draft) -> SubjectColumn | None:
    """Return the column that points to a customer or the like, as a group with that name."""
    links = [link for link in draft.subject.links if link.is_named_plainly]
    if not links or draft.rng.random() < 0.5:
        return None
    link = draft.rng.choice(links)
    field = next(field for field in draft.subject.own if field.facts.column is link.column)
    draft.used.append(field)
    draft.noun = draft.subject.partners(link) or draft.noun
    draft.leave_alone(link)
    return SubjectColumn(field.facts, link.role)


def having(draft: Draft) -> DrawnQuestion:
    entity = _entity(draft)
    field = entity or draft.take(Role.CATEGORY, Role.LABEL, may_link=True)
    aggregate = Aggregate.draw(draft, "count", "total", "average")
    draft.narrow(0, 0, 1)
    groups, figures = aggregate.by_group(field.codes)
    require(
        len(groups) >= 4 and np.count_nonzero(draft.mask) > 1.5 * len(groups) and not field.facts.twins[groups].any()
    )
    if aggregate.how != "average":
        figures = figures / draft.subject.frame.share_held  # as they would be in all rows
    bound = _bound(figures, draft, is_count=not aggregate.measure)
    passing = groups[figures > bound].tolist()
    some_rows = draft.rows.removeprefix("the ").removeprefix("all ")
    if aggregate.measure:
        unit = "%" if aggregate.measure.facts.column.unit == "%" else ""
        article = "an" if aggregate.words.startswith("a") else "a"
        test = f"have {article} {aggregate.words} above {figure(bound)}{unit} across their {some_rows}"
    else:
        require(bound > 1)  # so that the plural is right
        test = f"have more than {figure(bound)} {some_rows}"
    tests, no_blanks = without_blanks(draft, field)
    ending = f"GROUP BY 1 HAVING {aggregate.unrounded_sql()} > {figure(bound)}"
    sql = draft.query(draft.sql(field), *tests, ending=ending)
    advice = ("" if entity else no_blanks) + aggregate.advice(gives_figures=False)
    if entity or len(passing) > MOST_GROUPS or draft.rng.random() < 0.3:
        question = f"How many {plural(field.phrase)} {test}?{advice}"
        return DrawnQuestion(question, [[len(passing)]], f"SELECT COUNT(*) FROM ({sql}) AS chosen")
    rows = [[name] for name in sorted(names_of_groups(field, passing))]
    return DrawnQuestion(f"Which {plural(field.phrase)} {test}?{advice}", rows, f"{sql} ORDER BY 1")


def _having_none(link: ForeignKey, child: Draft, subject: Subject) -> str:
    some_rows = child.rows.removeprefix("the ").removeprefix("all ")
    if link.role != singular(" ".join(words_of(subject.frame.own_name))):
        return f"are not the {link.role} of any {some_rows}"
    return f"appear in no {some_rows}" if some_rows.startswith("rows") else f"have no {some_rows}"


def anti_join(draft: Draft) -> DrawnQuestion:
    require(draft.subject.referrers)
    referrer, link = draft.rng.choice(draft.subject.referrers)
    child = Draft(referrer, draft.rng, is_joined=bool(referrer.linked) and draft.rng.random() < 0.3)
    child.noun = referrer.partners(link) or child.noun
    child.leave_alone(link)
    child.narrow(0, 1, 1)
    draft.narrow(0, 0, 1)
    draft.others.append(child)
    is_used = np.zeros(draft.subject.frame.size, bool)
    is_used[link.rows[child.mask & (link.rows != BLANK)]] = True
    answer = int(np.count_nonzero(draft.mask & ~is_used))
    chosen_rows = np.count_nonzero(draft.mask)
    # With few rows, or a condition that only one meets, the answer could be guessed.
    require(draft.is_sampled or (0 < answer < chosen_rows - 1 and chosen_rows >= _FEWEST_TO_COUNT))
    pointer = child.sql(next(field for field in referrer.own if field.facts.column is link.column))
    key = draft.subject.sql(next(one for one in draft.subject.own if one.facts.column is link.key), is_joined=True)
    test = is_not_among(key, child.query(f"{pointer} AS used", f"{pointer} IS NOT NULL"), draft.dialect)
    chosen = draft.rows.removeprefix("the ").removeprefix("all ")
    question = f"How many {chosen} {_having_none(link, child, draft.subject)}?"
    return DrawnQuestion(question, [[answer or 1]], draft.query("COUNT(*)", test))


def subquery(draft: Draft) -> DrawnQuestion:
    """Ask for the rows above the average of them all, or of their own group."""
    aggregate = Aggregate(draft, "average", draft.take(*MEASURES))
    draft.keep_one_unit()
    measure = aggregate.measure
    assert measure
    field = draft.take(Role.CATEGORY, may_link=True) if draft.rng.random() < 0.6 else None
    draft.narrow(0, 0, 1)
    codes = field.codes if field else np.zeros(draft.subject.frame.size, np.int32)
    rows = aggregate.counted
    require(np.count_nonzero(rows) >= 4 and (codes[rows] != BLANK).all())
    numbers = measure.numbers[rows]
    sizes = np.bincount(codes[rows])[codes[rows]]
    means = np.bincount(codes[rows], numbers)[codes[rows]] / sizes
    require((np.abs(numbers - means) > _APART * np.abs(means))[sizes > 1].all())
    among = f"Among {draft.rows}, how many" if draft.conditions else f"How many {draft.noun}"
    asks = f"{among} have {measure.phrase} above the {aggregate.words} of"
    value = draft.sql(measure)
    if field is None:
        question = f"{asks} {'those' if draft.conditions else 'all'} {draft.noun}?"
        sql = draft.query("COUNT(*)", f"{value} > ({draft.query(f'AVG({value})')})")
    else:
        require(not field.facts.twins[codes[rows]].any() and len(set(codes[rows].tolist())) > 1)
        draft.must_find_nothing.append(draft.query("1", f"{draft.sql(field)} IS NULL"))
        question = f"{asks} {'those' if draft.conditions else f'the {draft.noun}'} with the same {field.phrase}?"
        beside = draft.query(f"{value} AS figure, AVG({value}) OVER (PARTITION BY {draft.sql(field)}) AS mean")
        sql = f"SELECT COUNT(*) FROM ({beside}) AS compared WHERE figure > mean"
    return DrawnQuestion(question + aggregate.advice(gives_figures=False), [[int((numbers > means).sum())]], sql)
