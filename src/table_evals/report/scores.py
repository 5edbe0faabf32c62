"""What `table-evals score` prints: JSON, a terminal table, CSV, Markdown or LaTeX."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate

from table_evals.benchmarks import signature
from table_evals.report.result import Result, by_run, pool_longtablebench
from table_evals.report.spreadsheet import as_text
from table_evals.report.summary import Summary, paper_table, summarise
from table_evals.scoring.statistics import Estimate
from table_evals.tables.lossless import latex_text

_LATEX_SIGNS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"})
_DETAILED = 3  # with more results than this, breakdowns are shown only when asked for


@dataclass(frozen=True, slots=True)
class Scores:
    tasks: list[Summary]
    pooled: dict[str, Summary]  # each run's LongTableBench tasks together, by the run's name

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Scores":
        pools = {name: pool_longtablebench(mine) for name, mine in by_run(results).items()}
        return cls(list(map(summarise, results)), {name: summarise(pool) for name, pool in pools.items() if pool})

    @property
    def headlines(self) -> list[Summary]:
        """One summary per run and task, with LongTableBench's tasks as one."""
        whole = (self.pooled.get(s.result.name, s) if s.result.benchmark == "longtablebench" else s for s in self.tasks)
        return list({id(summary): summary for summary in whole}.values())


