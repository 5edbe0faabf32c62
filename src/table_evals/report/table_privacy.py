"""Decides how much of an item's tables goes into the page, which people share.

A benchmark's published tables go in whole. Of a user's own, the page gets only what the model was shown.
"""

from dataclasses import replace
from typing import NamedTuple

from table_evals.api import Item
from table_evals.report.model_inputs import Seen, outcome_of
from table_evals.tables.table import Table


class Extent(NamedTuple):
    """What the page may hold of an item's tables."""

    rows: int | None = None  # under each header. None is all of them
    is_as_text: bool = False  # only the text that was sent, whose middle was cut out
    withheld: str = ""  # why it holds nothing at all


WHOLE = Extent()
NO_TABLES = Extent(withheld="This page was written without tables.")


def extent_of(item: Item, seen: Seen, *, was_run_here: bool) -> Extent:
    """`was_run_here` is false for a file of predictions, whose prompts are not known."""
    if seen.task.method.corpus.pinned:
        return WHOLE
    if not was_run_here:
        return Extent(withheld="The tables are left out, since it is not known what this model was shown of them.")
    if seen.format == "none" or (seen.format and not item.had_tables):  # a user's template may leave them out
        return Extent(withheld="The prompt showed no table.")
    if item.scores.get("too_long") == 1:
        return Extent(withheld="The prompt was too long, so the model was shown no table.")
    outcome = outcome_of(item)
    return Extent(rows=outcome.rows_shown, is_as_text=outcome.truncated is not None)


def first_rows(grid: Table, rows: int) -> Table:
    """Return a table with only so many rows under its header."""
    end = grid.header_rows + rows
    spans = {
        (row, column): (min(down, end - row), over) for (row, column), (down, over) in grid.spans.items() if row < end
    }
    return replace(grid, rows=grid.rows[:end], spans=spans)
