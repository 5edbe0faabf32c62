"""What `table-evals score --csv` prints."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from table_evals.report.item_causes import share_of
from table_evals.report.scores import Scores
from table_evals.tables.spreadsheet import as_text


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
        causes = scores.causes.get(result, {})
        for cause, count in causes.items():
            row = [result.name, result.task, "cause", cause, count, "share_of_failures", share_of(cause, causes)]
            lines.append(_csv_line([*row, None, None, "", "", result.mark]))
    return "".join(lines)
