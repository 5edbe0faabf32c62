"""What a gate found: for a terminal, and as Markdown for a pull request."""

import re
from collections.abc import Sequence

from table_evals.report import comparisons
from table_evals.report.scores import PARTIAL, Scores, marks_explained, show
from table_evals.results.compare import Decision, Pair
from table_evals.tables.spreadsheet import printable
from table_evals.tables.table import counted

_MOST_IDS = 200  # of a task's other items that newly fail. A comment on GitHub holds 65,536 characters


def _ids(pairs: Sequence[Pair]) -> str:
    more = ", and the rest in `compare --json`" if len(pairs) > _MOST_IDS else ""
    return ", ".join(a.id for a, _ in pairs[:_MOST_IDS]) + more


def _failing(decisions: Sequence[Decision]) -> list[tuple[Decision, list[Pair]]]:
    """An average's items are listed under its tasks."""
    found = [(one, one.comparison.newly_failing) for one in decisions if not one.comparison.b.is_pooled]
    return [(decision, pairs) for decision, pairs in found if pairs]


def _title(decision: Decision, pairs: Sequence[Pair]) -> str:
    found = decision.comparison
    verb = "fails or scores" if len(pairs) == 1 else "fail or score"
    return f"{found.task}: {counted(len(pairs), 'item')} newly {verb} lower in {found.b.name}"


def to_text(failures: Sequence[str], decisions: Sequence[Decision] = ()) -> str:
    """Return the gate's last word, after the ids of the items that newly fail."""
    lines = [f"{_title(decision, pairs)}: {_ids(pairs)}" for decision, pairs in _failing(decisions)]
    lines += ["The gate failed:", *(f"- {reason}" for reason in failures)] if failures else ["The gate passed."]
    return printable("\n".join(lines)) + "\n"


def _code(text: str) -> str:
    """Inside a code span, GitHub makes no link, mention, picture or markup of a text."""
    text = printable(" ".join(text.split()))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if text else ""


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    # A backslash before a bar would undo the bar's escape, so a space goes between them.
    cells = [[cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *cells))


def _comparison_blocks(decisions: Sequence[Decision], shown: int) -> list[str]:
    rows = [[*map(_code, row[:3]), *row[3:]] for row in map(comparisons.summary_row, decisions)]
    blocks = [_table(comparisons.SUMMARY_HEADERS, rows), *map(_code, comparisons.summary_notes(decisions))]
    for decision, pairs in _failing(decisions):
        definition = decision.comparison.a.definition
        fields = [[a.id, *comparisons.item_fields(definition, a, b).values()] for a, b in pairs[:shown]]
        blocks.append(f"### {_code(_title(decision, pairs))}")
        if fields:
            blocks.append(_table(["id", "question", "gold", "A", "B"], [list(map(_code, row)) for row in fields]))
        if pairs[shown:]:
            blocks.append(("The others: " if fields else "") + _code(_ids(pairs[shown:])))
    return blocks


def _score_blocks(scores: Scores) -> list[str]:
    rows = []
    for summary in scores.headlines:
        result = summary.result
        metric = result.headline[1]
        figure = PARTIAL if result.gaps else show(summary.overall.metrics[metric])
        rows.append([*map(_code, (result.task, result.name, metric)), f"{summary.overall.n:,}", figure])
    notes = marks_explained([summary.result for summary in scores.headlines], shows_paper=False)
    return [_table(["task", "run", "metric", "n", "score [95% interval]"], rows), *map(_code, notes)]


def to_markdown(
    failures: Sequence[str] | None, decisions: Sequence[Decision] = (), scores: Scores | None = None, shown: int = 10
) -> str:
    """Return the summary. `failures` is None where nothing was gated, and `shown` items a task are shown in full."""
    state = "comparison" if failures is None else "the gate failed" if failures else "the gate passed"
    blocks = [f"## table-evals: {state}", "\n".join(f"- {_code(reason)}" for reason in failures or ())]
    if scores:
        blocks += _score_blocks(scores)
    if decisions:
        blocks += _comparison_blocks(decisions, shown)
    return "\n\n".join(filter(None, blocks)) + "\n"
