"""LongDA: an agent answers a publication's queries from a survey's files. A block is one episode."""

import json
import time
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any

from table_evals.benchmarks.base import Benchmark, Run, as_reply, builder
from table_evals.benchmarks.items import FAULTS, Item, Metric, Transcript, Turn, fault, fault_reason, fault_shares
from table_evals.benchmarks.longda.agent import config as agent_config
from table_evals.data.files import digest
from table_evals.data.source import Row
from table_evals.dataset_builders.longda_files import SurveyFiles
from table_evals.errors import InputError, require
from table_evals.options import Options
from table_evals.runtime.episode import LOST, Episode, Job, Message, Request, Work
from table_evals.sandbox.confinement import Sandbox, from_options
from table_evals.scoring import longda as rules
from table_evals.scoring.reasoning import after_thinking

STEP_SECONDS, AGENT_MIB = 300, 16384
_MODULES = ("smolagents", "bm25s", "pypdfium2", "docx", "statsmodels", "sklearn")
_QUERY_COLUMNS = ("id", "internal_id", "answer_structure", "additional_info", "gold_problem")


def to_doc(rows: Sequence[Row], tolerance: float) -> Row:
    """Return the doc of one block's rows."""
    first = rows[0]
    return {
        "benchmark": "longda",
        "id": first["block"],
        "cluster": first["block"],
        "questions": [row["query"] for row in rows],
        "references": [row["reference"] for row in rows],
        "queries": [{name: row[name] for name in _QUERY_COLUMNS} for row in rows],
        "tolerance": tolerance,
        "facets": {"survey": first["survey"], "source": first["source"]},
    }


def grade_block(doc: Row, answers: Sequence[str], cost: Mapping[str, Any] | None) -> list[Item]:
    """Score a block's queries. Its `steps`, `tokens` and `span` go on the first item."""
    items = []
    for query, question, gold, answer in zip(doc["queries"], doc["questions"], doc["references"], answers, strict=True):
        paper, corrected = (rule(answer, gold, doc["tolerance"]) for rule in (rules.paper, rules.corrected))
        reason = f"off by {paper.abs_error:.4g}" if paper.covered else "not the gold's shape" if answer else "no answer"
        scores: dict[str, float | None] = {
            "match": paper.match,
            "match_corrected": corrected.match,
            "coverage": float(paper.covered),
            "coverage_corrected": float(corrected.covered),
        }
        items.append(
            Item(
                id=query["id"],
                cluster=doc["cluster"],
                scores=scores,
                turns=[Turn(question, gold, answer, answer)],
                reason=reason + (f"; the gold is doubtful: {query['gold_problem']}" if query["gold_problem"] else ""),
                facets=doc["facets"],
            )
        )
    if cost:
        start, end = items[0].span = tuple(cost["span"])
        items[0].scores |= {"steps": cost["steps"], "tokens": cost["tokens"], "runtime": end - start}
    return items


def _trace(transcript: Transcript) -> str:
    parts = [f"Task:\n{transcript['outcome']['task']}"]
    for number, step in enumerate(transcript["outcome"]["trace"], 1):
        parts += (f"Step {number}, {kind}:\n{text}" for kind, text in step.items() if text)
    return "\n\n".join(parts)


