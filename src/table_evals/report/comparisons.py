"""What `table-evals compare` prints: JSON, or tables for a terminal."""

import json
from collections.abc import Sequence

from table_evals.api import Item
from table_evals.data.files import JsonObject
from table_evals.report.scores import MARKED, plain_table
from table_evals.runs.compare import Comparison, Line

_BRIEF = 40  # characters of an answer


def _json_line(found: Comparison, line: Line) -> JsonObject:
    written = {
        "task": found.task,
        "metric": line.metric,
        "a": line.a,
        "b": line.b,
        "difference": line.difference.value,
        "ci_low": line.difference.low,
        "ci_high": line.difference.high,
        "p_value": line.difference.p_value,
        "n": len(found.pairs),
        "clusters": line.difference.clusters,
        "a_mark": found.a.mark,
        "b_mark": found.b.mark,
    }
    if line.metric != found.headline:
        return written
    moves = found.changed(line.metric)
    better = [a.id for change, (a, _) in moves if change > 0]
    worse = [a.id for change, (a, _) in moves if change < 0]
    return {**written, "better": better, "worse": worse}


def to_json(comparisons: Sequence[Comparison]) -> str:
    """Return a line for each task and metric."""
    return "".join(json.dumps(_json_line(found, line)) + "\n" for found in comparisons for line in found.lines())


def _brief(item: Item) -> str:
    text = " ".join(" / ".join(turn.answer for turn in item.turns).split())
    return text if len(text) <= _BRIEF else text[: _BRIEF - 3] + "..."


def _row(line: Line) -> list[str]:
    change = line.difference
    row = [line.metric, f"{line.a:.4f}", f"{line.b:.4f}", f"{change.value:+.4f}"]
    if change.p_value is None:
        return [*row, "-", "-"]
    return [*row, f"[{change.low:+.4f}, {change.high:+.4f}]", f"{change.p_value:.2g}"]


def _blocks(found: Comparison, shown: int) -> list[str]:
    lines = list(found.lines())
    moves = found.changed(found.headline)
    better = sum(change > 0 for change, _ in moves)
    marks = {"A": found.a.mark, "B": found.b.mark}
    sides = [f"{side} {MARKED}" if mark else side for side, mark in marks.items()]
    table = plain_table(list(map(_row, lines)), ["metric", *sides, "B - A", "95% interval", "p"])
    blocks = [
        f"{found.task}: A is {found.a.name}, B is {found.b.name}; "
        f"{len(found.pairs):,} items, {lines[0].difference.clusters:,} clusters",
        "\n".join([table, *(f"{MARKED} {side}: {mark}" for side, mark in marks.items() if mark)]),
        f"{len(moves):,} items changed in {found.headline}: "
        f"{better:,} are better in B, and {len(moves) - better:,} worse.",
    ]
    changes = [[a.id, f"{change:+.2f}", _brief(a), _brief(b)] for change, (a, b) in moves[:shown]]
    if changes:
        blocks.append(plain_table(changes, ["item", "change", "A's answer", "B's answer"]))
    return blocks


def to_text(comparisons: Sequence[Comparison], shown: int) -> str:
    """Return each comparison's figures, and the `shown` items that changed most."""
    return "\n\n".join(block for found in comparisons for block in _blocks(found, shown)) + "\n"
