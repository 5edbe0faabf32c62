"""LongTableBench's prediction files."""

from table_evals.benchmarks.base import builder
from table_evals.benchmarks.longtablebench import definition as longtablebench
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.report.upstream.shared import Placed, at_hand, new_result, to_text
from table_evals.runs.result import Result


def read(source: str, records: Placed, length: str | None, table_format: str | None) -> Result:
    if not (length and table_format):
        raise InputError(
            f"{source} is a LongTableBench prediction file, which does not name its tier or format. "
            "Pass --tier and --table-format."
        )
    data, items = builder("longtablebench"), []
    for place, record in records:
        doc = longtablebench.to_doc(data.read_record(record, place, length), table_format)
        items.append(
            longtablebench.grade_replies(doc, [to_text(turn.get("output_text")) for turn in record.get("QA", [record])])
        )
    present, kinds = {item.id for item in items}, sorted({str(item.facets["turns"]) for item in items})

    def released() -> list[Row] | None:
        found = data.source()
        if not all((found.root / data.question_file(length, kind)).is_file() for kind in kinds):
            return None
        return [row for kind in kinds for _, row, _ in data.records(found, length, kind)]

    rows = at_hand(released)
    absent = [row for row in rows or [] if row["id"] not in present]
    for row in absent:
        item = longtablebench.grade_replies(longtablebench.to_doc(row, table_format), [None] * len(row["questions"]))
        item.scores["f1"], item.reason = None, "absent from the prediction file"
        items.append(item)
    spec, task = {"length": length, "format": table_format}, f"longtablebench_{table_format}_{length}"
    result = new_result(source, "the authors' files", task, "longtablebench", items, spec, turns="+".join(kinds))
    if absent:
        result.warn(
            f"{len(absent)} records of the question file are absent: `paper` leaves them out, `corrected` counts 0."
        )
    elif rows is None:
        result.notes.append("The question file is not on this machine, so absent records cannot be counted.")
    return result
