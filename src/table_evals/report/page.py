"""Writes the report: one HTML file that needs no network."""

import base64
import gzip
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from table_evals import __version__
from table_evals.data.files import write_text
from table_evals.report import browser_data, sections
from table_evals.report.grid import grid
from table_evals.report.scores import Scores
from table_evals.report.sections import ASSETS
from table_evals.runs.result import Result


def _packed(data: bytes) -> str:
    """Compress for the page. Base 64 also leaves no way for a reply to close the element that holds it."""
    return base64.b64encode(gzip.compress(data, 4, mtime=0)).decode()


def write_report(results: Sequence[Result], path: Path) -> Scores:
    scores = Scores.of(results)
    charts = {"headline": list(sections.headline(scores)), "steps": list(sections.steps(scores))}
    papers = list(sections.papers(scores))
    charts["rankings"] = [{"ranking": paper["ranking"], "measure": paper["layout"].measure} for paper in papers]
    jinja = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    page = jinja.get_template("report.html.jinja").render(
        version=__version__,
        charts=charts,
        grid=grid(scores),
        papers=papers,
        published=sections.published(scores),
        analyses=sections.tables(scores.findings),
        breakdowns=list(sections.breakdowns(scores)),
        accounts=list(sections.accounts(scores)),
        items=_packed(json.dumps(browser_data.collect(results), separators=(",", ":")).encode()),
        plotly=_packed(files("plotly").joinpath("package_data/plotly.min.js").read_bytes()),
        assets={
            name: Markup((ASSETS / name).read_text(encoding="utf-8"))
            for name in ("report.css", "items.js", "charts.js")
        },
    )
    write_text(path, page)
    return scores
