"""The 15 question templates: which cells each one selects, and its SQL.

The templates, and the names of their properties, are those of the benchmark that `docs/generators.md` credits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from random import Random

from table_evals.generators.hct.domain import FUNCTIONS, sql_column
from table_evals.generators.hct.pivot import Axis, Pivot, apply, rounded
from table_evals.tables.lossless import sql_name, sql_text

TEMPLATES = range(1, 16)
ORDERED = {2, 3, 4, 6, 7, 9, 12, 13}
# The fewest and most rows, then columns, that a template names. None means all rows.
_SIZES: dict[int, tuple[tuple[int, int] | None, tuple[int, int]]] = {
    1: ((1, 1), (1, 1)), 2: ((2, 10), (1, 1)), 3: ((1, 1), (2, 10)), 4: ((1, 1), (2, 10)), 5: ((1, 1), (1, 1)),
    6: ((2, 4), (2, 5)), 7: ((2, 5), (1, 1)), 8: ((2, 5), (2, 5)), 11: (None, (2, 3)),
}  # fmt: skip
_MOST_LABELS = 20  # named in one question; more is no longer a sentence
_TRIES = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class CellSelection:
    """A question as positions, so that it can be worded for a table and for its obfuscated twin alike."""

    template: int
    rows: Sequence[int]
    columns: Sequence[int]
    variant: int  # picks among wordings
    functions: Sequence[str] = ()
    level: int = 0  # template 5: the depth of the header above the aggregate column
    descending: bool = False  # 12 and 13: the order; 14 and 15: whether values must be above the threshold
    top: int = 0
    threshold: Decimal = Decimal()
    tested: int = 0  # 14 and 15: the column that is compared with the threshold


def _pick(axis: Axis, size: tuple[int, int] | None, rng: Random) -> list[int]:
    count = len(axis.paths)
    return sorted(rng.sample(range(count), rng.randint(size[0], min(size[1], count)))) if size else list(range(count))


def _statistics(query: CellSelection, pivot: Pivot, rng: Random) -> CellSelection | None:
    template, own = query.template, pivot.domain.aggregate
    printed = pivot.knobs["column_aggregates"] == "right"
    if template == 5:
        level = rng.randrange(len(pivot.columns.names))
        query = replace(query, level=level, columns=rng.choice(pivot.columns.groups(level)), functions=[own])
        if not printed or len(query.columns) < 2:
            return None
    else:
        allowed = [name for name in FUNCTIONS if not (template == 4 and printed and name == own)]
        query = replace(query, functions=["min"] if template == 9 else rng.sample(allowed, 2 if template < 9 else 1))
    row_sets = pivot.rows.groups() if template >= 9 else [list(query.rows)]
    column_sets = [[column] for column in query.columns] if template in (8, 11) else [list(query.columns)]
    if template >= 9 and not 2 <= len(row_sets) < len(query.rows):
        return None
    if template in (8, 11) and not pivot.columns.complete(query.columns):
        return None
    means = (apply("avg", pivot.cells(r, c)) for r in row_sets for c in column_sets if "avg" in query.functions)
    return None if any((mean * 100).denominator == 2 for mean in means) else query  # rounding rules would differ


def _ranking(query: CellSelection, pivot: Pivot, rng: Random) -> CellSelection | None:
    if len(groups := pivot.rows.groups()) < 2:
        return None
    rows = sorted(row for group in rng.sample(groups, 2) for row in group)
    if len(set(pivot.cells(rows, query.columns))) < len(rows) or (query.template == 12 and len(rows) < 3):
        return None
    top = rng.randint(2, min(len(rows) - 1, 5)) if query.template == 12 else 0
    return replace(query, rows=rows, descending=rng.random() < 0.5, top=top)


def _threshold(query: CellSelection, pivot: Pivot, rng: Random) -> CellSelection | None:
    every = range(len(pivot.columns.paths))
    limit, above = rounded(apply("avg", pivot.cells(query.rows, every))), rng.random() < 0.5
    tested = query.columns[0] if query.template == 14 else rng.choice([c for c in every if c not in query.columns])
    cells = pivot.cells(query.rows, [tested])
    rows = [row for row, cell in enumerate(cells) if (cell > limit) == above]
    if any(cell == limit for cell in cells) or not 0 < len(rows) < len(cells) or not pivot.rows.complete(rows):
        return None
    return replace(query, rows=rows, descending=above, threshold=limit, tested=tested)


def draw(template: int, pivot: Pivot, rng: Random) -> CellSelection | None:
    """Return a query with one clear answer, or None if a few tries find none on this table."""
    row_size, column_size = _SIZES.get(template, (None, (1, 1)))
    refine = _threshold if template >= 14 else _ranking if template >= 12 else _statistics
    for _ in range(_TRIES):
        rows, columns = _pick(pivot.rows, row_size, rng), _pick(pivot.columns, column_size, rng)
        named = len(columns) * len(pivot.columns.names) + (len(rows) * len(pivot.rows.names) if row_size else 0)
        query = CellSelection(template=template, rows=rows, columns=columns, variant=rng.randrange(6))
        if named <= _MOST_LABELS and (found := query if template in (1, 2, 3, 6) else refine(query, pivot, rng)):
            return found
    return None


def _names(axis: Axis) -> list[str]:
    return [sql_name(sql_column(name)) for name in axis.names]


def _among(axis: Axis, indices: Sequence[int], length: int | None = None) -> str:
    names, paths = _names(axis), dict.fromkeys(axis.paths[index][:length] for index in indices)
    if all(len(path) == 1 for path in paths):
        return f"({names[0]} IN ({', '.join(sql_text(path[0]) for path in paths)}))"
    tests = (" AND ".join(f"{n} = {sql_text(label)}" for n, label in zip(names, path, strict=False)) for path in paths)
    return "(" + " OR ".join(f"({test})" for test in tests) + ")"


def to_sql(query: CellSelection, pivot: Pivot) -> str:
    """The base table is stored in reading order, so `rowid` gives the order in which a reader meets cells."""
    template, rows, columns = query.template, _names(pivot.rows), _names(pivot.columns)
    tests = [_among(pivot.columns, query.columns, query.level or None)] if template != 5 or query.level else []
    if template <= 8 or template in (12, 13):
        tests.append(_among(pivot.rows, query.rows, 1 if template > 8 else None))
    if template >= 14:
        passing = [_among(pivot.columns, [query.tested]), f"Value {'>' if query.descending else '<'} {query.threshold}"]
        labels = ", ".join(rows)
        nested = f"({labels}) IN (SELECT {labels} FROM DBdata WHERE {' AND '.join(passing)})"
        tests = passing if template == 14 else [*tests, nested]
    grouped = {8: columns, 9: rows[:1], 10: rows[:1], 11: rows[:1] + columns}.get(template, [])
    statistics = [
        f"round({name}(Value), 2)" if name in ("sum", "avg") else f"{name}(Value)" for name in query.functions
    ]
    selected = {9: statistics, 14: rows, 15: [*rows, "Value"]}.get(template, grouped + (statistics or ["Value"]))
    sql = f"SELECT {', '.join(selected)} FROM DBdata WHERE {' AND '.join(tests)}"
    if grouped:
        return f"{sql} GROUP BY {', '.join(grouped)} ORDER BY min(rowid)"
    if template in (12, 13):
        return f"{sql} ORDER BY Value {'DESC' if query.descending else 'ASC'}" + (
            f" LIMIT {query.top}" if query.top else ""
        )
    return sql if statistics else f"{sql} ORDER BY rowid"


def properties(query: CellSelection, pivot: Pivot) -> dict[str, bool | int]:
    """Return the question's properties under their published names, less those that are false or do not apply."""
    template, down, across = query.template, len(pivot.rows.names), len(pivot.columns.names)
    found: dict[str, bool | int] = {
        "Row Filter": True,
        "Row Filter Involved Columns Single": True,
        f"Row Filter Condition Type {'Expression' if template >= 14 else 'Lookup'}": True,
        f"Row Filter Retained Rows {'Single' if len(query.rows) == 1 else 'Multiple'}": True,
        "Row Filter Num Of Conditions": across if template >= 14 else 1 if template in (9, 10, 11) else down,
        "Row Filter Max Depth Of Involved Columns": down if template >= 14 else 1,
        "Returned Columns": True,
        "Returned Columns Project On Plain": True,
        "Returned Columns Max Depth Of Involved Columns": across,
        "Returned Columns Num Of Output Columns": 1 if template == 5 else len(query.columns),
    }
    if query.functions:
        own = list(query.functions) == [pivot.domain.aggregate]
        printed = template == 5 or (template >= 9 and own and pivot.knobs["row_aggregates"] != "none")
        names = [f"Aggregation Type {name.title()}" for name in query.functions] + ["Aggregation On Plain"]
        names += [
            f"Grouping {'Local' if template >= 9 else 'Global'}",
            f"Aggregation In Table {'' if printed else 'Not '}Present",
        ]
        found |= {"Aggregation": True, "Aggregation Num Of Aggregations": len(query.functions)}
        found |= {f"Aggregation {name}": True for name in names}
    if template in (12, 13):
        found |= {"Rank": True, "Rank Rank On Plain": True} | ({"Rank Report Top": query.top} if query.top else {})
    return found
