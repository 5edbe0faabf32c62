"""Users' own question sets, and generated ones."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from table_evals.benchmarks.base import Benchmark, RenderedTables, Run
from table_evals.benchmarks.dialogue import converse, shown
from table_evals.benchmarks.items import ANSWERED, FAULTS, Item, Metric, Transcript, Turn, fault_reason, fault_shares
from table_evals.data import question_set
from table_evals.data.question_tables import View, views_of
from table_evals.data.source import Row
from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.runtime.episode import Episode, Job, Message, Request
from table_evals.scoring.question_set import Marking, compare
from table_evals.scoring.rules import mean
from table_evals.scoring.structured import read_answer
from table_evals.tables import lossless
from table_evals.tables.image import render_png


def _folder(kind: str, options: Options) -> Path:
    if kind != "custom":
        from table_evals.synthetic.sets import cached_set

        return cached_set(kind, options)
    if options.data is None:
        raise InputError(
            "table_evals_custom needs the option `data`, a question set's folder: "
            """--metadata '{"table_evals": {"data": "FOLDER"}}', or `table-evals run --data FOLDER`."""
        )
    return options.data


def marking(doc: Row, turn: int = 0) -> Marking:
    """Return how a turn is marked. INI is the type of question whose tables respell their numbers."""
    respelt = doc["facets"].get("question_type") == "INI"
    tolerance = doc["tolerances"][turn] if doc.get("tolerances") else None
    return Marking(ordered=doc["ordered"], tolerance=tolerance, respelt=respelt)


class QuestionSets(Benchmark):
    name = "question_set"
    metrics = (Metric("f1"), Metric("exact_match"), ANSWERED, *FAULTS)
    headline = (None, "f1")
    generation = {"max_gen_toks": 1024, "temperature": 0.0, "until": []}  # noqa: RUF012
    scorers = {"corrected": 3}  # noqa: RUF012
    doc_fields = {"ordered": bool, "tolerances": list | None}  # noqa: RUF012
    signed_options = ("format",)

    def __init__(self, spec: Mapping[str, Any], options: Options) -> None:
        super().__init__(spec, options)
        self.set = question_set.load(_folder(spec["kind"], options))
        self.revision, self._rendered = self.set.revision, RenderedTables(self._render)
        self._picture = lru_cache(maxsize=1)(self._draw)
        self.docs = [
            {"benchmark": self.name, "cluster": "+".join(sorted(row["tables"]))} | row for row in self.set.rows
        ]

    def signature(self) -> dict[str, Any]:
        generated = {"seed": self.options.seed, "tokens": self.options.tokens if self.spec["kind"] == "long" else None}
        return super().signature() | ({} if self.spec["kind"] == "custom" else generated)

    def _render(self, view: View) -> str:
        return "".join(lossless.render(table, self.options.format) for table in view.read(self.set.folder / "tables"))

    def _draw(self, *views: View) -> bytes:
        return render_png([table for view in views for table in view.read(self.set.folder / "tables")])

    def read_all(self, docs: Sequence[Row], task: str) -> None:
        if self.options.format == "image":
            for views in dict.fromkeys(tuple(views_of(doc)) for doc in docs):
                self._picture(*views)
        else:
            self._rendered.add_all([view for doc in docs for view in views_of(doc)], task)

    def prepare(self, task: str, docs: Sequence[Row], run: Run) -> None:
        super().prepare(task, docs, run)
        self.read_all(docs, task)

    def image(self, doc: Row) -> bytes | None:
        return self._picture(*views_of(doc)) if self.options.format == "image" else None

    def tables(self, doc: Row) -> str:
        return "" if self.options.format == "image" else self._rendered.joined(*views_of(doc))

    def first_request(self, doc: Row) -> Request:
        tables, image = self.tables(doc), self.image(doc)
        system = self.prompts.render("system")
        user = self.prompts.render("first", tables=tables, question=doc["questions"][0])
        if image:  # many vision models' templates have no system role
            return self.request("", [Message("user", f"{system}\n\n{user}", image)])
        return self.request(system, [Message("user", user)], tables)

    def _episode(self, doc: Row) -> Episode:
        later = [self.prompts.render("next", question=question) for question in doc["questions"][1:]]
        yield from converse(self.first_request(doc), later)
        return {}

    def job(self, doc: Row, run: Run) -> Job:
        tables = [repr(view) for view in views_of(doc)] if "views" in doc else doc["tables"]
        prefix = (self.name, self.spec["kind"], *tables)
        lead = (self.name, self.spec["kind"], *tables[:1])
        return Job(start=partial(self._episode, doc), prefix=prefix, lead=lead, steps=len(doc["questions"]))

    @staticmethod
    def grade(doc: Row, answers: Sequence[str], transcript: Transcript) -> list[Item]:
        read = [read_answer(reply) for reply in answers]
        golds = map(json.loads, doc["references"])
        pairs = enumerate(zip(read, golds, strict=True))
        turns = [compare(answer, gold, marking(doc, turn)) for turn, (answer, gold) in pairs]
        reasons = (
            "no answer" if answer is None else "the wrong order" if f1 == 1 and not exact else f"F1 {f1:.2f}"
            for answer, (f1, exact) in zip(read, turns, strict=True)
        )
        scores = {
            "f1": mean(f1 for f1, _ in turns),
            "exact_match": mean(exact for _, exact in turns),
            "answered": mean(answer is not None for answer in read),
        }
        item = Item(
            id=doc["id"],
            cluster=doc["cluster"],
            scores={**scores, **fault_shares(transcript["steps"])},
            turns=list(map(Turn, doc["questions"], doc["references"], answers, map(shown, read))),
            reason=fault_reason(transcript["steps"]) or "; ".join(reasons),
            facets=doc["facets"],
            doc=doc,
        )
        return [item]
