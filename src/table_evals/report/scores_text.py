"""What `table-evals score` prints for a terminal."""

from collections.abc import Iterator, Sequence

from table_evals.api.analyses import Finding
from table_evals.api.judging import JUDGE_ACC
from table_evals.report import findings
from table_evals.report.scores import (
    MARKED,
    PARTIAL,
    Scores,
    cell_text,
    held_out_note,
    other_notes,
    plain_table,
    shared_notes,
    show,
    signs,
    signs_explained,
)
from table_evals.results.summary import Figures, Summary, paper_table
from table_evals.tables.spreadsheet import printable
from table_evals.tables.table import counted

_DETAILED = 3  # with more results than this, breakdowns are shown only when asked for
_IF_ANY = ("judge", "lost")  # columns of the overview that are left out where they are empty
_MOST_ROWS = 25  # of an analysis, unless all are asked for


def _headline(scores: Scores, summary: Summary, metric: str) -> str:
    if summary.result.gaps:
        return f"{PARTIAL} {MARKED}"
    return " ".join([show(summary.overall.metrics[metric]), *signs(scores, summary.result, metric)])


def _marked(figures: Figures, metric: str) -> str:
    if metric not in figures.metrics:
        return "-"
    return show(figures.metrics[metric]) + (f" {MARKED}" if figures.lost_items else "")


def _details(summary: Summary, everything: bool) -> Iterator[str]:
    result = summary.result
    shown = result.definition.breakdowns
    names = [*filter(None, result.headline), *shown.columns]
    names = [name for name in names if name in summary.overall.metrics]
    rows = [
        [facet, label, figures.n, *(_marked(figures, name) for name in names)]
        for facet, parts in summary.breakdowns.items()
        if everything or (len(parts) > 1 and facet not in shown.long) or facet in shown.always
        for label, figures in parts.items()
    ]
    if rows:
        yield plain_table(rows, ["breakdown", "group", "n", *names])


def _judged(scores: Scores, summary: Summary) -> str:
    is_beside = summary.result.is_judged_beside and JUDGE_ACC in summary.overall.metrics
    return f"{JUDGE_ACC} {_headline(scores, summary, JUDGE_ACC)}" if is_beside else ""


def overview(scores: Scores) -> str:
    """Return the table of headlines. Its footnotes are in `caveats`."""
    rows = [
        [
            s.result.name,
            s.result.task,
            s.overall.n,
            *(f"{m} {_headline(scores, s, m)}" if m else "-" for m in s.result.headline),
            _judged(scores, s),
            "; ".join(s.result.losses),
        ]
        for s in scores.headlines
    ]
    headers = ["model", "task", "n", "paper", "corrected", "judge", "lost"]
    shown = [place for place, name in enumerate(headers) if name not in _IF_ANY or any(row[place] for row in rows)]
    return plain_table([[row[place] for place in shown] for row in rows], [headers[place] for place in shown])


def caveats(scores: Scores) -> str:
    """Return the footnotes of `overview`, or nothing."""
    return printable("\n".join([*other_notes(scores), *signs_explained(scores)]))


def _task_blocks(summary: Summary, notes: Sequence[str]) -> list[str]:
    result = summary.result
    lines = [
        f"{result.name}: {result.task} ({counted(summary.overall.n, 'item')}, {counted(summary.clusters, 'cluster')})",
        f"source: {result.source}",
    ]
    if result.identity.weights:
        lines.append("weights: " + ", ".join(dict.fromkeys(result.identity.weights.values())))
    if result.signature:
        lines.append(f"signature: {result.signature}")
    lines += (f"note: {note}" for note in filter(None, [*notes, held_out_note(summary)]))
    read, written = summary.tokens
    if read:
        lines.append(f"tokens: {read:,} read, {written:,} written{' (estimated)' if result.estimated_tokens else ''}")
    marked = {metric.name for metric in result.metrics if metric.kind == "score" and result.mark_of(metric.name)}
    rows = [
        [name, show(figure) + (f" {MARKED}" if name in marked else "")]
        for name, figure in summary.overall.metrics.items()
    ]
    table = plain_table(rows, ["metric", "value [95% interval]"])
    if result.marks:
        table += printable(f"\n{MARKED} {result.marks}")
    return [printable("\n".join(lines)), table]


def _sweep(parts: Sequence[Summary]) -> str:
    names = list(dict.fromkeys(name for part in parts for name in part.result.headline if name))
    rows = [[part.result.task, part.overall.n, *(_marked(part.overall, name) for name in names)] for part in parts]
    return plain_table(rows, ["task", "n", *names])


def _paper_blocks(summary: Summary) -> list[str]:
    result = summary.result
    layout = result.definition.paper_table
    table = paper_table(summary)
    if not (layout and table):
        return []
    columns = table[result.headline[1]]
    rows = [[column, *(layout.shown(column, values[column]) for values in table.values())] for column in columns]
    title = result.definition.title or result.benchmark
    mark = f" ({MARKED} {result.mark})" if result.mark else ""
    return [
        printable(f"{result.name}: the columns of {title}'s table, as {layout.measure} x 100{mark}"),
        plain_table(rows, ["column", *table]),
    ]


def finding_text(finding: Finding, most_rows: int | None = None) -> str:
    """Return a finding for a terminal."""
    rows = [list(map(cell_text, row)) for row in finding.rows[:most_rows]]
    notes = list(finding.notes)
    if len(rows) < len(finding.rows):
        notes.insert(0, f"{len(finding.rows) - len(rows):,} more rows are shown with --breakdowns.")
    table = [plain_table(rows, list(map(printable, finding.headers)))] if rows else []
    return "\n".join([printable(finding.title), *table, *map(printable, notes)])


def to_text(scores: Scores, breakdowns: bool = False) -> str:
    blocks = []
    for headline in scores.headlines:
        parts = [summary for summary in scores.tasks if scores.headline_of(summary) is headline]
        if len(parts) > _DETAILED and not breakdowns and not headline.result.gaps:  # a sweep
            blocks += [*_task_blocks(headline, shared_notes([part.result for part in parts])), _sweep(parts)]
            continue
        for summary in parts:
            blocks += _task_blocks(summary, summary.result.notes)
            if breakdowns or len(scores.tasks) <= _DETAILED:
                blocks += _details(summary, breakdowns)
    for summary in scores.headlines:
        blocks += _paper_blocks(summary)
    if len(scores.tasks) > 1 or scores.pooled:
        blocks += filter(None, (overview(scores), caveats(scores)))
    blocks += (finding_text(finding, None if breakdowns else _MOST_ROWS) for finding in scores.findings)
    blocks += map(finding_text, findings.published(scores.headlines, with_groups=breakdowns))
    blocks += filter(None, [printable("\n".join(findings.not_published(scores.headlines)))])
    return "\n\n".join(blocks) + "\n"
