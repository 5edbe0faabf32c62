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
        "--from",
        dest="source",
        required=True,
        metavar="PATH",
        help="a folder, a table file, a SQLite or DuckDB file, or a postgresql:// address",
    )
    questions.add_argument(
        "--types",
        default="",
        metavar="A,B",
        help="of count, sum, average, group, top, share, change, join, product, having, anti_join and subquery",
    )
    questions.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="A,B",
        help="what no question or prompt may use: TABLE, TABLE.COLUMN or *.COLUMN",
    )
    for kind in (long, questions):
        kind.add_argument("--sheet", help="read only this sheet of each workbook")
        kind.add_argument("--range", metavar="B3:F20", help="read only these cells of each workbook's sheet")
        kind.add_argument("--header", type=int, choices=range(100), metavar="N", help="header rows; 0 for none")


def _generate(given: argparse.Namespace) -> None:
    from table_evals.generators import sets
    from table_evals.generators.own_files import FileParts
    from table_evals.report.scores import printable

    common = (given.out, given.seed, sets.DEFAULT_COUNTS[given.kind] if given.count is None else given.count)
    if given.kind == "hct":
        layout = {knob: values.split(",") for knob, _, values in (entry.partition("=") for entry in given.layout)}
        notes = sets.generate_hct(*common, domains=given.domain, layout=layout, images=given.images, force=given.force)
    elif given.kind == "questions":
        types = given.types.replace(",", " ").split()
        exclude = [name.strip() for names in given.exclude for name in names.split(",") if name.strip()]
        parts = FileParts(given.sheet, given.range, given.header)
        notes = sets.generate_questions(
            *common, source=given.source, types=types, exclude=exclude, parts=parts, force=given.force
        )
    else:
        parts = FileParts(given.sheet, given.range, given.header)
        notes = sets.generate_long(
            *common, tokens=given.tokens, source=given.source, parts=parts, tokenizer=given.tokenizer, force=given.force
        )
    print(printable(f"Wrote {given.out}: " + "\n".join(notes)))
