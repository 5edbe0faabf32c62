"""For tests of the ways of asking."""

import json

from support.models import Chat, evaluate
from table_evals.core import registry
from table_evals.core.docs import from_doc
from table_evals.core.grading import grade
from table_evals.results.logs import check_recording

TOWNS = 'town,code,people\nOslo,007,"1,200"\nBern,012,300\nRiga,031,50\n'
SAMPLING = {"gen_kwargs": {"temperature": 0.7}}


def block(code, language="sql"):
    return f"```{language}\n{code}\n```"


def last_user(prompt):
    """Return the last message of a prompt that `Chat` got."""
    return prompt.rpartition("<user> ")[2].removesuffix("\n<assistant> ")


def last_question(prompt):
    return prompt.rpartition("Question: ")[2].partition("\n")[0]


def ask(folder, reply, window=None, harness=None, **options):
    """Run a question set. Returns lm-eval's results, and the model."""
    model = Chat(reply, window)
    return evaluate("table_evals_custom", model, data=folder, harness=harness, **options), model


def items(results):
    """Return a run's scored items by id, read from its samples as `score` reads them."""
    found = {}
    for sample in (sample for samples in results["samples"].values() for sample in samples):
        definition = registry.definition(sample["doc"]["benchmark"])
        recording = json.loads(sample["resps"][0][0])
        check_recording(recording)
        graded = grade(definition, from_doc(definition.question, sample["doc"]), definition.read(recording))
        found |= {item.id: item for item in graded}
    return found
