"""What `table-evals compare` prints: JSON, or tables for a terminal."""

import json
from collections.abc import Iterable, Sequence

from table_evals.api import Definition, Item
from table_evals.files import JsonObject
from table_evals.report import labels
from table_evals.report.scores import MARKED, plain_table
from table_evals.results.compare import Comparison, Decision, MetricDifference
from table_evals.results.verdicts import WORDS, conclusion, why_untested
from table_evals.tables.spreadsheet import printable
from table_evals.tables.table import counted

_BRIEF = 110  # characters of a question or an answer
_MOST_GROUPS = 5  # unless all are asked for
SUMMARY_HEADERS = ("task", "run B", "metric", "n", "A", "B", "B - A", "95% interval", "p", "verdict on B")


def _figures(line: MetricDifference) -> JsonObject:
    change = line.difference
    interval = {"ci_low": change.low, "ci_high": change.high}
    return {"a": line.a, "b": line.b, "difference": change.value, **interval, "p_value": change.p_value}


def _json_line(decision: Decision, line: MetricDifference) -> JsonObject:
    found = decision.comparison
    written = {
        "task": found.task,
        "metric": line.metric,
        **_figures(line),
        "verdict": decision.conclusion if line.metric == found.headline else conclusion(line.difference),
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
    return {**written, "adjusted_p": decision.p_value, "better": better, "worse": worse, "groups": groups}


def to_json(decisions: Sequence[Decision]) -> str:
    """Return a line for each task and metric."""
    return "".join(json.dumps(_json_line(one, line)) + "\n" for one in decisions for line in one.comparison.lines())


def _brief(texts: Iterable[str]) -> str:
    text = " ".join(" / ".join(texts).split())
    return text if len(text) <= _BRIEF else text[: _BRIEF - 3] + "..."


def _answer(item: Item) -> str:
    """A scorer's own spelling of an answer is harder to read than a short reply."""
    return _brief(turn.reply if len(turn.reply) <= _BRIEF or not turn.answer else turn.answer for turn in item.turns)


def item_fields(definition: Definition, a: Item, b: Item) -> dict[str, str]:
    """Return an item's question, its gold and the two answers, each shortened."""
    return {
        "question": _brief(turn.question for turn in a.turns),
        "gold": _brief(labels.gold_text(definition, turn.reference) for turn in a.turns),
        "A": _answer(a),
        "B": _answer(b),
    }


def _changed_item(definition: Definition, change: float, a: Item, b: Item) -> str:
    fields = item_fields(definition, a, b)
    return printable(
        "\n".join([f"{a.id}  {change:+.2f}", *(f"  {name:9}{text}" for name, text in fields.items() if text)])
    )


def _row(line: MetricDifference) -> list[str]:
    change = line.difference
    row = [line.metric, f"{line.a:.4f}", f"{line.b:.4f}", f"{change.value:+.4f}"]
    if change.p_value is None:
        return [*row, "-", "-"]
    return [*row, f"[{change.low:+.4f}, {change.high:+.4f}]", f"{change.p_value:.2g}"]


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


def summary_row(decision: Decision) -> list[str]:
    """Return the cells under `SUMMARY_HEADERS`."""
    found = decision.comparison
    metric, *figures, _ = _row(found.main_line)
    name = f"{found.b.name} {MARKED}" if found.b.mark else found.b.name
    p_value = "-" if decision.p_value is None else f"{decision.p_value:.2g}"
    return [found.task, name, metric, f"{len(found.pairs):,}", *figures, p_value, WORDS[decision.conclusion]]


def summary_notes(decisions: Sequence[Decision]) -> list[str]:
    """Return the sentences that go under the summary."""
    comparisons = [one.comparison for one in decisions]
    notes = [f"A is {comparisons[0].a.name}."]
    tests = sum(one.conclusion != "untested" and not one.comparison.has_own_verdict for one in decisions)
    if tests > 1:
        notes[0] += f" p allows for {tests} tests (Holm), and the intervals do not."
    for decision in decisions:
        if decision.conclusion == "untested":
            reason = why_untested(decision.comparison.main_line.difference)
            notes.append(f"{decision.comparison.task} was not tested: {reason}.")
    sides = [side for found in comparisons for side in (found.a, found.b)]
    notes += (f"{MARKED} {side.name}, {side.task}: {side.mark}." for side in sides if side.mark)
    return list(dict.fromkeys(notes))


def to_text(decisions: Sequence[Decision], shown: int, *, all_groups: bool = False) -> str:
    """Return the summary, and then each comparison's figures with the `shown` items that changed most."""
    table = plain_table(list(map(summary_row, decisions)), SUMMARY_HEADERS)
    blocks = [table + printable("\n" + "\n".join(summary_notes(decisions)))]
    blocks += (block for one in decisions for block in _blocks(one.comparison, shown, all_groups=all_groups))
    return "\n\n".join(blocks) + "\n"
