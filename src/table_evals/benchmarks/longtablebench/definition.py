"""LongTableBench: a question or a dialogue about long tables, in one of seven formats."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from table_evals.benchmarks.base import Benchmark, RenderedTables, Run, builder
from table_evals.benchmarks.dialogue import converse, fenced, shown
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
from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.runtime.episode import Episode, Job, Message, Reply, Request
from table_evals.runtime.model import Model
from table_evals.scoring import longtablebench as corrected
from table_evals.scoring import longtablebench_paper as paper
from table_evals.scoring.rules import mean


def to_doc(row: Row, table_format: str) -> Row:
    return {
        "benchmark": "longtablebench",
        "id": row["id"],
        "cluster": row["database"],
        "questions": row["questions"],
        "references": row["references"],
        "facets": {
            "question_type": row["question_type"],
            "format": table_format,
            "length": row["length"],
            "turns": row["turns"],
            "tables": "multi" if row["is_multi_table"] else "single",
        },
    }


def grade_replies(doc: Row, replies: Sequence[str | None]) -> Item:
    golds = [json.loads(reference) for reference in doc["references"]]
    answers = [corrected.read_answer(reply) for reply in replies]
    ours = [corrected.compare(answer, gold) for answer, gold in zip(answers, golds, strict=True)]
    return Item(
        id=doc["id"],
        cluster=doc["cluster"],
        scores={
            "f1": mean(map(paper.score, replies, golds)),
            "f1_corrected": mean(ours),
            "answered": mean(answer is not None for answer in answers),
        },
        turns=list(map(Turn, doc["questions"], doc["references"], (r or "" for r in replies), map(shown, answers))),
        reason="; ".join("no answer" if a is None else f"F1 {f1:.2f}" for a, f1 in zip(answers, ours, strict=True)),
        facets=doc["facets"],
        doc=doc,
    )


class LongTableBench(Benchmark):
    name = "longtablebench"
    metrics = (Metric("f1"), Metric("f1_corrected"), ANSWERED, fault("truncated"), *FAULTS)
    headline = ("f1", "f1_corrected")
    generation = {"max_gen_toks": 1024, "temperature": 0.0, "until": []}  # noqa: RUF012
    signed_options = ("turns", "rendering", "history", "history_role")

    def __init__(self, spec: Mapping[str, Any], options: Options) -> None:
        super().__init__(spec, options)
        corpus = builder(self.name).load(spec["length"], format=spec["format"], rendering=options.rendering)
        self.revision, self._rendered = corpus.revision, RenderedTables(corpus.extras["render"])
        self._rows = {row["id"]: row for row in corpus.rows if options.turns in ("all", row["turns"])}
        self.docs = [to_doc(row, spec["format"]) for row in self._rows.values()]

    def _keys(self, doc: Row) -> list[tuple[str, str]]:
        row = self._rows[doc["id"]]
        return list(zip(row["table_ids"], row["table_names"], strict=True))

    def prepare(self, task: str, docs: Sequence[Row], run: Run) -> None:
        super().prepare(task, docs, run)
        dialogues = any(len(doc["questions"]) > 1 for doc in docs)
        if dialogues and self.options.history_role == "system" and not run.model.backend.takes_late_system:
            raise InputError(
                "history_role=system cannot be used: this model's chat template refuses or drops a system "
                "message in mid-conversation. Use history_role=assistant."
            )
        self._rendered.add_all([key for doc in docs for key in self._keys(doc)], task)

    def tables(self, doc: Row) -> str:
        return self._rendered.joined(*self._keys(doc))

    def _opening(self, doc: Row, tables: str) -> Request:
        row = self._rows[doc["id"]]
        question = " ".join(filter(None, (row["evidence"], row["questions"][0])))
        user = Message("user", self.prompts.render("first", tables=tables, question=question))
        return self.request(self.prompts.render("system", single_turn=row["turns"] == "single"), [user], tables)

    def first_request(self, doc: Row) -> Request:
        return self._opening(doc, self.tables(doc))

    def _episode(self, doc: Row, model: Model) -> Episode:
        later = [self.prompts.render("next", question=question) for question in doc["questions"][1:]]
        gold = self.options.history == "gold"

        def remembered(turn: int, reply: Reply) -> Message:
            return Message(self.options.history_role, fenced(doc["references"][turn]) if gold else reply.text)

        def last_turn(tables: str) -> Request:
            """The longest prompt of the dialogue, but for the model's own replies."""
            opening = self._opening(doc, tables)
            rest = (m for turn, text in enumerate(later) for m in (remembered(turn, Reply()), Message("user", text)))
            return replace(opening, messages=(*opening.messages, *rest))

        # One cut serves every turn, so the prefix cache holds and all turns see the same tables.
        reserve = 0 if gold else len(later) * self.settings["max_gen_toks"]
        tables, kept = model.fit_tables(self.tables(doc), last_turn, reserve)
        yield from converse(self._opening(doc, tables), later, remembered)
        return {"truncated": kept} if kept else {}

    def job(self, doc: Row, run: Run) -> Job:
        # The system prompt differs between single questions and dialogues, so those share no prefix.
        kind = (self.name, self.spec["format"], doc["facets"]["turns"])
        keys = self._keys(doc)
        return Job(
            start=partial(self._episode, doc, run.model),
            prefix=(*kind, *chain.from_iterable(keys)),
            lead=(*kind, *chain.from_iterable(keys[:1])),
            steps=len(doc["questions"]),
        )

    @staticmethod
    def grade(doc: Row, answers: Sequence[str], transcript: Transcript) -> list[Item]:
        item, truncated = grade_replies(doc, answers), "truncated" in transcript["outcome"]
        item.scores |= {"truncated": float(truncated)} | fault_shares(transcript["steps"])
        notes = (item.reason, fault_reason(transcript["steps"]), "the tables were cut" if truncated else "")
        item.reason = "; ".join(filter(None, notes))
        return [item]
