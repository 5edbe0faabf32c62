"""What `table-evals score` prints: JSON, tables for a terminal, or CSV."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from table_evals.api.analyses import Cell, Finding
from table_evals.files import JsonObject
from table_evals.report import findings
from table_evals.runs import variants
from table_evals.runs.comparability import Unlike, unlike_in_a_column
from table_evals.runs.pooling import pools
from table_evals.runs.result import Result, by_run, losses
from table_evals.runs.summary import Figures, Summary, paper_table, summarise
from table_evals.scoring.statistics import Estimate
from table_evals.tables.spreadsheet import as_text, printable

_DETAILED = 3  # with more results than this, breakdowns are shown only when asked for
_MOST_ROWS = 25  # of an analysis, unless all are asked for
# Beside a score, each with a footnote. Both are ASCII, for any terminal and any LaTeX.
MARKED = "*"
UNLIKE = "!"
PARTIAL = "partial"  # in place of a headline


@dataclass(frozen=True)
class Scores:
    tasks: list[Summary]
    pooled: dict[tuple[str, str], Summary]  # the tasks of a benchmark that pools them, by the run's name and its own
    asked_for: Sequence[Finding] = ()  # findings that a flag added

    @classmethod
    def of(cls, results: Sequence[Result], asked_for: Sequence[Finding] = ()) -> "Scores":
        pooled = {(name, pool.benchmark): pool for name, mine in by_run(results).items() for pool in pools(mine)}
        return cls(list(map(summarise, results)), {key: summarise(pool) for key, pool in pooled.items()}, asked_for)

    @property
    def headlines(self) -> list[Summary]:
        """One summary per run and task, with pooled tasks as one."""
        return list({id(summary): summary for summary in map(self.headline_of, self.tasks)}.values())

    @cached_property
    def differences(self) -> dict[str, Unlike]:
        """What differs among the whole results that share a column, by task."""
        columns: dict[str, list[Result]] = {}
        for summary in self.headlines:
            if not summary.result.gaps:
                columns.setdefault(summary.result.task, []).append(summary.result)
        return {task: unlike_in_a_column(results) for task, results in columns.items()}

    @cached_property
    def drops(self) -> dict[Result, Estimate]:
        """What each perturbed result has lost, where its plain run is among the results."""
        results = [summary.result for summary in (*self.tasks, *self.pooled.values())]
        found = {result: variants.drop(result, results) for result in results}
        return {result: drop for result, drop in found.items() if drop}

    @cached_property
    def findings(self) -> list[Finding]:
        """The benchmarks' analyses of these results, and then those that were asked for."""
        return [*findings.analyses([summary.result for summary in self.tasks]), *self.asked_for]

    def not_comparable(self, result: Result) -> list[str]:
        """Return what keeps a result from being compared with the others in its column."""
        found = self.differences.get(result.task)
        return found.test if found else []

    def headline_of(self, summary: Summary) -> Summary:
        """Return the summary that stands for this one in a table of headlines."""
        return self.pooled.get((summary.result.name, summary.result.benchmark), summary)


