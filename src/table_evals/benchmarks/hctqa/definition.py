"""HCT-QA: one question about one table, as text or as an image."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from table_evals.benchmarks.base import Benchmark, Run, as_reply, builder
from table_evals.benchmarks.items import (
    ANSWERED,
    FAULTS,
    Item,
    Metric,
    Transcript,
    Turn,
    fault,
    fault_reason,
    fault_shares,
)
from table_evals.data.source import Row
from table_evals.options import Options
from table_evals.runtime.episode import Episode, Job, Message, Request
from table_evals.scoring import hctqa as rules

_SCORES = [part + rule_set for rule_set in ("", "_corrected") for part in rules.SetScore._fields]


def facets(row: Row) -> dict[str, Any]:
    """Return the groups of a builder's row."""
    if "topic" in row:
        return {"topic": row["topic"], "template": str(row["template"])}
    return {"source": row["source"]} | {
        f"{kind} property": [name for name, value in row.get(f"{kind}_properties", {}).items() if value is True]
        for kind in ("table", "question")
    }


def to_doc(row: Row) -> Row:
    return {
        "benchmark": "hctqa",
        "id": row["id"],
        "cluster": row["table_id"],
        "stratum": row.get("topic") or row["source"],
        "questions": [row["question"]],
        "references": [row["reference"]],
        "facets": facets(row),
    }


def grade_reply(doc: Row, reply: str | None, *, split_labels: bool = False) -> Item:
    (question,), (gold,) = doc["questions"], doc["references"]
    paper = rules.paper(reply, gold, split_labels=split_labels)
    ours, wanted = rules.read_pair(reply, gold)
    corrected = rules.compare(ours, wanted)
    scores: dict[str, float | None] = {"answered": float(rules.answered(ours)), "skipped": float(paper is None)}
    scores.update(zip(_SCORES, (*(paper or [None] * len(corrected)), *corrected), strict=True))
    reason = f"{len(ours & wanted)} of {len(wanted)} gold values, and {len(ours - wanted)} others"
    return Item(
        id=doc["id"],
        cluster=doc["cluster"],
        scores=scores,
        turns=[Turn(question, gold, reply or "", " || ".join(sorted(ours)))],
        reason=reason if scores["answered"] else "no answer",
        facets=doc["facets"],
        doc=doc,
    )


class HctQa(Benchmark):
    name = "hctqa"
    metrics = (
        *map(Metric, _SCORES),
        ANSWERED,
        fault("skipped"),
        *FAULTS,
    )
    headline = ("f1", "f1_corrected")
    generation = {"max_gen_toks": 128, "temperature": 0.0, "until": []}  # noqa: RUF012

    def __init__(self, spec: Mapping[str, Any], options: Options) -> None:
        super().__init__(spec, options)
        self.corpus = builder(self.name).load(spec["subset"], format=spec.get("format"), split=options.split)
        self.revision, self._rows = self.corpus.revision, {row["id"]: row for row in self.corpus.rows}
        self.docs = [to_doc(row) for row in self.corpus.rows]

    def signature(self) -> dict[str, Any]:
        theirs = not (self.prompts.overridden or self.spec.get("format") == "image")
        return {"prompts": "authors" if theirs else self.prompts.signature, "split": self.corpus.extras["split"]}

    def tables(self, doc: Row) -> str:
        return str(self.corpus.tables(self._rows[doc["id"]]))

    def image(self, doc: Row) -> bytes | None:
        images = self.corpus.extras.get("images")
        return images[doc["cluster"]].read_bytes() if images else None

    def first_request(self, doc: Row) -> Request:
        if image := self.image(doc):
            return self.request(
                "", [Message("user", self.prompts.render("image", question=doc["questions"][0]), image)]
            )
        wording, table = self.corpus.extras["wording"](self._rows[doc["id"]]), self.tables(doc)
        system, user = (self.prompts.render(name, **wording, table=table) for name in ("system", "user"))
        return self.request(system, [Message("user", user)], table, glue=" ")

    def _episode(self, doc: Row) -> Episode:
        yield self.first_request(doc)
        return {}

    def job(self, doc: Row, run: Run) -> Job:
        prefix = (self.name, self.spec["subset"], self.spec.get("format") or "", doc["cluster"])
        return Job(start=partial(self._episode, doc), prefix=prefix)

    @classmethod
    def grade_predictions(cls, doc: Row, predictions: Mapping[str, object]) -> list[Item]:
        given = predictions.get(doc["id"])
        if isinstance(given, list):  # its replies are not JSON: values have bars between them
            rows = (row if isinstance(row, list) else [row] for row in given)
            given = " || ".join(" | ".join(map(as_reply, row)) for row in rows)
        return super().grade_predictions(doc, {doc["id"]: given})

    @staticmethod
    def grade(doc: Row, answers: Sequence[str], transcript: Transcript) -> list[Item]:
        item = grade_reply(doc, answers[0])
        item.scores |= fault_shares(transcript["steps"])
        item.reason = fault_reason(transcript["steps"]) or item.reason
        return [item]
