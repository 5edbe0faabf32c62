"""HCT-QA's response files."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from table_evals.benchmarks.base import builder
from table_evals.benchmarks.hctqa import definition as hctqa
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.report.upstream.shared import Placed, at_hand, new_result, to_text
from table_evals.runs.result import Result

IDS, REPLIES = ("id", "qap_id", "qa_id"), ("output", "response")
_REAL_SOURCES = ("arxiv", "census", "pak", "psa")
_NOT_MODEL = {"example_results", "results", "hctqa_real", "hctqa_syn", "hitab", "realhcts", "synthetichcts", "allhcts"}


def _first(record: Row, keys: Sequence[str]) -> Any:
    return next((record[key] for key in keys if key in record), None)


def _row_of(identifier: str) -> Row:
    """Return what an id alone tells. An id of another benchmark, such as HiTab, tells only its table."""
    table, _, last = identifier.rpartition("--")
    row: Row = {"id": identifier, "table_id": table or identifier, "question": ""}
    if last.startswith("template "):
        return row | {"topic": table.rpartition("_set")[0], "template": last.removeprefix("template ")}
    source = identifier.partition("--")[0]
    return row | {"source": source if source in _REAL_SOURCES else "other"}


def read(source: str, name: str, records: Placed, subset: str | None) -> Result:
    data, stem = builder("hctqa"), PurePath(name).name.split(".json")[0]
    rows = [_row_of(to_text(_first(record, IDS)) or f"record {n}") for n, (_, record) in enumerate(records, 1)]
    kinds = {"synthetic" if "topic" in row else "other" if row["source"] == "other" else "real" for row in rows}
    lacking = [
        (place, row) for (place, r), row in zip(records, rows, strict=True) if "gt" not in r and "ground_truth" not in r
    ]
    known: dict[str, Row] = {}
    for kind in kinds - {"other"}:
        needed = [place for place, row in lacking if ("topic" in row) == (kind == "synthetic")]
        if needed and kind == "synthetic" and not subset:
            raise InputError(
                f"{needed[0]} has no gold, and a synthetic id has two. Pass --subset synthetic or --subset obfuscated."
            )

        def questions(kind: str = kind) -> Any:
            return data.questions(data.files.source(), "real" if kind == "real" else subset or "synthetic")

        known |= {row["id"]: row for row in (questions() if needed else at_hand(questions) or [])}
    items, gpt = [], "gpt" in stem.partition("--")[0].lower()
    for (place, record), row in zip(records, rows, strict=True):
        row = known.get(row["id"], row)
        gold = (
            to_text(_first(record, ("gt", "ground_truth")))
            if record.keys() & {"gt", "ground_truth"}
            else row.get("reference")
        )
        if gold is None:
            raise InputError(
                f"{place}: it has no gold (`gt`), and the id {row['id']!r} is not among HCT-QA's questions here."
            )
        reply = to_text(_first(record, REPLIES)) if record.keys() & REPLIES else ""
        items.append(hctqa.grade_reply(hctqa.to_doc(row | {"reference": gold}), reply, split_labels=gpt))
    model = "--".join(part for part in stem.split("--") if part.lower() not in _NOT_MODEL) or stem
    (kind,) = kinds if len(kinds) == 1 else ["all"]
    kind = subset or kind if kind == "synthetic" else kind
    task = "hitab" if kind == "other" and "hitab" in stem.lower() else f"hctqa_{kind}"
    result = new_result(
        source,
        model,
        task,
        "hctqa",
        items,
        {"subset": kind} if kind in data.CONFIGS else {},
        variant="gpt" if gpt else None,
    )
    if "real" in kinds and not known:
        result.notes.append("HCT-QA's question file is not on this machine, so there is no breakdown by property.")
    if silent := sum(not record.keys() & REPLIES for _, record in records):
        result.warn(f"{silent} records have no `output` or `response`, and count as empty replies.")
    return result