class LongDA(Benchmark):
    name = "longda"
    metrics = (
        Metric("match"),
        Metric("match_corrected"),
        Metric("coverage", "share"),
        Metric("coverage_corrected", "share"),
        Metric("steps", "average", higher_is_better=False),
        Metric("tokens", "total", higher_is_better=False),
        Metric("runtime", "time", higher_is_better=False),
        fault("shortened"),
        *FAULTS,
    )
    doc_fields = {"queries": list, "tolerance": int | float}  # noqa: RUF012
    outcome_fields = {"answers": dict, "state": str, "steps": int, "span": list, "task": str, "trace": list}  # noqa: RUF012
    headline = ("match", "match_corrected")
    generation = {"max_gen_toks": 2048, "temperature": 0.0, "until": []}  # noqa: RUF012

    def __init__(self, spec: Mapping[str, Any], options: Options) -> None:
        super().__init__(spec, options)
        self.config = agent_config.load(options.agent_config, options.max_steps, self.prompts.render("instructions"))
        self.corpus = builder(self.name).load(spec.get("survey", "all"))
        self.revision = self.corpus.revision
        blocks = groupby(self.corpus.rows, lambda row: row["block"])
        self.docs = [to_doc(list(rows), options.tolerance) for _, rows in blocks]
        self._files: dict[str, SurveyFiles] = {}

    def files(self, doc: Row) -> SurveyFiles:
        survey = doc["facets"]["survey"]
        if survey not in self._files:
            self._files[survey] = self.corpus.extras["files"](survey)
            self.revision = self.corpus.extras["revision"]()
        return self._files[survey]

    def find_files(self, docs: Sequence[Row]) -> None:
        for doc in docs:
            self.files(doc)

    @cached_property
    def sandbox(self) -> Sandbox:
        return from_options(self.options, seconds=STEP_SECONDS, mib=AGENT_MIB)

    def prepare(self, task: str, docs: Sequence[Row], run: Run) -> None:
        require("longda", *_MODULES)
        super().prepare(task, docs, run)
        if run.model.backend.reloads:
            raise InputError(
                f"{task} cannot run with data_parallel_size above 1: lm-eval would load the model again at "
                "every step. Use `vllm serve` with local-chat-completions, or the option `shard`."
            )
        if self.config.rpm and not self.options.rpm:
            run.model.backend.seconds_between = 60 / self.config.rpm
        if not run.dry:
            from table_evals.benchmarks.longda.agent.outputs import RunFiles

            self.sandbox.check("import smolagents")
            if self.name not in run.shared:  # the tasks of several surveys write one set of files
                run.shared[self.name] = RunFiles(self.options, run.model.backend.name, run.rank, run.ranks)
            run.shared[self.name].expect(docs)

    def signature(self) -> dict[str, Any]:
        return super().signature() | {
            "agent": self.config.signature,
            "max_steps": self.config.max_steps,
            "tolerance": self.options.tolerance,
            "code_timeout": f"{self.options.code_timeout or STEP_SECONDS:g}",
            "code_memory": self.options.code_memory,
        }

    def tables(self, doc: Row) -> str:
        return ""

    def _texts(self, doc: Row) -> tuple[str, dict[str, str]]:
        """Return the task prompt, and each query's part of it."""
        parts = {
            query["id"]: self.prompts.render("query", **query, number=number, question=question)
            for number, (query, question) in enumerate(zip(doc["queries"], doc["questions"], strict=True), 1)
        }
        files = self.files(doc)
        values = {"survey": files.survey, "data": files.listed("data"), "documents": files.listed("docs")}
        return self.prompts.render(
            "task", queries=parts.values(), instructions=self.config.instructions, **values
        ), parts

    def first_request(self, doc: Row) -> Request:
        return self.request("", [Message("user", self._texts(doc)[0])])

    def _episode(self, doc: Row, run: Run) -> Episode:
        from table_evals.benchmarks.longda.agent.episode import play

        started = yield Work(time.time, needs_cpu=False)  # work runs only once the block's turn has come
        task, parts = self._texts(doc)
        sandbox = None if run.dry else self.sandbox
        outcome = yield from play(task, parts, self.files(doc), self.config, sandbox, run.model, self.request)
        return outcome | {"task": task, "span": [started, time.time()]}

    def job(self, doc: Row, run: Run) -> Job:
        model = run.model
        key: list[Any] = [
            self.signature(),
            model.backend.variant(self.settings),
            self.system_instruction,
            self._texts(doc)[0],
            self.files(doc).sizes(),
        ]
        key += [model.window, self.options.reasoning, self.options.system_prompt]
        return Job(
            start=partial(self._episode, doc, run),
            prefix=(self.name, self.spec.get("survey", ""), f"{self.docs.index(doc):06}"),
            steps=1 if run.dry else self.config.max_steps + 1,
            checkpoint=f"block-{digest(key, 32)}",
            finished=None if run.dry else partial(run.shared[self.name].add, doc),
        )

    @staticmethod
    def answers(doc: Row, transcript: Transcript) -> list[str]:
        recorded = transcript["outcome"]["answers"]
        return [json.dumps(recorded[query["id"]]) if query["id"] in recorded else "" for query in doc["queries"]]

    @classmethod
    def grade_predictions(cls, doc: Row, predictions: Mapping[str, object]) -> list[Item]:
        replies = (as_reply(predictions.get(query["id"])) for query in doc["queries"])
        return grade_block(doc, [after_thinking(reply) or "" for reply in replies], None)

    @staticmethod
    def grade(doc: Row, answers: Sequence[str], transcript: Transcript) -> list[Item]:
        steps, outcome = transcript["steps"], transcript["outcome"]
        tokens = sum(step.get("prompt_tokens", 0) + step.get("reply_tokens", 0) for step in steps)
        items = grade_block(doc, answers, {"steps": outcome["steps"], "tokens": tokens, "span": outcome["span"]})
        # A refusal that a shorter history got past is counted as `shortened`.
        faults = fault_shares(steps, any_step=True) | {"too_long": float(outcome["state"] == "too_long")}
        stopped = fault_reason(steps[-1:]) if outcome["state"] in LOST else ""
        for item in items:
            item.scores |= faults | {"shortened": float(bool(outcome["shortened"]))}
            item.reason += f"; the agent stopped early ({stopped})" if stopped else ""
        items[0].trace = _trace(transcript)
        return items
