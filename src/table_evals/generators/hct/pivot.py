"""Draws one human-centric table from a domain: its header paths, its values and its layout."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import groupby
from random import Random

from table_evals.errors import InputError
from table_evals.generators.hct.domain import KNOBS, AttributeGroup, Domain, HeaderLayout, Tree

MOST_ROWS, MOST_COLUMNS = 48, 27
_CODES = "ABCDEFGHJKLMNOPQRSTUVWXYZ"
_CONSONANTS = "bcdfghjklmnpqrstvwxz"

HeaderPath = tuple[str, ...]  # a header's labels, outermost first; shorter than the rest in an unbalanced axis


@dataclass(frozen=True, slots=True)
class Axis:
    names: tuple[str, ...]
    phrases: tuple[str, ...]
    paths: tuple[HeaderPath, ...]

    def groups(self, length: int = 1) -> list[list[int]]:
        """Return the indices of the paths under each header of that depth."""
        return [list(run) for _, run in groupby(range(len(self.paths)), lambda index: self.paths[index][:length])]

    def complete(self, indices: Iterable[int]) -> bool:
        return all(len(self.paths[index]) == len(self.names) for index in indices)


@dataclass(frozen=True, slots=True)
class Pivot:
    domain: Domain
    knobs: dict[str, str]
    rows: Axis
    columns: Axis
    values: tuple[tuple[Fraction, ...], ...]

    def cells(self, rows: Iterable[int], columns: Sequence[int]) -> list[Fraction]:
        return [self.values[row][column] for row in rows for column in columns]


def apply(function: str, values: Sequence[Fraction]) -> Fraction:
    if function in ("min", "max"):
        return min(values) if function == "min" else max(values)
    return sum(values, Fraction()) / (len(values) if function == "avg" else 1)


def rounded(value: Fraction) -> Decimal:
    """Round to 2 decimals, a half away from zero."""
    hundredths = math.floor(abs(value) * 100 + Fraction(1, 2))
    return Decimal(hundredths if value >= 0 else -hundredths).scaleb(-2)


def _draw_paths(tree: Tree, block: AttributeGroup, alphabetical: bool, rng: Random) -> list[HeaderPath]:
    if not tree:
        return [()]
    labels = list(tree)
    count = min(rng.randint(*block.sample), len(labels)) if block.sample else len(labels)
    start = rng.randint(0, len(labels) - count)
    chosen = sorted(labels[start : start + count]) if alphabetical else labels[start : start + count]
    return [(label, *rest) for label in chosen for rest in _draw_paths(tree[label], block, alphabetical, rng)]


def _draw_axis(blocks: Sequence[AttributeGroup], knobs: dict[str, str], rng: Random) -> Axis:
    paths: list[HeaderPath] = [()]
    alphabetical = knobs["order"] == "alphabetical"
    for block in blocks:
        same = _draw_paths(block.labels, block, alphabetical, rng)
        paths = [
            (*path, *more)
            for path in paths[: MOST_ROWS + 1]  # past that, the table is drawn again anyway
            for more in (same if block.symmetric else _draw_paths(block.labels, block, alphabetical, rng))
        ]
    axis = Axis(sum((b.names for b in blocks), ()), sum((b.phrases for b in blocks), ()), tuple(paths))
    parents = axis.groups(len(axis.names) - 1)
    if knobs["balance"] == "unbalanced" and len(parents) > 1 and len(paths) <= MOST_ROWS and rng.random() < 0.7:
        first, *_, last = rng.choice(parents) * 2  # one header loses its innermost level
        return replace(axis, paths=(*paths[:first], paths[first][:-1], *paths[last + 1 :]))
    return axis


def _draw_blocks(
    domain: Domain, knobs: dict[str, str], rng: Random
) -> tuple[list[AttributeGroup], list[AttributeGroup]]:
    across, down = map(int, knobs["levels"].split("_"))
    rows, columns = list(domain.rows[:down]), list(domain.columns[:across])
    if knobs["shuffle"] == "all":
        both = rng.sample(rows + columns, len(rows + columns))
        return both[: len(rows)], both[len(rows) :]
    for blocks, name in ((rows, "rows"), (columns, "cols")):
        if name in knobs["shuffle"]:
            rng.shuffle(blocks)
    return rows, columns


def draw(domain: Domain, layout: HeaderLayout, rng: Random) -> Pivot:
    scale = 10**domain.decimals
    possible = range(math.ceil(domain.low * scale), math.floor(domain.high * scale) + 1)
    for _ in range(200):
        knobs = {knob: rng.choice(options) for knob, options in {**KNOBS, **domain.layout, **layout}.items()}
        rows, columns = (_draw_axis(blocks, knobs, rng) for blocks in _draw_blocks(domain, knobs, rng))
        height, width = len(rows.paths), len(columns.paths)
        if not (2 <= height <= MOST_ROWS and 2 <= width <= MOST_COLUMNS and possible):
            continue
        if len(rows.names) == 1:  # there is nothing to indent
            knobs["row_format"] = "new"
        if knobs["row_format"] == "new" and knobs["row_aggregates"] == "top":
            knobs["row_aggregates"] = "bottom"
        # Values differ where the range has room. Where it has not, the range stays, and values repeat.
        drawn = (rng.sample if len(possible) >= height * width else rng.choices)(possible, k=height * width)
        values = tuple(tuple(Fraction(n, scale) for n in drawn[r * width : (r + 1) * width]) for r in range(height))
        return Pivot(domain, knobs, rows, columns, values)
    raise InputError(
        f"The domain {domain.title!r} gives no table of 2 to {MOST_ROWS} rows and 2 to {MOST_COLUMNS} columns. "
        "Check the keys `labels`, `sample` and `range`."
    )


def obfuscate(pivot: Pivot, rng: Random) -> Pivot:
    """Return the same table with codes for attributes and labels. Renaming the model cannot damage a label."""
    names = (*pivot.columns.names, *pivot.rows.names)
    codes = {name: _CODES[index % 25] * (2 + index // 25) for index, name in enumerate(names)}
    labels: dict[tuple[str, str], str] = {}

    def coded(name: str, label: str) -> str:
        while (name, label) not in labels:
            if (code := codes[name] + "".join(rng.choices(_CONSONANTS, k=2))) not in labels.values():
                labels[name, label] = code
        return labels[name, label]

    columns, rows = (
        replace(
            axis,
            names=tuple(codes[name] for name in axis.names),
            paths=tuple(tuple(map(coded, axis.names, path)) for path in axis.paths),
        )
        for axis in (pivot.columns, pivot.rows)
    )
    return replace(pivot, rows=rows, columns=columns)
