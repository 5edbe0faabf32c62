"""A small benchmark that a test can vary, and a way to install one without pip."""

from table_evals.api import Corpus, Definition, GridTable, Metric, Question, Score, Scorer, Table, TaskSpec, Turn
from table_evals.methods import Direct

TOWNS = ("Oslo", "Bern", "Riga", "Graz")


def question(number, **changes):
    """Its gold is one of `TOWNS`, and two questions share a table."""
    table = GridTable(Table(f"t{number // 2}", [["town"], *([town] for town in TOWNS)]))
    turns = [Turn(f"Town {number}?", TOWNS[number % len(TOWNS)])]
    fields = {"id": f"q{number}", "cluster": f"t{number // 2}", "turns": turns, "tables": [table]}
    return Question(**fields | changes)


def loading(questions):
    return lambda task, options: Corpus(questions=questions)


def exact(reply, gold):
    return Score({"right": float(reply == gold)}, reply or None)


def scoring(score, metrics=None):
    return {"corrected": Scorer(metrics=metrics or [Metric("right")], score=score)}


def towns(**changes):
    fields = {
        "name": "towns",
        "version": 1,
        "tasks": [TaskSpec("towns")],
        "load": loading([question(number) for number in range(4)]),
        "method": Direct,
        "templates": {"first": "{{ tables }}{{ question }}", "next": "{{ question }}"},
        "scorers": scoring(exact),
    }
    return Definition(**fields | changes)


def install(folder, name, code):
    """Write a module, and the metadata of a package that names its `DEFINITION` as a plug-in."""
    (folder / f"{name}.py").write_text(code, encoding="utf-8")
    about = folder / f"{name}_package-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}-package\nVersion: 1.0\n", encoding="utf-8")
    (about / "entry_points.txt").write_text(f"[table_evals.benchmarks]\n{name} = {name}:DEFINITION\n", encoding="utf-8")
