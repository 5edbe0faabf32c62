"""The figures of the report's sections, ready for the template and the charts."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from table_evals.api.analyses import Finding
from table_evals.api.repeats import SPREAD
from table_evals.api.reporting import PaperTable, Ranking
from table_evals.api.scores import aggregate
from table_evals.data.files import JsonObject
from table_evals.report import findings
from table_evals.report.browser_data import disagree
from table_evals.report.scores import MARKED, Scores, cell_text
from table_evals.runs.published import beside
from table_evals.runs.result import Result
from table_evals.runs.summary import Figures, Summary, group_order, natural, paper_table
from table_evals.scoring.rules import RULES
from table_evals.scoring.statistics import Estimate

ASSETS = Path(__file__).with_name("assets")

Section = JsonObject  # on its way out, to the page's template or its charts


def by_task(summaries: Sequence[Summary]) -> dict[str, list[Summary]]:
    tasks = defaultdict(list)
    for summary in summaries:
        tasks[summary.result.task].append(summary)
    return dict(sorted(tasks.items(), key=lambda entry: natural(entry[0])))


def _metric(summary: Summary, rules: str) -> str:
    paper, corrected = summary.result.headline
    return paper or corrected if rules == "paper" else corrected


def _point(figure: Estimate) -> Section:
    return {"value": figure.value, "low": figure.low, "high": figure.high}


def _shown_name(result: Result) -> str:
    return f"{result.name} {MARKED}" if result.mark else result.name


def _notes(scores: Scores, summaries: Sequence[Summary]) -> list[str]:
    """Return the footnotes of one task's card."""
    results = [summary.result for summary in summaries]
    notes = [f"{MARKED} {result.name}: {result.mark}." for result in results if result.mark]
    found = scores.differences.get(results[0].task)
    return [found.note(), *notes] if found and found.note() else notes


def _whole(summaries: Sequence[Summary]) -> list[Summary]:
    return [summary for summary in summaries if not summary.result.gaps]


def headline(scores: Scores) -> Iterator[Section]:
    for task, summaries in by_task(scores.headlines).items():
        whole = _whole(summaries)
        if not scores.not_comparable(summaries[0].result):  # otherwise the order would claim a ranking
            whole.sort(key=lambda s: -s.overall.metrics[s.result.headline[1]].value)
        rows = [
            {"name": _shown_name(s.result), "n": s.overall.n}
            | {
                rules: name and {"metric": name} | _point(s.overall.metrics[name])
                for rules, name in zip(RULES, s.result.headline, strict=True)
            }
            for s in whole
        ]
        yield {"task": task, "rows": rows, "notes": _notes(scores, summaries)}


def steps(scores: Scores) -> Iterator[Section]:
    for task, summaries in by_task([s for s in _whole(scores.headlines) if s.result.step is not None]).items():
        lines = defaultdict(list)
        for s in sorted(summaries, key=lambda s: s.result.step or 0):
            point = {"step": s.result.step, "mark": MARKED if s.result.mark else ""}
            lines[s.result.model].append(point | _point(s.overall.metrics[s.result.headline[1]]))
        if len(summaries) > 1:
            metric = summaries[0].result.headline[1]
            yield {"task": task, "lines": lines, "metric": metric, "notes": _notes(scores, summaries)}


def _shade(grid: Section) -> Section:
    """Colour each cell by its place between the grid's lowest and highest, and mark the best run of a row."""
    values = [cell["value"] for row in grid["rows"] for cell in row["cells"] if cell]
    low, spread = min(values), max(values) - min(values)
    for row in grid["rows"]:
        cells = [cell for cell in row["cells"] if cell]
        best = max((cell["value"] for cell in cells), default=0)
        for cell in cells:
            cell["shade"] = round(4 + 56 * ((cell["value"] - low) / spread if spread else cell["value"]))
            cell["best"] = grid.get("ranks", False) and cell["value"] == best > min(c["value"] for c in cells)
    return grid


def _cell(figures: Figures, metric: str) -> Section:
    return _point(figures.metrics[metric]) | {"marked": figures.lost_items}


def breakdowns(scores: Scores) -> Iterator[Section]:
    for task, summaries in by_task(_whole(scores.headlines)).items():
        ranks = not scores.not_comparable(summaries[0].result)
        facets = dict.fromkeys(facet for s in summaries for facet in s.breakdowns)
        shown = summaries[0].result.definition.breakdowns
        for facet in sorted(facets, key=lambda name: name not in shown.long[:1]):  # a tall card packs best first
            having = [s for s in summaries if facet in s.breakdowns]
            parts = [s.breakdowns[facet] for s in having]
            labels = sorted({label for part in parts for label in part}, key=group_order(summaries[0].result))
            if len(labels) < 2 and facet not in shown.always:
                continue
            grids = {}
            for rules in RULES:
                rows = [
                    {
                        "label": label,
                        "n": max(part[label].n for part in parts if label in part),
                        "cells": [
                            _cell(part[label], _metric(s, rules)) if label in part else None
                            for s, part in zip(having, parts, strict=True)
                        ],
                    }
                    for label in labels
                ]
                columns = [_shown_name(s.result) for s in having]
                grids[rules] = _shade({"columns": columns, "rows": rows, "ranks": ranks})
            section = {"task": task, "facet": facet.replace("_", " "), "grids": grids, "open": len(labels) <= 25}
            yield section | {"comparable": ranks}


