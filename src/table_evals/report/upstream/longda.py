"""LongDA's result folders."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from table_evals.benchmarks.base import builder
from table_evals.benchmarks.longda import definition as longda
from table_evals.data.records import read_json
from table_evals.errors import InputError
from table_evals.report.upstream.shared import new_result
from table_evals.runs.result import Result
from table_evals.runtime.episode import LOST
from table_evals.scoring.longda import TOLERANCE
from table_evals.tables.readers import read_tables


def read(source: str, path: Path) -> Result:
    header, *lines = read_tables(path, holds_records=True)[0].rows
    records = [dict(zip((name.strip().lower() for name in header), line, strict=True)) for line in lines]
    if not records or "my_answer" not in records[0]:
        raise InputError(
            f"{path} has no `my_answer` column, or no row. Only LongDA's answers_progress.csv is read as CSV."
        )
    rows = builder("longda").to_rows(records, path)
    beside: dict[str, Any] = {
        name: read_json(file) if (file := path.with_name(f"{name}.json")).is_file() else {}
        for name in ("block_metrics", "run_summary", "evaluation_summary")
    }
    items, clock = [], 0.0
    for block in dict.fromkeys(row["block"] for row in rows):
        mine, cost = [row for row in rows if row["block"] == block], None
        answers = [record["my_answer"] for record in records if f"{record['survey']}_{record['source']}" == block]
        with suppress(KeyError, TypeError):
            kept = beside["block_metrics"][block]
            span = (clock, clock := clock + kept["timing"]["seconds"])  # the authors run one block after another
            cost = {"steps": kept["steps"], "tokens": kept["tokens"]["total_tokens"], "span": kept.get("span", span)}
        items += longda.grade_block(longda.to_doc(mine, TOLERANCE), answers, cost)
    model = beside["run_summary"].get("run_info", {}).get("model") or path.resolve().parent.name
    result = new_result(source, str(model), "longda", "longda", items, {}, tolerance=TOLERANCE)
    _note_gaps(result, beside["evaluation_summary"].get("overall", {}) | beside["run_summary"].get("run_info", {}))
    return result


def _note_gaps(result: Result, summary: Mapping[str, Any]) -> None:
    """Our own runs write these files too, and say in them which blocks have no result."""
    if pending := summary.get("pending_blocks"):
        result.gaps.append(f"{pending} blocks have not run")
        result.warn(f"The run did not finish: {result.gaps[-1]}, and their queries count as unanswered.")
    if lost := summary.get("lost_blocks"):
        for item in result.items:
            item.scores |= {state: float(lost.get(item.cluster) == state) for state in LOST}
