"""Invented, related tables that come to a given number of tokens."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import count as counting
from random import Random
from typing import NamedTuple

from table_evals.generators.long import respell
from table_evals.tables import lossless
from table_evals.tables.table import Table

TokenCounter = Callable[[str], int]
_LOOKUP_SHARE = 0.12  # of the tokens, when there are two tables


class Theme(NamedTuple):
    """Headers: key, date, reference, description, category, count, amount; and key, name, place, count."""

    main: str
    header: str
    things: str
    categories: str
    lookup: str
    lookup_header: str


_THEMES = (
    Theme(
        "orders", "order_id order_date supplier_id item status quantity unit_price",
        "lamp kettle ladder basket mirror blanket hammer bucket clock bench", "open packed shipped returned",
        "suppliers", "supplier_id supplier city lead_time",
    ),
    Theme(
        "voyages", "voyage_id sailing_date ship_id cargo weather crate_count fuel_cost",
        "wool tiles rope glass timber paper barley cloth soap wire", "calm windy foggy stormy",
        "ships", "ship_id ship home_port crew_size",
    ),
    Theme(
        "repairs", "repair_id report_date workshop_id part urgency duration charge",
        "pump valve hinge cable boiler drain motor switch gear filter", "low normal high critical",
        "workshops", "workshop_id workshop town staff_count",
    ),
    Theme(
        "samples", "sample_id sample_date site_id material method depth_cm mass_g",
        "clay sand peat chalk gravel silt loam slate ash flint", "auger core scoop trench",
        "sites", "site_id site county plot_count",
    ),
)  # fmt: skip
_COLOURS = ["amber", "black", "blue", "brown", "green", "grey", "pale", "red", "silver", "white"]
_STARTS = [
    "Ash",
    "Bel",
    "Cor",
    "Dun",
    "Elm",
    "Fair",
    "Glen",
    "Hart",
    "King",
    "Lang",
    "Mar",
    "Nor",
    "Oak",
    "Pen",
    "Stan",
]
_ENDS = ["bridge", "bury", "dale", "field", "ford", "gate", "ham", "ley", "mouth", "stead", "ton", "wick", "wood"]


def _name(rng: Random) -> str:
    return rng.choice(_STARTS) + rng.choice(_ENDS)


def _keys(letter: str, rng: Random) -> Iterator[str]:
    number = rng.randrange(100, 900)
    while True:
        yield f"{letter.upper()}{(number := number + rng.randint(1, 4))}"


def _main_rows(theme: Theme, references: Sequence[str], rng: Random) -> Iterator[list[str]]:
    """Rows come in date order, so the rows of one day lie together, at one depth."""
    keys, things, categories = _keys(theme.main[0], rng), theme.things.split(), theme.categories.split()
    start = date(rng.randint(1990, 2020), 1, 1) + timedelta(rng.randrange(365))
    for day in counting():
        for _ in range(rng.randint(2, 6)):
            described = [f"{rng.choice(_COLOURS)} {rng.choice(things)}", rng.choice(categories)]
            amounts = [str(rng.randint(1, 480)), f"{rng.randint(100, 99_999) / 100:.2f}"]
            yield [next(keys), str(start + timedelta(day)), rng.choice(references), *described, *amounts]


def markdown_tokens(table: Table, count: TokenCounter) -> int:
    return count(lossless.render(table, "md"))


def rows_within(rows: Iterable[Sequence[str]], tokens: float, count: TokenCounter, fewest: int = 2) -> int:
    """Return how many rows come nearest to `tokens` in Markdown."""
    taken = 0
    for row in rows:
        cost = count(f"| {' | '.join(row)} |\n")
        if taken >= fewest and tokens < cost / 2:
            break
        taken, tokens = taken + 1, tokens - cost
    return taken


def _fill(
    name: str, header: str, pairs: Iterator[tuple[list[str], list[str]]], tokens: float, count: TokenCounter
) -> tuple[Table, Table]:
    """Return a table as SQL holds it, and as it is shown. The shown one comes to `tokens`."""
    names, seen = header.split(), []

    def shown() -> Iterator[list[str]]:
        for pair in pairs:
            seen.append(pair)
            yield pair[1]

    length = rows_within(shown(), tokens - markdown_tokens(Table(name, [names]), count), count, fewest=3)
    clean, spelt = zip(*seen[:length], strict=True)
    return Table(name, [names, *clean]), Table(name, [names, *spelt])


def invent(
    number: int, tokens: int, count: TokenCounter, rng: Random, *, linked: bool, respelt: bool
) -> list[tuple[Table, Table]]:
    """Return the main table, and with `linked` the table that it refers to."""
    theme, others = _THEMES[number % len(_THEMES)], []
    keys = _keys(theme.lookup_header[0] + theme.lookup_header[1], rng)
    references = [next(keys) for _ in range(40)]
    if linked:
        rows = ([key, f"{_name(rng)} {_name(rng)}", _name(rng), str(rng.randint(2, 90))] for key in keys)
        others = [
            _fill(
                f"{theme.lookup}_{number}", theme.lookup_header, ((r, r) for r in rows), tokens * _LOOKUP_SHARE, count
            )
        ]
        references, tokens = ([row[0] for row in others[0][0].rows[1:]], tokens - markdown_tokens(others[0][1], count))

    def spelt(row: list[str]) -> list[str]:
        return [row[0], respell.day(row[1], rng), *row[2:5], *(respell.number(cell, rng) for cell in row[5:])]

    pairs = ((row, spelt(row) if respelt else row) for row in _main_rows(theme, references, rng))
    return [_fill(f"{theme.main}_{number}", theme.header, pairs, tokens, count), *others]
