"""Question sets and pipelines whose scores are known, for tests of decisions."""

import random
import re

import table_evals
from support import write_set

CUSTOM = "table_evals_custom"


def numbers(folder, count, tables=1, cluster=None):
    """Write a set whose question `n` has the answer `n`."""
    questions = [
        {"id": f"q{n}", "tables": f"t{n % tables}.csv", "question": f"What is number {n}?", "answer": n}
        | ({"cluster": cluster(n)} if cluster else {})
        for n in range(count)
    ]
    return write_set(folder, questions, {f"t{n}.csv": f"a,b\n{n},2\n" for n in range(tables)})


def number_in(text):
    return int(re.findall(r"number (\d+)\?", text)[-1])


def right_on(share):
    """Return a function from a text to its reply. One with a larger share is right wherever a smaller one is."""

    def reply(text):
        number = number_in(text)
        return f"[{number if random.Random(number).random() < share else -1}]"

    return reply


def run(data, out, reply, **options):
    """Evaluate a function of the question's text. Returns its figures, and the ids that it was asked."""
    asked = []

    def pipeline(turn):
        asked.append(turn.id)
        return reply(turn.text)

    return table_evals.evaluate(pipeline, CUSTOM, data=data, out=out, **options)[CUSTOM], asked