def _heat_map(summary: Summary, metric: str, grid: tuple[str, str]) -> Section:
    down, across = grid
    (measure,) = (one for one in summary.result.metrics if one.name == metric)
    cells = defaultdict(list)
    for item in summary.result.items:
        cells[item.facets[down], item.facets[across]].append(item)
    columns = list(summary.breakdowns[across])
    rows = []
    for label in summary.breakdowns[down]:
        parts = [cells.get((label, column)) for column in columns]
        rows.append(
            {"label": label, "cells": [{"value": aggregate(part, measure)} if part else None for part in parts]}
        )
    return _shade({"columns": columns, "rows": rows})


def _why_not_ranked(summary: Summary, scores: Scores, ranking: Ranking) -> str | None:
    parts = [one.result for one in scores.tasks if scores.headline_of(one) is summary]
    own = ranking.obstacle(summary.overall.n, [part.signed for part in parts])
    shown = beside(summary.result)
    return own or (shown and shown.obstacle) or None


def _paper_run(summary: Summary, scores: Scores, layout: PaperTable) -> Section:
    table = paper_table(summary)
    by_rules = {rules: table[_metric(summary, rules)] for rules in RULES}
    return {
        "name": _shown_name(summary.result),
        "mark": summary.result.mark,
        "grids": {rules: _heat_map(summary, _metric(summary, rules), layout.grid) for rules in RULES},
        "figures": by_rules,
        "unranked": layout.ranking and _why_not_ranked(summary, scores, layout.ranking),
    }


def _ranked(runs: Sequence[Section], ranking: Ranking) -> Section:
    with ranking.file.open(encoding="utf-8") as file:
        published = {row["model"]: float(row[ranking.column]) for row in csv.DictReader(file)}
    ours = []
    for run in (run for run in runs if not run["unranked"]):
        value = 100 * run["figures"]["paper"][ranking.column]
        place = 1 + sum(other > value for other in published.values())
        ours.append({"name": run["name"], "value": value, "ours": True, "place": place})
    theirs = [{"name": name, "value": value, "ours": False} for name, value in published.items()]
    ranked = sorted(theirs + ours, key=itemgetter("value"), reverse=True) if ours else []
    return {"ranking": ranked, "placed": ours, "published": len(published)}


def papers(scores: Scores) -> Iterator[Section]:
    """Yield a section for each benchmark that has the table of its paper."""
    by_benchmark = defaultdict(list)
    for summary in _whole(scores.headlines):
        by_benchmark[summary.result.benchmark].append(summary)
    for name, summaries in by_benchmark.items():
        definition = summaries[0].result.definition
        layout = definition.paper_table
        if layout:
            runs = [_paper_run(summary, scores, layout) for summary in summaries]
            ranked = _ranked(runs, layout.ranking) if layout.ranking else {"ranking": []}
            yield {"name": name, "title": definition.title or name, "layout": layout, "runs": runs, **ranked}


def tables(found: Iterable[Finding]) -> list[Section]:
    """Return findings as the page shows them. A row of the user's own stands out."""
    return [
        {
            "title": finding.title,
            "headers": finding.headers,
            "rows": [{"cells": list(map(cell_text, row)), "own": row[-1] == findings.YOURS} for row in finding.rows],
            "notes": finding.notes,
        }
        for finding in found
    ]


def published(scores: Scores) -> list[Section]:
    """A benchmark that ranks its runs in a chart needs no table of the same scores."""
    layouts = ((summary, summary.result.definition.paper_table) for summary in scores.headlines)
    uncharted = [summary for summary, layout in layouts if not (layout and layout.ranking)]
    return tables(findings.published(uncharted, with_groups=True))


def accounts(scores: Scores) -> Iterator[Section]:
    """Yield, for each result, what the rule sets dispute, what went unanswered, and what it cost."""
    for number, summary in enumerate(scores.tasks):
        result, figures = summary.result, summary.overall.metrics
        counts = {m.name: figures[m.name].value for m in result.metrics if m.kind == "share" and m != SPREAD}
        if "answered" in counts:
            counts = {"unanswered": 1 - counts.pop("answered")} | counts
        yield {
            "number": number,
            "result": result,
            "n": summary.overall.n,
            "disputed": sum(disagree(item, result.headline) for item in result.items),
            "shares": {name: value for name, value in counts.items() if value > 1e-12},
            "costs": [(figures[m.name].value, m) for m in result.metrics if m.unit],
            "unjudged": result.definition.judge and not result.is_judged,
            "tokens": summary.tokens,
            "scores": {m.name: _point(figures[m.name]) for m in result.metrics if m.kind == "score"},
        }
