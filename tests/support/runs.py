"""Stored runs for tests, made quickly through `table-evals run`."""

import json

from support import json_lines, write_lines, write_set

CUSTOM = "table_evals_custom"


def towns(folder, count=6, answer="Oslo"):
    """Write a set in which each question has a table of its own, so that it can be sharded."""
    tables = {f"t{n}.csv": f"a,b\n{n},2\n" for n in range(count)}
    questions = [
        {"id": f"q{n}", "tables": f"t{n}.csv", "question": f"Town {n}?", "answer": answer} for n in range(count)
    ]
    return write_set(folder, questions, tables)


def scored(cli, *paths):
    return json_lines(cli("score", *paths, "--json"))


def edit_results(folder, change):
    """Change each task's metadata in the results files, in place."""
    for path in folder.rglob("results_*.json"):
        results = json.loads(path.read_text(encoding="utf-8"))
        for config in results["configs"].values():
            change(config["metadata"])
        path.write_text(json.dumps(results), encoding="utf-8")


def as_version_1(folder):
    """Rewrite a resume store as it was before checksums."""
    (path,) = (folder / "resume").rglob("*.jsonl")
    entries = json_lines(path.read_text(encoding="utf-8"))
    write_lines(path, [{"format": 1, "key": entry["key"], "value": entry["value"]} for entry in entries])