def abridged(text: str, most: int) -> str:
    """Shorten a text for display, and say so in it."""
    if len(text) <= most:
        return text
    gap = f"\n[... {len(text) - most:,} more characters are not shown here ...]\n"
    return text[: most * 2 // 3] + gap + text[-(most // 3) :]


def show(figure: Estimate) -> str:
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 1000 else f"{figure.value:.4f}"
    return value if figure.low is None else f"{value} [{figure.low:.3f}, {figure.high:.3f}]"


def plain_table(rows: Sequence[Sequence[Any]], headers: Sequence[str]) -> str:
    from tabulate import tabulate

    return str(tabulate([[printable(str(cell)) for cell in row] for row in rows], headers, disable_numparse=True))


def _drop_and_cost(scores: Scores, summary: Summary) -> JsonObject:
    found: JsonObject = {}
    drop = scores.drops.get(summary.result)
    if drop:
        found["drop"] = {"value": drop.value, "ci_low": drop.low, "ci_high": drop.high, "p_value": drop.p_value}
    if summary.dollars is not None:
        found["dollars"] = summary.dollars
    return found


def _beyond_the_scores(scores: Scores, summary: Summary) -> JsonObject:
    result = summary.result
    found: JsonObject = {}
    rescoring = result.definition.rescoring
    if rescoring and rescoring.option in result.signed:
        found[rescoring.option] = float(result.signed[rescoring.option])
    own = [findings.as_json(finding) for finding in scores.findings if result in finding.about]
    if own:
        found["analyses"] = own
    published = findings.published_json(scores.headline_of(summary))
    if published:
        found["published"] = published
    return found


def to_json(scores: Scores) -> str:
    lines = []
    for summary in scores.tasks:
        result = summary.result
        headline = scores.headline_of(summary)
        line: JsonObject = {
            "source": result.source,
            "benchmark": result.benchmark,
            "task": result.task,
            "model": result.model,
        }
        line |= summary.overall.to_json() | {"clusters": summary.clusters, "step": result.step}
        line |= {
            "signature": result.signature,
            "judge": result.signed.get("judge"),
            "notes": result.notes,
            "weights": dict(result.identity.weights),
            "mark": result.marks,
            "partial": bool(result.gaps),
            "missing_tasks": result.absent,
            "not_comparable": scores.not_comparable(headline.result),
        }
        line |= {
            "breakdowns": {
                facet: {k: f.to_json() for k, f in parts.items()} for facet, parts in summary.breakdowns.items()
            }
        }
        line |= _drop_and_cost(scores, summary) | _beyond_the_scores(scores, summary)
        if result.ids:
            line["ids"] = asdict(result.ids)
        table = paper_table(headline)
        if table:
            line["paper_table"] = table
        if any(summary.tokens):
            line |= {
                "tokens": dict(
                    zip(("prompt", "reply", "estimated"), (*summary.tokens, result.estimated_tokens), strict=True)
                )
            }
        lines.append(json.dumps(line) + "\n")
    return "".join(lines)


def signs(scores: Scores, result: Result, metric: str) -> list[str]:
    """Return the signs that stand beside one of a result's figures. `signs_explained` explains them."""
    return [*([MARKED] if result.mark_of(metric) else []), *([UNLIKE] if scores.not_comparable(result) else [])]


def _headline(scores: Scores, summary: Summary, metric: str) -> str:
    if summary.result.gaps:
        return f"{PARTIAL} {MARKED}"
    return " ".join([show(summary.overall.metrics[metric]), *signs(scores, summary.result, metric)])


def marks_explained(results: Sequence[Result], *, shows_paper: bool = True) -> list[str]:
    """Return a footnote for each result that has a mark."""
    marks = {result: result.marks if shows_paper else result.mark for result in results}
    return [f"{MARKED} {result.name}, {result.task}: {mark}." for result, mark in marks.items() if mark]


def signs_explained(scores: Scores, *, shows_paper: bool = True) -> list[str]:
    lines = marks_explained([summary.result for summary in scores.headlines], shows_paper=shows_paper)
    return lines + [f"{UNLIKE} {task}: {found.note()}" for task, found in scores.differences.items() if found.test]


def other_notes(scores: Scores) -> list[str]:
    """Return what a reader of the headlines should know, though it casts no doubt on any one of them."""
    notes = [f"{task}: {found.note()}" for task, found in scores.differences.items() if found.note() and not found.test]
    for name, results in by_run([summary.result for summary in scores.tasks]).items():
        absent = dict.fromkeys(task for result in results for task in result.absent)
        named = " ".join(pool.result.mark for (run, _), pool in scores.pooled.items() if run == name)
        if missing := [task for task in absent if task not in named and all(task != r.task for r in results)]:
            notes.append(f"{name} did not finish. These tasks are missing: {', '.join(missing)}.")
    return notes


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


def overview(scores: Scores) -> str:
    """Return the table of headlines. Its footnotes are in `caveats`."""
    rows = [
        [
            s.result.name,
            s.result.task,
            s.overall.n,
            *(f"{m} {_headline(scores, s, m)}" if m else "-" for m in s.result.headline),
            "; ".join(losses(s.result.items)),
        ]
        for s in scores.headlines
    ]
    headers = ["model", "task", "n", "paper", "corrected", "lost"]
    width = len(headers) if any(row[-1] for row in rows) else len(headers) - 1
    return plain_table([row[:width] for row in rows], headers[:width])


def caveats(scores: Scores) -> str:
    """Return the footnotes of `overview`, or nothing."""
    return printable("\n".join([*other_notes(scores), *signs_explained(scores)]))


def _task_blocks(summary: Summary) -> list[str]:
    result = summary.result
    lines = [
        f"{result.name}: {result.task} ({summary.overall.n:,} items, {summary.clusters:,} clusters)",
        f"source: {result.source}",
    ]
    if result.identity.weights:
        lines.append("weights: " + ", ".join(dict.fromkeys(result.identity.weights.values())))
    if result.signature:
        lines.append(f"signature: {result.signature}")
    lines += (f"note: {note}" for note in result.notes)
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


def cell_text(cell: Cell) -> str:
    """Return a cell of a finding as it is shown."""
    if isinstance(cell, Estimate):
        return show(cell)
    if isinstance(cell, float):
        return f"{cell:.4f}"
    return "-" if cell is None else str(cell)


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
    for summary in scores.tasks:
        blocks += _task_blocks(summary)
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


def _csv_line(cells: Sequence[Any]) -> str:
    """Python quotes only the line breaks that are in its own line end, so it must be given both."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerow(map(as_text, cells))
    return text.getvalue().removesuffix("\r\n") + "\n"


def to_csv(scores: Scores) -> str:
    header = ["model", "task", "breakdown", "group", "n", "metric", "value", "ci_low", "ci_high", "source", "signature"]
    lines = [_csv_line([*header, "mark"])]
    whole = [summary for summary in scores.pooled.values() if not summary.result.gaps]
    for summary in (*scores.tasks, *whole):
        result = summary.result
        unlike = [f"not comparable: {words}" for words in scores.not_comparable(result)]
        for facet, parts in {"": {"": summary.overall}, **summary.breakdowns}.items():
            about = ["", ""] if facet else [result.source, result.signature]
            for label, figures in parts.items():
                for name, f in figures.metrics.items():
                    row = [result.name, result.task, facet, label, figures.n, name, f.value, f.low, f.high]
                    mark = "; ".join(filter(None, (result.mark_of(name), *unlike)))
                    lines.append(_csv_line([*row, *about, mark]))
    return "".join(lines)
