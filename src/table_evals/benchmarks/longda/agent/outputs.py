"""The files that LongDA's authors write, in their shapes, brought up to date after each block."""

import csv
import io
import logging
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from table_evals.answers.averages import covered_time
from table_evals.api import LOST, Options, Recording, Transcript, read_transcript
from table_evals.benchmarks.longda import rules
from table_evals.benchmarks.longda.outcome import AgentOutcome
from table_evals.dataset_builders.longda import Block
from table_evals.files import cache_folder, write_json, write_text
from table_evals.tables.spreadsheet import as_text

log = logging.getLogger(__name__)

ANSWERS = "answers_progress.csv"


class _EvaluatedAnswer(NamedTuple):
    """A line of evaluated_answers.csv."""

    survey: str
    source: str
    internal_id: str
    query: str
    answer_structure: str
    additional_info: str
    answer: str
    my_answer: str
    q_id: str
    coverage: int
    match: float
    abs_error: float | None
    pct_error: float | None
    match_corrected: float


# Of the file of answers, which has no scores.
COLUMNS = _EvaluatedAnswer._fields[: _EvaluatedAnswer._fields.index("coverage")]


def _csv(columns: Sequence[str], rows: Iterable[_EvaluatedAnswer]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([as_text(getattr(row, column)) for column in columns] for row in rows)
    return text.getvalue()


def _rates(rows: Sequence[_EvaluatedAnswer]) -> dict[str, object]:
    def mean(name: str, scale: int = 1) -> float | None:
        values = [getattr(row, name) for row in rows if getattr(row, name) is not None]
        return scale * sum(values) / len(values) if values else None

    return {
        "coverage": mean("coverage", 100),
        "match_rate": mean("match", 100),
        "match_rate_corrected": mean("match_corrected", 100),
        "mean_absolute_error": mean("abs_error"),
        "mean_percentage_error": mean("pct_error"),
    }


def _tokens(transcripts: Iterable[Transcript[AgentOutcome]]) -> dict[str, int]:
    counts = [transcript.tokens for transcript in transcripts]
    read = sum(count[0] for count in counts)
    written = sum(count[1] for count in counts)
    return {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}


def _seconds(outcome: AgentOutcome) -> float:
    return outcome.span[1] - outcome.span[0]


class RunFiles:
    def __init__(self, options: Options, model: str, rank: int, ranks: int) -> None:
        self._timestamp, self._model = time.strftime("%Y%m%d_%H%M%S"), model
        name = f"{self._timestamp}_{self._safe(model.rpartition('/')[2])}_{os.urandom(2).hex()}"
        part = ([f"shard-{options.shard[0]}"] if options.shard else []) + ([f"rank-{rank}"] if ranks > 1 else [])
        self.folder = (options.output or cache_folder() / "runs" / name).joinpath(*part)
        self._blocks: dict[str, Block] = {}
        self._done: dict[str, Transcript[AgentOutcome]] = {}
        log.info("LongDA's files go to %s", self.folder)

    @staticmethod
    def _safe(name: str) -> str:
        return re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)

    def expect(self, blocks: Sequence[Block]) -> None:
        self._blocks |= {block.id: block for block in blocks}
        if not (self.folder / ANSWERS).exists():  # a resumed run keeps what it had, until it has more
            self._write_answers()

    def add(self, block: Block, recording: Recording) -> None:
        self._done[block.id] = read_transcript(AgentOutcome, recording)
        outcome = self._done[block.id].outcome
        steps = [{"task": outcome.task}, *({"step_number": n, **step} for n, step in enumerate(outcome.trace, 1))]
        write_json(
            self.folder / "messages" / f"{self._safe(block.id)}.json",
            {"block_id": block.id, **block.facets, "messages": list(map(str, steps)), "steps": steps},
        )
        self._write_answers()
        self._write_metrics()

    def _rows(self) -> Iterator[_EvaluatedAnswer]:
        for name, block in self._blocks.items():
            for query, turn in zip(block.queries, block.turns, strict=True):
                answer = self._done[name].outcome.answer(query.id) if name in self._done else ""
                paper = rules.paper(answer, turn.gold, block.tolerance)
                yield _EvaluatedAnswer(
                    survey=block.survey,
                    source=str(block.facets["source"]),
                    internal_id=query.internal_id,
                    query=turn.text,
                    answer_structure=query.answer_structure,
                    additional_info=query.additional_info or "NA.",
                    answer=turn.gold,
                    my_answer=answer,
                    q_id=query.id,
                    coverage=int(paper.covered),
                    match=paper.match,
                    abs_error=paper.abs_error,
                    pct_error=paper.pct_error,
                    match_corrected=rules.corrected(answer, turn.gold, block.tolerance).match,
                )

    def _write_answers(self) -> None:
        rows = list(self._rows())
        write_text(self.folder / ANSWERS, _csv(COLUMNS, rows))
        write_text(self.folder / "evaluated_answers.csv", _csv(_EvaluatedAnswer._fields, rows))
        overall = _rates(rows)
        overall |= {"total_questions": len(rows), "covered": sum(row.coverage for row in rows)}
        states = {name: transcript.outcome.state for name, transcript in self._done.items()}
        lost = {name: state for name, state in states.items() if state in LOST}
        if lost:
            overall["lost_blocks"] = lost
        pending = len(self._blocks.keys() - self._done.keys())
        if pending:
            overall["pending_blocks"] = pending
        overall["coverage_rate"] = overall.pop("coverage")
        sources = {name: [row for row in rows if row.source == name] for name in sorted({r.source for r in rows})}
        by_source = {name: {"n": len(part)} | _rates(part) for name, part in sources.items()}
        write_json(self.folder / "evaluation_summary.json", {"overall": overall, "by_source": by_source})

    def _block_metrics(self, name: str) -> dict[str, object]:
        outcome = self._done[name].outcome
        seconds = _seconds(outcome)
        return {
            "state": outcome.state,
            **self._blocks[name].facets,
            "tokens": _tokens([self._done[name]]),
            "timing": {"seconds": round(seconds, 2), "minutes": round(seconds / 60, 2)},
            "steps": outcome.steps,
            "num_questions": len(self._blocks[name].queries),
            "answers_recorded": len(outcome.answers),
            "shortened_requests": outcome.shortened,
            "span": outcome.span,
        }

    def _summary(self, outcomes: Sequence[AgentOutcome]) -> dict[str, object]:
        seconds = covered_time(outcome.span for outcome in outcomes)
        block_seconds = sum(round(_seconds(outcome), 2) for outcome in outcomes)
        steps = sum(outcome.steps for outcome in outcomes)
        succeeded = sum(outcome.state == "success" for outcome in outcomes)
        return {
            "run_info": {
                "timestamp": self._timestamp,
                "model": self._model,
                "total_blocks": len(outcomes),
                "successful_blocks": succeeded,
                "failed_blocks": len(outcomes) - succeeded,
                "pending_blocks": len(self._blocks) - len(outcomes),
            },
            "total_metrics": {
                "tokens": _tokens(self._done.values()),
                "timing": {
                    "total_seconds": round(seconds, 2),
                    "total_minutes": round(seconds / 60, 2),
                    "total_hours": round(seconds / 3600, 2),
                    "average_block_seconds": round(block_seconds / len(outcomes), 2),
                },
                "steps": {"total_steps": steps, "average_steps_per_block": round(steps / len(outcomes), 2)},
            },
        }

    def _write_metrics(self) -> None:
        outcomes = {name: self._done[name].outcome for name in self._blocks if name in self._done}
        files = {
            "block_metrics": {name: self._block_metrics(name) for name in outcomes},
            "run_summary": self._summary(list(outcomes.values())),
            "codes": {name: outcome.code for name, outcome in outcomes.items() if outcome.code},
            "notes": {name: outcome.notes for name, outcome in outcomes.items() if outcome.notes},
            "tool_usage": sum((Counter(outcome.tool_calls) for outcome in outcomes.values()), Counter[str]()),
        }
        for name, content in files.items():
            if content:
                write_json(self.folder / f"{name}.json", content)
