"""SciTaRC: a question about a paper's tables, with or without a plan, answered in words or by a program."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from table_evals.benchmarks import judge
from table_evals.benchmarks.base import Benchmark, Run, builder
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
from table_evals.data.files import digest
from table_evals.data.source import Row
from table_evals.options import Options
from table_evals.runtime.episode import LOST, Episode, Job, Message, Outcome, Request, Work
from table_evals.sandbox.confinement import Sandbox, from_options
from table_evals.sandbox.program import run_program
from table_evals.scoring import scitarc as rules
from table_evals.scoring import scitarc_extract as extract

CODE_SECONDS, CODE_MIB = 30, 4096
# The upper ends of each complexity metric's bands. They cut the 371 real records into rough quarters.
_BANDS = {
    "plan_length": (7, 9, 12),
    "arithmetic_count": (2, 4, 5),
    "logic_complexity": (1, 2, 4),
    "total_cells": (125, 225, 350),
}


def complexity_facets(row: Mapping[str, Any]) -> dict[str, str]:
    facets = {"answer_type": str(row["answer_type"])}
    for name, tops in _BANDS.items():
        band = bisect_left(tops, int(row[name]))
        low = tops[band - 1] + 1 if band else 0
        facets[name] = f"{low}+" if band == len(tops) else str(low) if low == tops[band] else f"{low}-{tops[band]}"
    return facets


def to_doc(row: Row, execution: str) -> Row:
    return {
        "benchmark": "scitarc",
        "id": row["id"],
        "cluster": row["paper"],
        "execution": execution,
        "questions": [row["question"]],
        "references": [row["reference"]],
        "facets": complexity_facets(row),
    }


def grade_case(doc: Row, case: judge.Case, reply: str, verdict: Mapping[str, Any] | None) -> Item:
    scores: dict[str, float | None] = {
        "exact_match": rules.exact_match(case.paper, case.reference),
        "match_corrected": rules.match_corrected(case.corrected, case.reference),
        "match_symbolic": rules.match_symbolic(case.corrected, case.reference),
        "answered": float(bool(case.corrected)),
    }
    reason = (
        "matches the gold" if scores["match_symbolic"] else "differs from the gold" if case.corrected else "no answer"
    )
    if verdict:
        scores |= judge.scores(case, verdict)
        reason += "".join(f"; the judge: {said.strip() or '(nothing)'}" for said in verdict["replies"])
    turns = [Turn(case.question, case.reference, reply, case.corrected)]
    return Item(
        id=doc["id"], cluster=doc["cluster"], scores=scores, turns=turns, reason=reason, facets=doc["facets"], doc=doc
    )


def run_reply(reply: str, sandbox: Sandbox) -> Outcome:
    """Run a reply's program under each rule set, and return the last line that each printed."""
    theirs, ours = extract.paper_code(reply), extract.corrected_code(reply)
    corrected = run_program(ours, sandbox, as_main=True)
    # The rules differ in `__name__`, so one run serves both unless the program can see that name.
    same = theirs == ours and "__name__" not in ours and "class " not in ours
    paper = corrected if same else run_program(theirs, sandbox, as_main=False)
    line = extract.last_line(corrected.output) if corrected.status in ("ok", "exit") else ""
    status = corrected.status.replace("exit", "ok")
    if not ours or (status == "error" and "```" not in reply and "SyntaxError" in corrected.error):
        status = "no code"
    return {
        "printed": [extract.last_line(paper.output) if paper.status == "ok" else "", line],
        "program": "no output" if status == "ok" and not line else status,
        "error": corrected.error,
    }


