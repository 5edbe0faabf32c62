"""A whole benchmark: six invented questions about two tables, each answered by one cell."""

import json
from dataclasses import dataclass
from pathlib import Path

from table_evals.api import Corpus, Definition, GridTable, Options, Question, Table, TaskSpec, Turn, one_of, option
from table_evals.methods import Direct

PROMPT = """{{ tables }}Question: {{ question }}
Reply with one cell of the table, after "Answer:"."""


@dataclass(frozen=True, kw_only=True)
class ExampleOptions(Options):
    question_kind: str = option(one_of("all", "lookup", "compare"), "all, lookup or compare", "all")


def load(task: TaskSpec, options: ExampleOptions) -> Corpus[Question]:
    """Read the file once, into typed questions."""
    data = json.loads(Path(__file__).with_name("questions.json").read_text(encoding="utf-8"))
    tables = {name: GridTable(Table(name, rows)) for name, rows in data["tables"].items()}
    questions = [
        Question(
            id=record["id"],
            cluster=record["table"],
            turns=[Turn(record["question"], record["answer"])],
            tables=[tables[record["table"]]],
            facets={"kind": record["kind"]},
        )
        for record in data["questions"]
        if options.question_kind in ("all", record["kind"])
    ]
    return Corpus(questions=questions)


DEFINITION = Definition(
    name="plugin_example",
    version=1,
    tasks=[TaskSpec("plugin_example")],
    load=load,
    options=ExampleOptions,
    method=Direct,
    templates={"first": PROMPT},
    generation={"max_gen_toks": 64},
)
