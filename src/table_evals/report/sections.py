"""The figures of the report's sections, ready for the template and the charts."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from table_evals.report.browser_data import disagree
from table_evals.report.scores import MARKED, Scores
from table_evals.runs import signature
from table_evals.runs.result import Result
from table_evals.runs.summary import Figures, Summary, natural, paper_table
from table_evals.scoring.rules import RULES, mean
from table_evals.scoring.statistics import Estimate

ASSETS = Path(__file__).with_name("assets")
_RELEASE_SIZE = 6671  # LongTableBench's records in all seven formats

Section = dict[str, Any]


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
        for facet in sorted(facets, key=lambda name: not name.startswith("table prop")):
            parts = [s.breakdowns.get(facet, {}) for s in summaries]
            labels = sorted({label for part in parts for label in part}, key=natural)
            if len(labels) < 2 and facet != "program":
                continue
            grids = {}
            for rules in RULES:
                rows = [
                    {
                        "label": label,
                        "n": max(part[label].n for part in parts if label in part),
                        "cells": [
                            _cell(part[label], _metric(s, rules)) if label in part else None
                            for s, part in zip(summaries, parts, strict=True)
                        ],
                    }
                    for label in labels
                ]
                columns = [_shown_name(s.result) for s in summaries]
                grids[rules] = _shade({"columns": columns, "rows": rows, "ranks": ranks})
            section = {"task": task, "facet": facet.replace("_", " "), "grids": grids, "open": len(labels) <= 25}
            yield section | {"comparable": ranks}


def _heat_map(summary: Summary, metric: str) -> Section:
    cells = defaultdict(list)
    for item in summary.result.items:
        cells[item.facets["format"], item.facets["length"]].append(item.scores[metric])
    formats, lengths = (list(summary.breakdowns[facet]) for facet in ("format", "length"))
    rows = [
        {
            "label": name,
            "cells": [{"value": mean(cells[name, size])} if (name, size) in cells else None for size in lengths],
        }
        for name in formats
    ]
    return _shade({"columns": lengths, "rows": rows})


def _why_not_ranked(summary: Summary, scores: Scores) -> str | None:
    mine = [
        s.result
        for s in scores.tasks
        if s.result.name == summary.result.name and s.result.benchmark == "longtablebench"
    ]
    signed = [signature.read(result.signature) for result in mine]
    if any("unpinned" in fields.get("data", "") for fields in signed):
        return "its data is not the official release"
    if summary.overall.n != _RELEASE_SIZE:
        return f"it has {summary.overall.n:,} of the {_RELEASE_SIZE:,} records of all 21 tasks"
    if any(f.get("rendering", "paper") != "paper" or f.get("history", "own") != "own" for f in signed):
        return "it does not use the paper's rendering and history"
    return None


def longtablebench(scores: Scores) -> Section | None:
    summaries = [s for s in _whole(scores.headlines) if s.result.benchmark == "longtablebench"]
    if not summaries:
        return None
    runs: list[Section] = [
        {
            "name": _shown_name(s.result),
            "mark": s.result.mark,
            "grids": {rules: _heat_map(s, _metric(s, rules)) for rules in RULES},
            "table": paper_table(s),
            "unranked": _why_not_ranked(s, scores),
        }
        for s in summaries
    ]
    ours = [
        {"name": run["name"], "value": 100 * run["table"]["f1"]["avg"], "ours": True}
        for run in runs
        if not run["unranked"]
    ]
    with (ASSETS / "longtablebench_published.csv").open(encoding="utf-8") as file:
        published: list[Section] = [
            {"name": row["model"], "value": float(row["avg"]), "ours": False} for row in csv.DictReader(file)
        ]
    for entry in ours:
        entry["place"] = 1 + sum(other["value"] > entry["value"] for other in published)
    ranking = sorted(published + ours, key=lambda entry: -entry["value"]) if ours else []
    return {"runs": runs, "ranking": ranking, "placed": ours, "published": len(published)}


def accounts(scores: Scores) -> Iterator[Section]:
    """Yield, for each result, what the rule sets dispute, what went unanswered, and what it cost."""
    for number, summary in enumerate(scores.tasks):
        result, figures = summary.result, summary.overall.metrics
        counts = {m.name: figures[m.name].value for m in result.metrics if m.kind != "score"}
        if "answered" in counts:
            counts = {"unanswered": 1 - counts.pop("answered")} | counts
        yield {
            "number": number,
            "result": result,
            "n": summary.overall.n,
            "disputed": sum(disagree(item, result.headline) for item in result.items),
            "shares": {
                name: value
                for name, value in counts.items()
                if value > 1e-12 and name not in ("steps", "tokens", "runtime")
            },
            "costs": {name: counts[name] for name in ("steps", "runtime") if name in counts},
            "unjudged": result.benchmark == "scitarc" and "judge_acc" not in figures,
            "tokens": summary.tokens,
            "scores": {m.name: _point(figures[m.name]) for m in result.metrics if m.kind == "score"},
        }
