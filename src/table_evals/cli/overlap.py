"""`overlap`: which test questions a model may have seen in training."""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from table_evals.hub.overlap import Overlap, SeenQuestion

_SHOWN = 100  # characters of a question


def add_to(commands: Any) -> None:
    overlap = commands.add_parser("overlap", help="find test questions whose table or wording is in training data")
    ours = "a task, a group or a question set's folder, with an optional :SPLIT"
    overlap.add_argument(
        "train", metavar="TRAIN", help=f"a JSONL, JSON, Parquet or CSV file, a folder of them, or {ours}"
    )
    overlap.add_argument("tests", nargs="+", metavar="TEST", help=ours)
    overlap.add_argument("--show", type=int, default=5, metavar="N", help="how many questions of each test to list")
    overlap.add_argument("--json", action="store_true", help="a line for each test, with every question that was found")
    overlap.set_defaults(handler=_overlap)


def _counts(found: "Overlap") -> list[str]:
    counts = [
        found.questions,
        sum(bool(one.table) for one in found.seen),
        sum(bool(one.wording) for one in found.seen),
        sum(bool(one.both) for one in found.seen),
        found.leaked_rows,
        found.leaked_tables,
    ]
    return [found.test, *(f"{count:,}" for count in counts)]


def _where(seen: "SeenQuestion") -> str:
    if seen.both:
        return f"Its table and its wording are in {seen.both}."
    parts = {"table": seen.table, "wording": seen.wording}
    return " ".join(f"Its {part} is in {place}." for part, place in parts.items() if place)


def _listing(found: "Overlap", most: int) -> Iterator[str]:
    """The questions that were trained on as they are come first."""
    if found.without_table:
        yield f"\n{found.test}: {found.without_table:,} questions show no table, so only their wording was sought."
    if found.near_rows:
        yield f"\n{found.test}: {found.near_rows:,} more training rows have a near copy of one of its tables."
    if found.seen and most > 0:
        yield f"\n{found.test}: {min(most, len(found.seen)):,} of {len(found.seen):,}. --json lists them all."
    for seen in sorted(found.seen, key=lambda one: (not one.both, not one.table))[: max(most, 0)]:
        yield f"  {seen.id}: {' '.join(seen.question.split())[:_SHOWN]}\n    {_where(seen)}"


def _text(overlaps: Sequence["Overlap"], most: int) -> str:
    from table_evals.report.scores import plain_table
    from table_evals.tables.spreadsheet import printable

    headers = ["test", "questions", "same table", "same wording", "both", "leaked rows", "leaked tables"]
    lines = [
        f"Searched {overlaps[0].training_rows:,} training rows.\n",
        plain_table(list(map(_counts, overlaps)), headers),
    ]
    return "\n".join([*lines, *(printable(line) for found in overlaps for line in _listing(found, most))])


def _overlap(arguments: argparse.Namespace) -> None:
    from table_evals.hub.overlap import overlap

    overlaps = overlap(arguments.train, arguments.tests)
    if arguments.json:
        print(*(json.dumps(asdict(found)) for found in overlaps), sep="\n")
    else:
        print(_text(overlaps, arguments.show))
