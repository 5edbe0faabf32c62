"""`generate hct`, `generate long` and `generate questions`."""

import argparse
from pathlib import Path
from typing import Any


def add_to(commands: Any) -> None:
    kinds = commands.add_parser("generate", help="write a fresh question set").add_subparsers(
        dest="kind", required=True
    )
    hct = kinds.add_parser("hct", help="human-centric tables: nested headers and subtotals")
    long = kinds.add_parser("long", help="long, related tables, or questions about your own")
    questions = kinds.add_parser("questions", help="what an analyst would ask of your own files or database")
    for kind in (hct, long, questions):
        kind.add_argument("--out", type=Path, required=True, metavar="DIR")
        kind.add_argument("--seed", type=int, default=0)
        kind.add_argument("--count", type=int, help="the number of questions")
        kind.add_argument("--force", action="store_true", help="write into a folder that is not empty")
        kind.set_defaults(handler=_generate)
    hct.add_argument(
        "--domain", type=Path, action="append", default=[], help="a domain file or folder, in place of ours"
    )
    hct.add_argument("--layout", action="append", default=[], metavar="KNOB=A,B", help="such as row_format=indent")
    hct.add_argument("--images", action="store_true", help="also write each table as a PNG")
    long.add_argument("--tokens", type=int, help="the length of each question's tables in Markdown; 8000 by default")
    long.add_argument("--from", dest="source", type=Path, metavar="CSV_FOLDER", help="ask about these tables")
    long.add_argument("--tokenizer", help="measure --tokens with this tokenizer, in place of the built-in estimate")
    questions.add_argument(
        "--from", dest="source", type=Path, required=True, metavar="PATH", help="a folder, a table file or a database"
    )
    questions.add_argument(
        "--types", default="", metavar="A,B", help="of count, sum, average, group, top, share, change and join"
    )


def _generate(given: argparse.Namespace) -> None:
    from table_evals.generators import sets
    from table_evals.report.scores import printable

    common = (given.out, given.seed, sets.DEFAULT_COUNTS[given.kind] if given.count is None else given.count)
    if given.kind == "hct":
        layout = {knob: values.split(",") for knob, _, values in (entry.partition("=") for entry in given.layout)}
        notes = sets.generate_hct(*common, domains=given.domain, layout=layout, images=given.images, force=given.force)
    elif given.kind == "questions":
        types = given.types.replace(",", " ").split()
        notes = sets.generate_questions(*common, source=given.source, types=types, force=given.force)
    else:
        notes = sets.generate_long(
            *common, tokens=given.tokens, source=given.source, tokenizer=given.tokenizer, force=given.force
        )
    print(printable(f"Wrote {given.out}: " + "\n".join(notes)))
