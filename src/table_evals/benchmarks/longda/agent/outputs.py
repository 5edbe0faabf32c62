"""The files that LongDA's authors write, in their shapes, brought up to date after each block."""

import csv
import io
import json
import logging
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from table_evals.benchmarks.items import Transcript, covered_time
from table_evals.data.files import cache_folder, write_json, write_text
from table_evals.data.source import Row
from table_evals.options import Options
from table_evals.runtime.episode import LOST
from table_evals.scoring import longda as rules
from table_evals.tables.spreadsheet import as_text

log = logging.getLogger(__name__)

COLUMNS = (
    "survey",
    "source",
    "internal_id",
    "query",
    "answer_structure",
    "additional_info",
    "answer",
    "my_answer",
    "q_id",
)
_SCORE_COLUMNS = ("coverage", "match", "abs_error", "pct_error", "match_corrected")


def _csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([as_text(row[column]) for column in columns] for row in rows)
    return text.getvalue()


def _rates(rows: Sequence[Row]) -> Row:
    def mean(name: str, scale: int = 1) -> float | None:
        values = [row[name] for row in rows if row[name] is not None]
        return scale * sum(values) / len(values) if values else None

    return {
        "coverage": mean("coverage", 100),
        "match_rate": mean("match", 100),
        "match_rate_corrected": mean("match_corrected", 100),
        "mean_absolute_error": mean("abs_error"),
        "mean_percentage_error": mean("pct_error"),
    }


def _tokens(steps: Sequence[Row]) -> dict[str, int]:
    read, written = (sum(step.get(name, 0) for step in steps) for name in ("prompt_tokens", "reply_tokens"))
    return {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}


class RunFiles:
    def __init__(self, options: Options, model: str, rank: int, ranks: int) -> None:
        self._timestamp, self._model = time.strftime("%Y%m%d_%H%M%S"), model
        name = f"{self._timestamp}_{self._safe(model.rpartition('/')[2])}_{os.urandom(2).hex()}"
        part = ([f"shard-{options.shard[0]}"] if options.shard else []) + ([f"rank-{rank}"] if ranks > 1 else [])
        self.folder = (options.output or cache_folder() / "runs" / name).joinpath(*part)
        self._docs: dict[str, Row] = {}
        self._done: dict[str, Transcript] = {}
        log.info("LongDA's files go to %s", self.folder)

    @staticmethod
    def _safe(name: str) -> str:
        return re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)

    def expect(self, docs: Sequence[Row]) -> None:
        self._docs |= {doc["id"]: doc for doc in docs}
        if not (self.folder / "answers_progress.csv").exists():  # a resumed run keeps what it had, until it has more
            self._write_answers()

    def add(self, doc: Row, transcript: Transcript) -> None:
        self._done[doc["id"]] = transcript
        outcome = transcript["outcome"]
        steps = [{"task": outcome["task"]}, *({"step_number": n} | step for n, step in enumerate(outcome["trace"], 1))]
        write_json(
            self.folder / "messages" / f"{self._safe(doc['id'])}.json",
            {"block_id": doc["id"], **doc["facets"], "messages": list(map(str, steps)), "steps": steps},
        )
        self._write_answers()
        self._write_metrics()

    def _rows(self) -> Iterator[Row]:
        for name, doc in self._docs.items():
            answers = self._done[name]["outcome"]["answers"] if name in self._done else {}
            for query, question, gold in zip(doc["queries"], doc["questions"], doc["references"], strict=True):
                # JSON's spelling is Python's, but for NaN, and both have the space after each comma.
                answer = json.dumps(answers[query["id"]]) if query["id"] in answers else ""
                paper = asdict(rules.paper(answer, gold, doc["tolerance"]))
                yield doc["facets"] | query | paper | {
                    "query": question,
                    "additional_info": query["additional_info"] or "NA.",
                    "answer": gold,
                    "my_answer": answer,
                    "q_id": query["id"],
                    "coverage": int(paper["covered"]),
                    "match_corrected": rules.corrected(answer, gold, doc["tolerance"]).match,
                }  # fmt: skip

    def _write_answers(self) -> None:
        rows = list(self._rows())
        write_text(self.folder / "answers_progress.csv", _csv(COLUMNS, rows))
        write_text(self.folder / "evaluated_answers.csv", _csv(COLUMNS + _SCORE_COLUMNS, rows))
        overall = _rates(rows)
        overall |= {"total_questions": len(rows), "covered": sum(row["coverage"] for row in rows)}
        states = {name: transcript["outcome"]["state"] for name, transcript in self._done.items()}
        if lost := {name: state for name, state in states.items() if state in LOST}:
            overall["lost_blocks"] = lost
        if pending := len(self._docs.keys() - self._done.keys()):
            overall["pending_blocks"] = pending
        overall["coverage_rate"] = overall.pop("coverage")
        sources = {name: [row for row in rows if row["source"] == name] for name in sorted({r["source"] for r in rows})}
        by_source = {name: {"n": len(part)} | _rates(part) for name, part in sources.items()}
        write_json(self.folder / "evaluation_summary.json", {"overall": overall, "by_source": by_source})

    def _write_metrics(self) -> None:
        done = {name: self._done[name] for name in self._docs if name in self._done}
        outcomes: dict[str, Any] = {name: transcript["outcome"] for name, transcript in done.items()}
        blocks = {}
        for name, outcome in outcomes.items():
            seconds = outcome["span"][1] - outcome["span"][0]
            blocks[name] = {
                "state": outcome["state"],
                **self._docs[name]["facets"],
                "tokens": _tokens(done[name]["steps"]),
                "timing": {"seconds": round(seconds, 2), "minutes": round(seconds / 60, 2)},
                "steps": outcome["steps"],
                "num_questions": len(self._docs[name]["queries"]),
                "answers_recorded": len(outcome["answers"]),
                "shortened_requests": outcome["shortened"],
                "span": outcome["span"],
            }
        seconds = covered_time(tuple(outcome["span"]) for outcome in outcomes.values())
        steps, succeeded = (
            sum(b["steps"] for b in blocks.values()),
            sum(b["state"] == "success" for b in blocks.values()),
        )
        summary = {
            "run_info": {
                "timestamp": self._timestamp,
                "model": self._model,
                "total_blocks": len(blocks),
                "successful_blocks": succeeded,
                "failed_blocks": len(blocks) - succeeded,
                "pending_blocks": len(self._docs) - len(blocks),
            },
            "total_metrics": {
                "tokens": _tokens([step for transcript in done.values() for step in transcript["steps"]]),
                "timing": {
                    "total_seconds": round(seconds, 2),
                    "total_minutes": round(seconds / 60, 2),
                    "total_hours": round(seconds / 3600, 2),
                    "average_block_seconds": round(
                        sum(b["timing"]["seconds"] for b in blocks.values()) / len(blocks), 2
                    ),
                },
                "steps": {"total_steps": steps, "average_steps_per_block": round(steps / len(blocks), 2)},
            },
        }
        files = {
            "block_metrics": blocks,
            "run_summary": summary,
            "codes": {name: outcome["code"] for name, outcome in outcomes.items() if outcome["code"]},
            "notes": {name: outcome["notes"] for name, outcome in outcomes.items() if outcome["notes"]},
            "tool_usage": sum((Counter(outcome["tool_calls"]) for outcome in outcomes.values()), Counter[str]()),
        }
        for name, content in files.items():
            if content:
                write_json(self.folder / f"{name}.json", content)
