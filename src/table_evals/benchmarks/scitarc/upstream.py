"""SciTaRC's generation and evaluation files: how they are scored, and how they get verdicts."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from table_evals.answers import verdicts
from table_evals.api import (
    Answer,
    Imported,
    InputError,
    Item,
    JudgeCase,
    ResponseFile,
    ScoreAnswers,
    TaskSpec,
    Turn,
    Unjudged,
    Upstream,
    Verdict,
)
from table_evals.benchmarks.scitarc import extract
from table_evals.benchmarks.scitarc.judge import paper_verdict
from table_evals.benchmarks.scitarc.rules import as_text
from table_evals.data.source import at_hand
from table_evals.dataset_builders import scitarc as builder
from table_evals.files import JsonObject, write_json
from table_evals.records import read_json

_MOST_QUESTIONS = 100_000  # a larger `total_questions` is not believed
_PAPER_METRICS = ("exact_match", "judge_acc")


class _GenerationFile(NamedTuple):
    metadata: JsonObject
    records: list[JsonObject]


class _Generation(NamedTuple):
    row_id: object
    case: JudgeCase
    reply: str
    verdict: Verdict


def _document(value: object) -> _GenerationFile | None:
    """Return a generation or evaluation file's parts, or None if it is not one."""
    metadata: JsonObject = {}
    items = value
    if isinstance(value, dict):
        metadata = value.get("metadata") or {}
        items = value.get("individual_results") or value.get("results")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return None
    if any("id" in item and "row_id" not in item for item in items):  # the authors' files number their rows
        return None
    return _GenerationFile(metadata, items) if any("prediction" in item for item in items) else None


def _document_in(file: ResponseFile) -> _GenerationFile | None:
    if file.table:
        return None
    is_wrapped = "results" in file.keys or "individual_results" in file.keys
    return _document(file.records[0][1] if is_wrapped else [record for _, record in file.records])


def _case(record: JsonObject, metadata: JsonObject, place: str) -> JudgeCase:
    if not record.keys() & {"ground_truth", "answer"}:
        raise InputError(f"{place} has neither `ground_truth` nor `answer`.")
    stored = as_text(record.get("prediction"))
    is_spoken = metadata.get("exec_mode") == "language" and "raw_response" in record
    corrected = extract.corrected_answer(as_text(record["raw_response"]) if is_spoken else stored)
    gold = record.get("ground_truth") or record.get("answer", record.get("ground_truth"))
    return JudgeCase(
        as_text(record.get("question")), as_text(gold), stored, record.get("corrected_prediction", corrected)
    )


def _verdict(record: JsonObject, case: JudgeCase) -> Verdict:
    try:
        score = float(record.get("llm_score") or 0)
    except (TypeError, ValueError):
        score = 0.0
    said = [as_text(record.get("evaluation_raw_response"))] if case.paper or case.corrected else []
    return Verdict(replies=tuple(record.get("judge_replies", said)), paper_score=score)


def _lines(document: _GenerationFile, where: object) -> list[_Generation]:
    lines = []
    for number, record in enumerate(document.records):
        case = _case(record, document.metadata, f"{where}, item {number + 1}")
        reply = as_text(record.get("raw_response", case.paper))
        lines.append(_Generation(record.get("row_id", number), case, reply, _verdict(record, case)))
    return lines


class _Known:
    """What the benchmark's files at hand say of each row."""

    def __init__(self) -> None:
        self._measured = {row["row_id"]: row for row in at_hand(builder.published_metrics) or []}
        corpus = at_hand(builder.load)
        self.questions = {question.id: question for question in corpus.questions} if corpus else {}

    def question(self, line: _Generation) -> builder.PaperQuestion:
        """Row numbers are positions, so a row's paper and measures apply only if it has the same gold."""
        identifier = f"q_{line.row_id}"
        gold = line.case.reference
        own = self.questions.get(identifier)
        measured = self._measured.get(str(line.row_id))
        cluster = identifier
        facets = {}
        if own and as_text(own.turns[0].gold) == gold:
            cluster = own.cluster
            facets = dict(own.facets)
        elif measured and as_text(measured.get("answer")) == gold:
            facets = dict(builder.facets(measured["answer_type"], measured))
        turns = (Turn(line.case.question, gold),)
        return builder.PaperQuestion(id=identifier, cluster=cluster, turns=turns, facets=facets, execution="language")


