"""Writes the report: one HTML file that needs no network. Its figures are written here. The browser filters."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from table_evals import __version__
from table_evals.answers.rule_sets import RULES
from table_evals.api.judging import JUDGE_ACC
from table_evals.files import JsonObject, write_text
from table_evals.report import browser_data, charts, findings, heatmaps, labels, page_comparisons, sections
from table_evals.report.causes import CAUSES
from table_evals.report.columns import TaskColumn, columns_of
from table_evals.report.grid import grid
from table_evals.report.item_causes import UNKNOWN, share_of
from table_evals.report.packing import TableStore, as_json, packed
from table_evals.report.scores import Scores, cell_text
from table_evals.results import verdicts
from table_evals.results.result import Result
from table_evals.tables.table import counted

ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements.js", "state.js", "data.js", "tables.js", "item.js", "list.js", "page.js")


def _parts(scores: Scores, column: TaskColumn) -> JsonObject:
    """Return all that the page shows of one task."""
    return {
        "column": column,
        "definition": column.runs[0].result.definition,
        "notes": sections.notes(scores, column),
        "is_paired": column.is_ranked or scores.differences[column.task].is_only_an_early_stop,
        "comparisons": page_comparisons.comparisons(column),
        "by_step": sections.by_step(column),
        "by_cost": sections.by_cost(column),
        "ways": heatmaps.ways(column),
        "breakdowns": list(heatmaps.breakdowns(column)),
        "paper": sections.paper(column),
        "analyses": sections.analyses(scores, column),
        "published": sections.published(column),
        "accounts": sections.accounts(column),
    }


@cache
def _environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    jinja.globals |= {"labels": labels, "charts": charts, "counted": counted, "cell_text": cell_text}
    jinja.globals |= {"RULES": RULES, "CAUSES": CAUSES, "verdicts": verdicts, "YOURS": findings.YOURS}
    jinja.globals |= {"JUDGE_ACC": JUDGE_ACC, "share_of": share_of, "UNKNOWN": UNKNOWN}
    return jinja


def _asset(name: str) -> Markup:
    return Markup((ASSETS / name).read_text(encoding="utf-8"))


def write_report(results: Sequence[Result], path: Path, *, with_tables: bool = True) -> Scores:
    scores = Scores.of(results)
    columns = columns_of(scores)
    store = TableStore()
    data = browser_data.collect(columns, store, with_tables=with_tables)
    tasks = [_parts(scores, column) for column in columns]
    data["sets"] = {column.task: column.sets for column in columns}
    template = _environment().get_template("report.html.jinja")
    page = template.render(
        version=__version__,
        tasks=tasks,
        grid=grid(scores),
        items=packed(as_json(data)),
        tables=store.chunks(),
        style=_asset("report.css"),
        script=Markup("\n").join(map(_asset, _SCRIPTS)),
    )
    write_text(path, page)
    return scores
