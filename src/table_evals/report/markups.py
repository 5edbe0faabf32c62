"""Writes a table for a paper as Markdown or as LaTeX. Text from users stays text in both."""

import re
from itertools import groupby

from table_evals.report.paper_tables import Entry, Laid
from table_evals.tables.lossless import latex_text

_LATEX_SIGNS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"})
_DAGGER = r"$^\dagger$"
_MOST_UPRIGHT = 7  # columns. More seldom fit a page


def _in_markdown(text: str) -> str:
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _markdown_cell(entry: Entry) -> str:
    figure = (f"**{entry.text}**" if entry.is_best else entry.text) + ("†" if entry.is_behind else "")
    interval = ["({}-{})".format(*entry.interval)] if entry.interval else []
    return " ".join([figure, *interval, *map(_in_markdown, entry.signs)])


def to_markdown(table: Laid) -> str:
    """A table has one row of headers, so a task is named once, over its first column."""
    headers = ["Model"]
    for task, own in groupby(table.headings, lambda heading: heading.task):
        first, *others = (heading.title for heading in own)
        headers += [f"{task}: {first}", *others]
    rows = [list(map(_in_markdown, headers))]
    rows += ([_in_markdown(name), *map(_markdown_cell, row)] for name, row in table.rows.items())
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---" + "|---:" * len(table.headings) + "|")
    notes = [*([f"† {table.behind}"] if table.behind else []), *table.footnotes, *table.remarks]
    return "\n\n".join(["\n".join(lines), *map(_in_markdown, notes)]) + "\n"


def _in_latex(text: str) -> str:
    """After a row's end, LaTeX would take a `*` or a `[` for part of that."""
    escaped = latex_text(" ".join(text.split())).translate(_LATEX_SIGNS).replace("--", "-{}-")
    return f"{{}}{escaped}" if escaped.startswith("*") and len(escaped) > 1 else escaped


def _latex_cell(entry: Entry) -> str:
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


def to_latex(table: Laid) -> str:
    width = len(table.headings) + 1
    advice = [r"To fit a page, put it in resizebox, of the graphicx package."] if width > _MOST_UPRIGHT else []
    remarks = ["Needs the booktabs package.", *advice, *table.remarks]
    lines = [f"% {latex_text(' '.join(remark.split()))}" for remark in remarks]
    lines += [r"\begin{tabular}{l" + "r" * (width - 1) + "}", r"\toprule", *_latex_headers(table), r"\midrule"]
    lines += (" & ".join([_in_latex(name), *map(_latex_cell, row)]) + r" \\" for name, row in table.rows.items())
    lines.append(r"\bottomrule")
    notes = [*([f"{_DAGGER} {_in_latex(table.behind)}"] if table.behind else []), *map(_in_latex, table.footnotes)]
    lines += (rf"\multicolumn{{{width}}}{{p{{0.9\linewidth}}}}{{\footnotesize {note}}} \\" for note in notes)
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"