def _absent(items: Sequence[Item], total: object, known: _Known) -> list[Item]:
    """Return an item for each question that the file says it should have, and lacks."""
    if not isinstance(total, int) or not len(items) < total <= _MOST_QUESTIONS:
        return []
    present = {item.id for item in items}
    lacking = [f"q_{number}" for number in range(total) if f"q_{number}" not in present]
    return [
        Item(
            id=identifier,
            cluster=known.questions[identifier].cluster if identifier in known.questions else identifier,
            scores={name: None if name in _PAPER_METRICS else 0.0 for name in items[0].scores},
            turns=[],
            reason="absent from the file",
        )
        for identifier in lacking[: total - len(items)]
    ]


def _task(name: str, metadata: JsonObject) -> str:
    *_, plan, execution = ["", "", *PurePath(name).stem.removesuffix("_eval").split("_")]
    mode = builder.PLANS.get(metadata.get("plan_mode", plan))
    execution = metadata.get("exec_mode", execution)
    return f"scitarc_{mode}_{execution}" if mode and execution in builder.EXECUTIONS else "scitarc"


def _judge_of(metadata: JsonObject) -> dict[str, object]:
    prompt = {"judge_prompt": metadata["judge_prompt"]} if metadata.get("judge_prompt") else {}
    return {"judge": metadata.get("evaluator_model", "unnamed"), **prompt}


def _read(file: ResponseFile, mark: ScoreAnswers) -> Imported:
    document = _document_in(file)
    assert document
    metadata = document.metadata
    is_judged = any("llm_score" in record for record in document.records)
    known = _Known()
    items = []
    for line in _lines(document, file.source):
        answer = Answer(line.reply, {"paper": line.case.paper, "corrected": line.case.corrected})
        items += mark(known.question(line), [answer], [line.verdict] if is_judged else [])
    absent = _absent(items, metadata.get("total_questions"), known)
    task = _task(file.name, metadata)
    imported = Imported(
        model=str(metadata.get("model_name") or PurePath(file.name).stem),
        task=task,
        items=items + absent,
        spec=TaskSpec(task, {"plan": "none", "execution": "language"}),
        signed=_judge_of(metadata) if is_judged else {"judge": "none"},
        unpredicted=len(absent),
    )
    if absent:
        imported.warnings.append(
            f"{len(absent)} of {len(imported.items)} items are missing: `paper` leaves them out, and `corrected` "
            "counts them as 0."
        )
    if any(item.cluster == item.id for item in items):
        imported.notes.append(
            "SciTaRC's dataset is not on this machine, so intervals take the questions as independent."
        )
    return imported


def _save_evaluation(path: Path, metadata: JsonObject, lines: Sequence[_Generation], given: Sequence[Verdict]) -> Path:
    """Write the authors' evaluation format, and two more keys that the corrected rules need."""
    items = []
    for line, verdict in zip(lines, given, strict=True):
        said = verdict.replies[0].partition(verdicts.END)[0].strip() if line.case.paper else ""
        item = {
            "row_id": line.row_id,
            "question": line.case.question,
            "ground_truth": line.case.reference,
            "prediction": line.case.paper,
            "llm_score": paper_verdict(said),
            "reasoning": "",
            "evaluation_raw_response": said,
            "corrected_prediction": line.case.corrected,
            "judge_replies": verdict.replies,
        }
        items.append(item)
    correct = sum(item["llm_score"] == 1 for item in items)
    summary = {"total_questions": len(items), "correct_answers": correct, "accuracy": correct / len(items)}
    judge = {"evaluator_model": given[0].judge, "judge_prompt": given[0].prompt}
    metadata = {"total_questions": len(items), **metadata, **judge}
    write_json(path, {"metadata": metadata, "individual_results": items, "summary": summary})
    return path


def _to_judge(path: Path, out: Path) -> Unjudged | None:
    document = _document(read_json(path))
    if document is None:
        return None
    lines = _lines(document, path)
    save = partial(_save_evaluation, out / f"{path.stem}_eval.json", document.metadata, lines)
    return Unjudged([line.case for line in lines], save)


UPSTREAM = Upstream(
    claims=lambda file: _document_in(file) is not None, read=_read, expects="`prediction`", to_judge=_to_judge
)
