"""SciTaRC's generation and evaluation files."""

from pathlib import PurePath
from typing import Any

from table_evals.benchmarks import judge
from table_evals.benchmarks.base import builder
from table_evals.benchmarks.items import Item
from table_evals.benchmarks.scitarc import definition as scitarc
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.report.upstream.shared import at_hand, new_result
from table_evals.runs.result import Result
from table_evals.scoring import scitarc_extract
from table_evals.scoring.scitarc import as_text


def records_of(document: Any) -> list[Row] | None:
    """Return the items of a SciTaRC generation or evaluation file, or None if it is not one."""
    items = (document.get("individual_results") or document.get("results")) if isinstance(document, dict) else document
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    if any("id" in item and "row_id" not in item for item in items):  # the authors' files number their rows
        return None
    return items if any("prediction" in item for item in items) else None


def to_case(record: Row, metadata: Row, place: str) -> judge.Case:
    if not record.keys() & {"ground_truth", "answer"}:
        raise InputError(f"{place} has neither `ground_truth` nor `answer`.")
    stored = as_text(record.get("prediction"))
    spoken = metadata.get("exec_mode") == "language" and "raw_response" in record
    corrected = scitarc_extract.corrected_answer(as_text(record["raw_response"]) if spoken else stored)
    gold = record.get("ground_truth") or record.get("answer", record.get("ground_truth"))
    return judge.Case(
        as_text(record.get("question")), as_text(gold), stored, record.get("corrected_prediction", corrected)
    )


def _verdict(record: Row, case: judge.Case) -> Row:
    try:
        score = float(record.get("llm_score") or 0)
    except (TypeError, ValueError):
        score = 0.0
    said = [as_text(record.get("evaluation_raw_response"))] if case.paper or case.corrected else []
    return {"replies": record.get("judge_replies", said), "paper_score": score}


def read(source: str, name: str, document: Any, records: list[Row]) -> Result:
    metadata = document.get("metadata") or {} if isinstance(document, dict) else {}
    judged, data = any("llm_score" in record for record in records), builder("scitarc")
    golds = {row["row_id"]: row for row in at_hand(data.published_metrics) or []}
    corpus = at_hand(data.load)
    rows = {str(row["row_id"]): row for row in (corpus.rows if corpus else [])}
    items = []
    for number, record in enumerate(records):
        case, key = (to_case(record, metadata, f"{source}, item {number + 1}"), str(record.get("row_id", number)))
        # Row numbers are positions, so a row's measures apply only if it has the same gold.
        row: Row = next(
            (
                r
                for r in (rows.get(key), golds.get(key))
                if r and as_text(r.get("reference", r.get("answer"))) == case.reference
            ),
            {},
        )
        doc = {
            "id": f"q_{key}",
            "cluster": row.get("paper", f"q_{key}"),
            "facets": scitarc.complexity_facets(row) if row else {},
        }
        verdict = _verdict(record, case) if judged else None
        items.append(scitarc.grade_case(doc, case, as_text(record.get("raw_response", case.paper)), verdict))
    total = metadata.get("total_questions")
    absent = max(total - len(items), 0) if isinstance(total, int) and total <= 100_000 else 0
    present = {item.id for item in items}
    for key in [key for n in range(absent + len(items)) if (key := f"q_{n}") not in present][:absent]:
        scores = {metric: None if metric in ("exact_match", "judge_acc") else 0.0 for metric in items[0].scores}
        items.append(
            Item(
                id=key,
                cluster=rows.get(key[2:], {}).get("paper", key),
                scores=scores,
                turns=[],
                reason="absent from the file",
            )
        )
    *_, plan, execution = ["", "", *PurePath(name).stem.removesuffix("_eval").split("_")]
    plan, execution = data.PLANS.get(metadata.get("plan_mode", plan)), metadata.get("exec_mode", execution)
    task = f"scitarc_{plan}_{execution}" if plan and execution in ("language", "code") else "scitarc"
    spec, model = ({"plan": "none", "execution": "language"}, str(metadata.get("model_name") or PurePath(name).stem))
    result = new_result(
        source,
        model,
        task,
        "scitarc",
        items,
        spec,
        judge=metadata.get("evaluator_model", "unnamed") if judged else "none",
    )
    if absent:
        result.warn(
            f"{absent} of {total} items are missing: `paper` leaves them out, and `corrected` counts them as 0."
        )
    if any(item.cluster == item.id for item in items[: len(records)]):
        result.notes.append("SciTaRC's dataset is not on this machine, so intervals take the questions as independent.")
    return result