class SciTaRC(Benchmark):
    name = "scitarc"
    metrics = (
        *map(Metric, ("exact_match", "judge_acc", "match_corrected", "match_symbolic", "judge_acc_corrected")),
        fault("judge_unscored"),
        ANSWERED,
        *FAULTS,
    )
    doc_fields = {"execution": str}  # noqa: RUF012
    headline = ("exact_match", "match_corrected")
    generation = {"max_gen_toks": 2048, "temperature": 0.1, "top_p": 0.95, "repetition_penalty": 1.05, "until": []}  # noqa: RUF012

    def __init__(self, spec: Mapping[str, Any], options: Options) -> None:
        super().__init__(spec, options)
        self.judge_prompt = judge.JudgePrompt(options.judge_prompt, self.prompts)
        self.judged_by: str | None = None
        self.corpus = builder(self.name).load()
        self.revision, self._rows = self.corpus.revision, {row["id"]: row for row in self.corpus.rows}
        self.docs = [to_doc(row, spec["execution"]) for row in self.corpus.rows]
        self._runs_code = spec["execution"] == "code"

    @cached_property
    def sandbox(self) -> Sandbox:
        return from_options(self.options, seconds=CODE_SECONDS, mib=CODE_MIB)

    def prepare(self, task: str, docs: Sequence[Row], run: Run) -> None:
        super().prepare(task, docs, run)
        if self._runs_code and not run.dry:
            self.sandbox.check("import pandas")

    def signature(self) -> dict[str, Any]:
        limits = {
            "code_timeout": f"{self.options.code_timeout or CODE_SECONDS:g}",
            "code_memory": self.options.code_memory,
        }
        judged = {"judge": self.judged_by or "none", "judge_prompt": self.judged_by and self.judge_prompt.signature}
        return super().signature() | (limits if self._runs_code else {}) | judged

    def tables(self, doc: Row) -> str:
        return str(self.corpus.tables(self._rows[doc["id"]]))

    def _ask(self, template: str, doc: Row, plan: str | None = None) -> Request:
        tables = self.tables(doc)
        plan = plan if plan and plan.strip() else ""
        text = self.prompts.render(template, tables=tables, question=doc["questions"][0], plan=plan)
        return self.request("", [Message("user", text + "\n")], tables)

    def first_request(self, doc: Row) -> Request:
        if self.spec["plan"] == "self":
            return self._ask("plan", doc)
        return self._ask(
            self.spec["execution"], doc, self._rows[doc["id"]]["plan"] if self.spec["plan"] == "gold" else None
        )

    def _episode(self, doc: Row, run: Run) -> Episode:
        reply = yield self.first_request(doc)
        outcome: Outcome = {}
        if self.spec["plan"] == "self":
            if reply.status in LOST:  # answering with no plan would be another mode's score
                return {}
            outcome["plan"] = extract.plan(reply.text)
            reply = yield self._ask(self.spec["execution"], doc, outcome["plan"])
        if self._runs_code and not run.dry:
            outcome |= yield Work(partial(run_reply, reply.text, self.sandbox))
        return outcome

    def job(self, doc: Row, run: Run) -> Job:
        planning = self.spec["plan"] == "self"
        prefix = (self.name, "plan" if planning else self.spec["execution"], digest(self.tables(doc)))
        return Job(start=partial(self._episode, doc, run), prefix=prefix, steps=1 + planning)

    @staticmethod
    def answers(doc: Row, transcript: Transcript) -> list[str]:
        """Return the prediction under the `paper` rules, then under the `corrected` ones."""
        if doc["execution"] == "code":
            paper, line = transcript["outcome"].get("printed", ["", ""])
            return [paper, extract.corrected_answer(line)]
        reply = transcript["steps"][-1].get("text", "")
        return [extract.paper_answer(reply), extract.corrected_answer(reply)]

    @classmethod
    def grade_predictions(cls, doc: Row, predictions: Mapping[str, object]) -> list[Item]:
        """A prediction is never run, so in every mode it is read as an answer in words."""
        return super().grade_predictions(doc | {"execution": "language"}, predictions)

    @staticmethod
    def case(doc: Row, transcript: Transcript) -> judge.Case:
        return judge.Case(doc["questions"][0], doc["references"][0], *SciTaRC.answers(doc, transcript))

    @staticmethod
    def grade(doc: Row, answers: Sequence[str], transcript: Transcript) -> list[Item]:
        steps, outcome = transcript["steps"], transcript["outcome"]
        case = judge.Case(doc["questions"][0], doc["references"][0], *answers)
        item = grade_case(doc, case, steps[-1].get("text", ""), outcome.get("verdict"))
        item.scores |= fault_shares(steps, any_step=True)
        program = outcome.get("program", "no code")
        if doc["execution"] == "code":
            item.facets = {**item.facets, "program": program}
            if program != "ok":
                item.reason = ": ".join(filter(None, (program, outcome.get("error"))))
        item.reason = "; ".join(filter(None, (fault_reason(steps), item.reason)))
        item.trace = f"Plan:\n{outcome['plan']}" if "plan" in outcome else ""
        return [item]
