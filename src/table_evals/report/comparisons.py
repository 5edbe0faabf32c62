"""What `table-evals compare` prints: JSON, or tables for a terminal."""

import json
from collections.abc import Iterable, Sequence

from table_evals.api import Definition, Item
from table_evals.files import JsonObject
from table_evals.report import labels
from table_evals.report.scores import MARKED, plain_table
from table_evals.results.compare import Comparison, MetricDifference
from table_evals.results.statistics import holm
from table_evals.tables.spreadsheet import printable
from table_evals.tables.table import counted

_BRIEF = 110  # characters of a question or an answer
_MOST_GROUPS = 5  # unless all are asked for


def _figures(line: MetricDifference) -> JsonObject:
    change = line.difference
    interval = {"ci_low": change.low, "ci_high": change.high}
    return {"a": line.a, "b": line.b, "difference": change.value, **interval, "p_value": change.p_value}


def _json_line(found: Comparison, line: MetricDifference) -> JsonObject:
    written = {
        "task": found.task,
        "metric": line.metric,
        **_figures(line),
        "n": len(found.pairs),
        "clusters": line.difference.clusters,
        "a_name": found.a.name,
        "b_name": found.b.name,
        "a_mark": found.a.marks,
        "b_mark": found.b.marks,
    }
    if line.metric != found.headline:
        return written
    moves = found.changed(line.metric)
    better = [a.id for change, (a, _) in moves if change > 0]
    worse = [a.id for change, (a, _) in moves if change < 0]
    groups = [
        {
            "breakdown": group.facet,
            "group": group.label,
            "n": group.n,
            **_figures(group.line),
            "adjusted_p": group.adjusted_p,
        }
        for group in found.by_group(line.metric)
    ]
    return {**written, "better": better, "worse": worse, "groups": groups}


def to_json(comparisons: Sequence[Comparison]) -> str:
    """Return a line for each task and metric."""
    return "".join(json.dumps(_json_line(found, line)) + "\n" for found in comparisons for line in found.lines())


def _brief(texts: Iterable[str]) -> str:
    text = " ".join(" / ".join(texts).split())
    return text if len(text) <= _BRIEF else text[: _BRIEF - 3] + "..."


def _answer(item: Item) -> str:
    """A scorer's own spelling of an answer is harder to read than a short reply."""
    return _brief(turn.reply if len(turn.reply) <= _BRIEF or not turn.answer else turn.answer for turn in item.turns)


def _changed_item(definition: Definition, change: float, a: Item, b: Item) -> str:
    fields = {
        "question": _brief(turn.question for turn in a.turns),
        "gold": _brief(labels.gold_text(definition, turn.reference) for turn in a.turns),
        "A": _answer(a),
        "B": _answer(b),
    }
    return printable(
        "\n".join([f"{a.id}  {change:+.2f}", *(f"  {name:9}{text}" for name, text in fields.items() if text)])
    )


def _row(line: MetricDifference) -> list[str]:
    change = line.difference
    row = [line.metric, f"{line.a:.4f}", f"{line.b:.4f}", f"{change.value:+.4f}"]
    if change.p_value is None:
        return [*row, "-", "-"]
    interval = f"[{change.low:+.4f}, {change.high:+.4f}]" if change.error else "-"  # no spread was seen
    return [*row, interval, f"{change.p_value:.2g}"]


def _groups(found: Comparison, *, everything: bool) -> list[str]:
    groups = found.by_group(found.headline)
    definition = found.a.definition
    rows = [
        [
            labels.facet_title(definition, group.facet),
            labels.group_title(definition, group.facet, group.label),
            f"{group.n:,}",
            *_row(group.line)[1:-1],
            "-" if group.adjusted_p is None else f"{group.adjusted_p:.2g}",
        ]
        for group in (groups if everything else groups[:_MOST_GROUPS])
    ]
    more = f" --breakdowns shows {len(groups) - len(rows):,} more." if len(rows) < len(groups) else ""
    title = (
        f"{found.headline} by group, those that moved most first. p allows for {counted(len(groups), 'test')}.{more}"
    )
    headers = ["breakdown", "group", "n", "A", "B", "B - A", "95% interval", "p"]
    return [f"{title}\n{plain_table(rows, headers)}"] if rows else []


def _blocks(found: Comparison, shown: int, *, all_groups: bool) -> list[str]:
    shares = {metric.name for metric in found.a.metrics if metric.kind == "share" and not metric.higher_is_better}
    lines = [line for line in found.lines() if line.a or line.b or line.metric not in shares]
    moves = found.changed(found.headline)
    better = sum(change > 0 for change, _ in moves)
    marks = {"A": found.a.marks, "B": found.b.marks}
    sides = [f"{side} {MARKED}" if mark else side for side, mark in marks.items()]
    table = plain_table(list(map(_row, lines)), ["metric", *sides, "B - A", "95% interval", "p"])
    return [
        printable(f"{found.task}: A is {found.a.name}, B is {found.b.name}; ")
        + f"{counted(len(found.pairs), 'item')}, {counted(lines[0].difference.clusters, 'cluster')}",
        "\n".join([table, *(f"{MARKED} {side}: {mark}" for side, mark in marks.items() if mark)]),
        *_groups(found, everything=all_groups),
        f"{counted(len(moves), 'item')} changed in {found.headline}: {better:,} are better in B, and "
        f"{len(moves) - better:,} worse.",
        *(_changed_item(found.a.definition, change, a, b) for change, (a, b) in moves[:shown]),
    ]


def _summary(task: str, alike: Sequence[Comparison]) -> str:
    """Return one table of several runs against one."""
    lines = [line for found in alike for line in found.lines(found.headline)]
    rows = [
        [
            f"{found.b.name} {MARKED}" if found.b.mark else found.b.name,
            *_row(line)[:-1],
            "-" if p is None else f"{p:.2g}",
        ]
        for found, line, p in zip(alike, lines, holm([line.difference.p_value for line in lines]), strict=True)
    ]
    title = printable(f"{task}: each run B against A, which is {alike[0].a.name}. p allows for {len(alike)} tests.")
    return f"{title}\n{plain_table(rows, ['run B', 'metric', 'A', 'B', 'B - A', '95% interval', 'p'])}"


def to_text(comparisons: Sequence[Comparison], shown: int, *, all_groups: bool = False) -> str:
    """Return each comparison's figures, and the `shown` items that changed most. Several runs end in one table."""
    blocks = [block for found in comparisons for block in _blocks(found, shown, all_groups=all_groups)]
    by_task: dict[str, list[Comparison]] = {}
    for found in comparisons:
        by_task.setdefault(found.task, []).append(found)
    blocks += (_summary(task, alike) for task, alike in by_task.items() if len(alike) > 1)
    return "\n\n".join(blocks) + "\n"
