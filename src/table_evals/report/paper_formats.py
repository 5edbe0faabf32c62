"""Writes a table for a paper as Markdown or as LaTeX. Text from users stays text in both."""

import logging
import re
from itertools import groupby

from table_evals.report.paper_cells import NOTHING, PaperCell, PaperLayout, TableRow
from table_evals.tables.lossless import latex_text
from table_evals.tables.spreadsheet import printable

log = logging.getLogger(__name__)

_LATEX_SIGNS = str.maketrans({"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"})
_DAGGER = r"$^\dagger$"
_DOUBLE_DAGGER = r"$^\ddagger$"
_PUBLISHED = "Published by others, with their own prompts"
_PAGE_WIDTH = 70  # characters that fit in `article` at the usual size
_SMALLEST_WIDTH = 140  # beyond which a table would be shrunk until it is hard to read


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _in_markdown(text: str) -> str:
    text = _one_line(text).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _markdown_cell(entry: PaperCell) -> str:
    figure = f"**{entry.text}**" if entry.is_best else entry.text
    figure += "†" if entry.is_behind else "‡" if entry.has_other_scorer else ""
    interval = ["({}-{})".format(*entry.interval)] if entry.interval else []
    return " ".join([figure, *interval, *map(_in_markdown, entry.signs)])


def _names(table: PaperLayout, row: TableRow) -> list[str]:
    return [row.name, row.method] if table.names_methods else [row.name]


def _markdown_headers(table: PaperLayout) -> list[str]:
    """A table has one row of headers. So a task is named in each of its columns, or once if it is the only one."""
    has_one_task = len({heading.task for heading in table.headings if heading.title}) == 1
    headers = _names(table, TableRow("Model", (), "Method"))
    for place, (task, title) in enumerate(table.headings):
        headers.append(task if not title else title if place and has_one_task else f"{task}: {title}")
    return list(map(_in_markdown, headers))


def to_markdown(table: PaperLayout) -> str:
    def written(row: TableRow) -> list[str]:
        return [*map(_in_markdown, _names(table, row)), *map(_markdown_cell, row.cells)]

    rows = [_markdown_headers(table), *map(written, table.rows)]
    if table.published:
        rows += [[f"*{_PUBLISHED}*", *[""] * (len(rows[0]) - 1)], *map(written, table.published)]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---" * (1 + table.names_methods) + "|---:" * len(table.headings) + "|")
    signs = [f"{sign} {words}" for sign, words in (("†", table.behind), ("‡", table.other_scorers)) if words]
    return "\n\n".join(["\n".join(lines), *map(_in_markdown, [*signs, *table.footnotes, *table.remarks])]) + "\n"


def _in_latex(text: str) -> str:
    """After a row's end, LaTeX would take a `*` or a `[` for part of that."""
    escaped = latex_text(_one_line(text)).translate(_LATEX_SIGNS).replace("--", "-{}-")
    return f"{{}}{escaped}" if escaped.startswith("*") and len(escaped) > 1 else escaped


def _latex_cell(entry: PaperCell) -> str:
    """A sign takes no width, so that the figures of a column line up."""
    figure = "--" if entry.text == NOTHING else entry.text.replace("-", "$-$")
    figure = rf"\textbf{{{figure}}}" if entry.is_best else figure
    dagger = _DAGGER if entry.is_behind else _DOUBLE_DAGGER if entry.has_other_scorer else ""
    if entry.interval:
        return " ".join([figure + dagger, "({}--{})".format(*entry.interval), *entry.signs])
    signs = dagger + "".join(entry.signs)
    return rf"{figure}\rlap{{{signs}}}" if signs else figure


def _latex_headers(table: PaperLayout) -> list[str]:
    """A task that has one column leaves its variant, such as `(CSV)`, to the second row, which keeps it narrow."""
    titles = _names(table, TableRow("Model", (), "Method"))
    tasks = [""] * len(titles)
    rules = []
    for task, grouped in groupby(table.headings, lambda heading: heading.task):
        own = [heading.title for heading in grouped]
        name, _, variant = task.removesuffix(")").partition(" (")
        if len(own) == 1 and variant and task.endswith(")"):
            task, own = name, [f"{variant} {own[0]}"]
        elif own == [""]:
            task, own = "", [task]
        tasks.append(rf"\multicolumn{{{len(own)}}}{{c}}{{{_in_latex(task)}}}" if len(own) > 1 else _in_latex(task))
        if len(own) > 1:
            rules.append(rf"\cmidrule(lr){{{len(titles) + 1}-{len(titles) + len(own)}}}")
        titles += own
    return [" & ".join(tasks) + r" \\", *rules, " & ".join(map(_in_latex, titles)) + r" \\"]


def _characters(table: PaperLayout) -> int:
    """Return about how wide it is."""
    rows = [[*_names(table, row), *map(_markdown_cell, row.cells)] for row in (*table.rows, *table.published)]
    rows.append([*_names(table, TableRow("", ())), *(heading.title for heading in table.headings)])
    return sum(max(map(len, cells)) + 2 for cells in zip(*rows, strict=True))


def _tabular(table: PaperLayout) -> list[str]:
    def written(row: TableRow) -> str:
        return " & ".join([*map(_in_latex, _names(table, row)), *map(_latex_cell, row.cells)]) + r" \\"

    columns = "l" * (1 + table.names_methods) + "c" * len(table.headings)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *_latex_headers(table), r"\midrule"]
    lines += map(written, table.rows)
    if table.published:
        lines += [r"\midrule", rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{_PUBLISHED}}}}} \\"]
        lines += map(written, table.published)
    return [*lines, r"\bottomrule", r"\end{tabular}}"]


def to_latex(table: PaperLayout) -> str:
    """A table that is wider than the line is shrunk to it, where the document has graphicx."""
    width = _characters(table)
    if width > _SMALLEST_WIDTH:
        log.warning("The table's type will be very small on a page. Try --no-intervals, or fewer columns.")
    lines = [f"% {latex_text(_one_line(remark))}" for remark in ("Needs booktabs and graphicx.", *table.remarks)]
    lines.append(r"\begin{minipage}{\linewidth}\centering\providecommand{\resizebox}[3]{#3}")
    if width > _PAGE_WIDTH:
        lines.append(r"\footnotesize\setlength{\tabcolsep}{3pt}")
    lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", *_tabular(table)]
    signs = ((_DAGGER, table.behind), (_DOUBLE_DAGGER, table.other_scorers))
    notes = [*(f"{sign}~{_in_latex(words)}" for sign, words in signs if words), *map(_in_latex, table.footnotes)]
    if notes:
        lines += [r"\par\smallskip\raggedright\scriptsize", *notes]
    return "\n".join([*lines, r"\end{minipage}"]) + "\n"
