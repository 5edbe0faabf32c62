"""Writes a table for a paper as Markdown or as LaTeX. Text from users stays text in both."""

import logging
import re
from itertools import groupby

from table_evals.report.paper_tables import Laid, PaperCell
from table_evals.tables.lossless import latex_text
from table_evals.tables.spreadsheet import printable

log = logging.getLogger(__name__)

_LATEX_SIGNS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"})
_DAGGER = r"$^\dagger$"
_PAGE_WIDTH = 75  # characters


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _in_markdown(text: str) -> str:
    text = _one_line(text).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _markdown_cell(entry: PaperCell) -> str:
    figure = (f"**{entry.text}**" if entry.is_best else entry.text) + ("†" if entry.is_behind else "")
    interval = ["({}-{})".format(*entry.interval)] if entry.interval else []
    return " ".join([figure, *interval, *map(_in_markdown, entry.signs)])


def to_markdown(table: Laid) -> str:
    """A table has one row of headers. So a task is named in each of its columns, or once if it is the only one."""
    has_one_task = len({heading.task for heading in table.headings}) == 1
    headers = ["Model"]
    for place, heading in enumerate(table.headings):
        headers.append(heading.title if place and has_one_task else f"{heading.task}: {heading.title}")
    rows = [list(map(_in_markdown, headers))]
    rows += ([_in_markdown(name), *map(_markdown_cell, row)] for name, row in table.rows.items())
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---" + "|---:" * len(table.headings) + "|")
    notes = [*([f"† {table.behind}"] if table.behind else []), *table.footnotes, *table.remarks]
    return "\n\n".join(["\n".join(lines), *map(_in_markdown, notes)]) + "\n"


def _in_latex(text: str) -> str:
    """After a row's end, LaTeX would take a `*` or a `[` for part of that."""
    escaped = latex_text(_one_line(text)).translate(_LATEX_SIGNS).replace("--", "-{}-")
    return f"{{}}{escaped}" if escaped.startswith("*") and len(escaped) > 1 else escaped


def _latex_cell(entry: PaperCell) -> str:
    figure = (rf"\textbf{{{entry.text}}}" if entry.is_best else entry.text) + (_DAGGER if entry.is_behind else "")
    interval = ["({}--{})".format(*entry.interval)] if entry.interval else []
    return " ".join([figure, *interval, *entry.signs])


def _latex_headers(table: Laid) -> list[str]:
    tasks = [""]
    rules = []
    start = 2
    for task, own in groupby(table.headings, lambda heading: heading.task):
        width = len(list(own))
        tasks.append(rf"\multicolumn{{{width}}}{{c}}{{{_in_latex(task)}}}")
        rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    titles = ["Model", *(_in_latex(heading.title) for heading in table.headings)]
    return [" & ".join(tasks) + r" \\", " ".join(rules), " & ".join(titles) + r" \\"]


def _characters(table: Laid) -> int:
    """Return about how wide it is."""
    columns = zip(*([_markdown_cell(entry) for entry in row] for row in table.rows.values()), strict=True)
    widths = (max(len(heading.title), *map(len, cells)) for heading, cells in zip(table.headings, columns, strict=True))
    return max(map(len, table.rows)) + sum(width + 2 for width in widths)


def to_latex(table: Laid) -> str:
    width = len(table.headings) + 1
    if _characters(table) > _PAGE_WIDTH:
        log.warning("The table may be wider than a page. Try --no-intervals, fewer columns, or graphicx's resizebox.")
    remarks = ["Needs the booktabs package.", *table.remarks]
    lines = [f"% {latex_text(_one_line(remark))}" for remark in remarks]
    lines += [r"\begin{tabular}{l" + "r" * (width - 1) + "}", r"\toprule", *_latex_headers(table), r"\midrule"]
    lines += (" & ".join([_in_latex(name), *map(_latex_cell, row)]) + r" \\" for name, row in table.rows.items())
    lines.append(r"\bottomrule")
    notes = [*([f"{_DAGGER} {_in_latex(table.behind)}"] if table.behind else []), *map(_in_latex, table.footnotes)]
    lines += (rf"\multicolumn{{{width}}}{{p{{0.9\linewidth}}}}{{\footnotesize {note}}} \\" for note in notes)
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"