def printable(text: str) -> str:
    """Keep text from steering the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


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
    return str(tabulate([[printable(str(cell)) for cell in row] for row in rows], headers, disable_numparse=True))


def to_json(scores: Scores) -> str:
    lines = []
    for summary in scores.tasks:
        result = summary.result
        line: dict[str, Any] = {
            "source": result.source,
            "benchmark": result.benchmark,
            "task": result.task,
            "model": result.model,
        }
        line |= summary.overall.to_json() | {"clusters": summary.clusters, "step": result.step}
        line |= {
            "signature": result.signature,
            "judge": signature.read(result.signature).get("judge"),
            "notes": result.notes,
        }
        line |= {
            "breakdowns": {
                facet: {k: f.to_json() for k, f in parts.items()} for facet, parts in summary.breakdowns.items()
            }
        }
        if result.benchmark == "longtablebench":
            line |= {"paper_table": paper_table(scores.pooled.get(result.name, summary))}
        if any(summary.tokens):
            line |= {
                "tokens": dict(
                    zip(("prompt", "reply", "estimated"), (*summary.tokens, result.estimated_tokens), strict=True)
                )
            }
        lines.append(json.dumps(line) + "\n")
    return "".join(lines)


def _models_by_benchmarks(scores: Scores, cell: Callable[[Estimate], str]) -> tuple[list[str], list[list[str]]]:
    """Return a table of models by benchmarks, with both rule sets."""
    cells = {
        (summary.result.name, f"{summary.result.task} {metric}"): cell(summary.overall.metrics[metric])
        for summary in scores.headlines
        for metric in filter(None, summary.result.headline)
    }
    models, columns = (list(dict.fromkeys(key[axis] for key in cells)) for axis in (0, 1))
    return ["model", *columns], [[model, *(cells.get((model, column), "-") for column in columns)] for model in models]


def _details(summary: Summary, everything: bool) -> Iterator[str]:
    result = summary.result
    names = [
        *filter(None, result.headline),
        *(["coverage", "steps", "tokens", "runtime"] if result.benchmark == "longda" else []),
    ]
    names = [name for name in names if name in summary.overall.metrics]
    rows = [
        [facet, label, figures.n, *(show(figures.metrics[name]) for name in names)]
        for facet, parts in summary.breakdowns.items()
        if everything or (len(parts) > 1 and "propert" not in facet) or facet == "program"
        for label, figures in parts.items()
    ]
    if rows:
        yield plain_table(rows, ["breakdown", "group", "n", *names])


def overview(scores: Scores) -> str:
    rows = [
        [
            s.result.name,
            s.result.task,
            s.overall.n,
            *(f"{m} {show(s.overall.metrics[m])}" if m else "-" for m in s.result.headline),
        ]
        for s in scores.headlines
    ]
    return plain_table(rows, ["model", "task", "n", "paper", "corrected"])


def to_text(scores: Scores, breakdowns: bool = False) -> str:
    blocks = []
    for summary in scores.tasks:
        result, (read, written) = summary.result, summary.tokens
        lines = [
            f"{result.name}: {result.task} ({summary.overall.n:,} items, {summary.clusters:,} clusters)",
            f"source: {result.source}",
        ]
        lines += [f"signature: {result.signature}"] * bool(result.signature) + [
            f"note: {note}" for note in result.notes
        ]
        lines += [f"tokens: {read:,} read, {written:,} written{' (estimated)' * result.estimated_tokens}"] * bool(read)
        rows = [[name, show(figure)] for name, figure in summary.overall.metrics.items()]
        blocks += [printable("\n".join(lines)), plain_table(rows, ["metric", "value [95% interval]"])]
        blocks += _details(summary, breakdowns) if breakdowns or len(scores.tasks) <= _DETAILED else ()
    for summary in (s for s in scores.headlines if s.result.benchmark == "longtablebench"):
        table = paper_table(summary)
        rows = [
            [column, *(f"{t[column] * (1 if column == 'format_range' else 100):.2f}" for t in table.values())]
            for column in table["f1"]
        ]
        blocks += [
            printable(f"{summary.result.name}: the columns of LongTableBench's table, as F1 x 100"),
            plain_table(rows, ["column", *table]),
        ]
    blocks += [overview(scores)] * (len(scores.tasks) > 1)
    return "\n\n".join(blocks) + "\n"


def to_csv(scores: Scores) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["model", "task", "breakdown", "group", "n", "metric", "value", "ci_low", "ci_high", "source", "signature"]
    )
    for summary in (*scores.tasks, *scores.pooled.values()):
        result = summary.result
        for facet, parts in {"": {"": summary.overall}, **summary.breakdowns}.items():
            for label, figures in parts.items():
                for name, f in figures.metrics.items():
                    row = [result.name, result.task, facet, label, figures.n, name, f.value, f.low, f.high]
                    writer.writerow(map(as_text, row + ([result.source, result.signature] if not facet else ["", ""])))
    return text.getvalue()


def _percent(figure: Estimate) -> str:
    return f"{100 * figure.value:.1f}" + (
        "" if figure.low is None else f" ({100 * figure.low:.1f}-{100 * (figure.high or 0):.1f})"
    )


def _footnotes(scores: Scores) -> list[str]:
    notes = (f"{s.result.name}, {s.result.task}: {note}" for s in scores.tasks for note in s.result.notes)
    return ["Scores x 100, with 95% intervals.", *notes]


def to_markdown(scores: Scores) -> str:
    def escaped(text: str) -> str:
        text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;")
        return re.sub(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    header, rows = _models_by_benchmarks(scores, _percent)
    lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" + "|---:" * (len(header) - 1) + "|")
    return "\n\n".join(["\n".join(lines), *map(escaped, _footnotes(scores))]) + "\n"


def to_latex(scores: Scores) -> str:
    def line(row: Sequence[str]) -> str:
        return " & ".join(latex_text(" ".join(cell.split())).translate(_LATEX_SIGNS) for cell in row) + r" \\"

    header, rows = _models_by_benchmarks(scores, lambda figure: _percent(figure).replace("-", "--"))
    lines = [f"% {latex_text(' '.join(note.split()))}" for note in ["Needs the booktabs package.", *_footnotes(scores)]]
    lines += [r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}", r"\toprule", line(header), r"\midrule"]
    return "\n".join([*lines, *map(line, rows), r"\bottomrule", r"\end{tabular}"]) + "\n"
