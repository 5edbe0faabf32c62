"""The geometry of the page's charts. `assets/charts.jinja` draws them, as SVG and as boxes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from table_evals.api.analyses import Estimate

# A chart is about as wide as a phone, so that its text can be read on one.
WIDTH = 380
HEIGHT = 230
_LEFT = 38
_RIGHT = 16
_TOP = 12
_BOTTOM = 42
_TICKS = 4
_LEAST_RANGE = 4  # points of score


class Point(NamedTuple):
    x: float
    score: Estimate
    link: str
    label: str = ""  # beside it


class Tick(NamedTuple):
    at: float
    text: str


class ChartPoint(NamedTuple):
    """A point, in the chart's own units."""

    x: float
    y: float
    low: float
    high: float
    point: Point


@dataclass(frozen=True, slots=True, kw_only=True)
class Plot:
    """Scores against a quantity."""

    x_title: str
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    series: Mapping[str, Sequence[ChartPoint]]
    has_lines: bool


def ticks(low: float, high: float) -> list[float]:
    """Return round values that enclose a range.

    >>> ticks(3, 19)
    [0, 5, 10, 15, 20]
    """
    span = (high - low) or abs(high) or 1
    power = 10 ** math.floor(math.log10(span / _TICKS))
    step = next(size * power for size in (1, 2, 5, 10) if size * power * _TICKS >= span)
    first = math.floor(low / step + 1e-9)
    return [number * step for number in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]


def short(number: float) -> str:
    """Write a number for an axis.

    >>> short(2_500_000), short(0.30000000000000004)
    ('2.5M', '0.3')
    """
    size, letter = next((pair for pair in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if abs(number) >= pair[0]), (1, ""))
    return f"{number / size:.4g}{letter}"


def _ends(score: Estimate) -> tuple[float, float]:
    return (score.value, score.value) if score.low is None or score.high is None else (score.low, score.high)


def plot(series: Mapping[str, Sequence[Point]], x_title: str, *, has_lines: bool) -> Plot:
    """Lay points out. Without lines the quantity is a cost, and its axis starts at 0."""
    points = [point for own in series.values() for point in own]
    across = ticks(min(point.x for point in points) if has_lines else 0, max(point.x for point in points))
    ends = [100 * end for point in points for end in _ends(point.score)]
    lowest = min(*ends, 100 - _LEAST_RANGE)
    up = ticks(lowest, max(*ends, lowest + _LEAST_RANGE))

    def x_of(value: float) -> float:
        return round(_LEFT + (value - across[0]) / (across[-1] - across[0]) * (WIDTH - _LEFT - _RIGHT), 1)

    def y_of(value: float) -> float:
        return round(HEIGHT - _BOTTOM - (value - up[0]) / (up[-1] - up[0]) * (HEIGHT - _TOP - _BOTTOM), 1)

    def mark(point: Point) -> ChartPoint:
        low, high = _ends(point.score)
        return ChartPoint(x_of(point.x), y_of(100 * point.score.value), y_of(100 * low), y_of(100 * high), point)

    return Plot(
        x_title=x_title,
        x_ticks=[Tick(x_of(value), short(value)) for value in across],
        y_ticks=[Tick(y_of(value), short(value)) for value in up],
        series={name: list(map(mark, own)) for name, own in series.items()},
        has_lines=has_lines,
    )


def reach(differences: Sequence[Estimate]) -> float:
    """Return how far from 0 an axis of differences must go. One wild interval is cut off, and not the rest squeezed."""
    ends = sorted(max(map(abs, _ends(difference))) for difference in differences)
    values = [abs(difference.value) for difference in differences]
    return max([0.01, *values, *ends[: math.ceil(0.8 * len(ends))]]) * 1.05
