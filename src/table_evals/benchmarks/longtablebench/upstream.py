"""LongTableBench's prediction files."""

from collections.abc import Sequence
from functools import partial

from table_evals.answers.writing import to_text
from table_evals.api import TABLE_FORMATS, Answer, Imported, InputError, ResponseFile, ScoreAnswers, TaskSpec, Upstream
from table_evals.data.source import at_hand
from table_evals.dataset_builders import longtablebench as builder


def _claims(file: ResponseFile) -> bool:
    keys = set(file.keys)
    return not file.table and {"question_id", "question_type"} <= keys and bool(keys & {"output_text", "qa"})


def _answer(reply: str | None) -> Answer:
    return Answer(reply or "", {"paper": reply})  # that rule tells a missing reply from an empty one


def _released(length: str, kinds: Sequence[str]) -> list[builder.LongRecord] | None:
    source = builder.source()
    if not all((source.root / builder.question_file(length, kind)).is_file() for kind in kinds):
        return None
    return [placed.record for kind in kinds for placed in builder.records(source, length, kind)]


def _read(file: ResponseFile, mark: ScoreAnswers) -> Imported:
    length = file.hints.tier
    table_format = file.hints.table_format
    if not (length and table_format):
        raise InputError(
            f"{file.source} is a LongTableBench prediction file, which does not name its tier or format. "
            "Pass --tier and --table-format."
        )
    items = []
    for place, lowered in file.records:
        given = {"QA" if key == "qa" else key: value for key, value in lowered.items()}
        question = builder.to_question(builder.read_record(given, place, length), table_format)
        items += mark(question, [_answer(to_text(turn.get("output_text"))) for turn in given.get("QA", [given])], ())
    present = {item.id for item in items}
    kinds = sorted({str(item.facets["turns"]) for item in items})
    released = at_hand(partial(_released, length, kinds))
    absent = [record for record in released or [] if record.id not in present]
    for record in absent:
        (item,) = mark(builder.to_question(record, table_format), [_answer(None)] * len(record.questions), ())
        item.scores["f1"] = None
        item.reason = "absent from the prediction file"
        items.append(item)
    task = f"longtablebench_{table_format}_{length}"
    imported = Imported(
        model="the authors' files",
        task=task,
        items=items,
        spec=TaskSpec(task, {"length": length, "format": table_format}),
        signed={"turns": "+".join(kinds)},
    )
    if absent:
        imported.warnings.append(
            f"{len(absent)} records of the question file are absent: `paper` leaves them out, `corrected` counts 0."
        )
    elif released is None:
        imported.notes.append("The question file is not on this machine, so absent records cannot be counted.")
    return imported


UPSTREAM = Upstream(
    claims=_claims,
    read=_read,
    expects="`output_text`",
    hints={
        "tier": {name: name for name in builder.CONFIGS} | {"inf": "128k"},
        "table_format": {name: name for name in TABLE_FORMATS} | {"markdown": "md"},
    },
)
