"""`build`, `check` and `export`: the commands that read or write datasets."""

import argparse
from pathlib import Path
from typing import Any

from table_evals.errors import choose
from table_evals.options import TABLE_FORMATS, Options

_SHOWN = 6000  # characters of the example prompt


def add_to(commands: Any) -> None:
    build = commands.add_parser("build", help="write a dataset as Parquet with a card, or a metric as a Space")
    build.add_argument(
        "name", metavar="NAME", help="hctqa, longtablebench, scitarc or longda; or a metric, such as hct_f1"
    )
    build.add_argument("--out", type=Path, required=True, metavar="DIR")
    build.add_argument("--config", action="append", default=[], help="only this configuration; may be repeated")
    build.add_argument("--format", help="HCT-QA: csv, md, html or image")
    build.add_argument("--push", metavar="REPO", help="upload to this repository on the Hugging Face Hub")
    build.add_argument("--private", action="store_true", help="with --push: make a new repository private")
    build.add_argument("--force", action="store_true", help="write into a folder that holds other files")
    build.set_defaults(handler=_build)

    check = commands.add_parser("check", help="validate a question set, and show one prompt")
    check.add_argument("folder", type=Path, metavar="DIR")
    check.add_argument("--format", default="md", help=f"{', '.join(TABLE_FORMATS)} or image")
    check.add_argument("--id", help="the question whose prompt is shown; by default the first")
    check.set_defaults(handler=_check)

    export = commands.add_parser("export", help="write fine-tuning data")
    export.add_argument("target", choices=["llamafactory"])
    export.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a dataset_info.json there is merged into"
    )
    source = export.add_mutually_exclusive_group()
    source.add_argument(
        "--subset", action="append", choices=("real", "synthetic", "mixed"), help="of HCT-QA; by default all three"
    )
    source.add_argument("--data", type=Path, metavar="DIR", help="a question set, in place of HCT-QA")
    export.add_argument("--format", help="the tables' rendering; for a question set also image")
    export.set_defaults(handler=_export)


def _build(arguments: argparse.Namespace) -> None:
    from table_evals.data.files import claim_folder
    from table_evals.hub import publishing
    from table_evals.hub.loading import DATASETS, METRICS

    name, out = choose("dataset or metric", arguments.name, (*DATASETS, *METRICS)), arguments.out
    claim_folder(out, force=arguments.force or publishing.is_ours(out))
    if name in METRICS:
        written = publishing.write_metric(name, out)
    else:
        written = publishing.write_dataset(name, out, arguments.config, arguments.format)
    print(f"Wrote {len(written)} files to {out}" + ("." if name in METRICS else f": {', '.join(written)}"))
    if arguments.push:
        address = publishing.push(out, written, arguments.push, space=name in METRICS, private=arguments.private)
        print(f"Uploaded to {address}")


def _check(arguments: argparse.Namespace) -> None:
    from table_evals.benchmarks.question_set.definition import QuestionSets
    from table_evals.errors import InputError
    from table_evals.report.scores import abridged, printable

    benchmark = QuestionSets({"kind": "custom"}, Options.parse({"data": arguments.folder, "format": arguments.format}))
    docs = benchmark.docs
    benchmark.read_all(docs, "Reading")
    doc = next((doc for doc in docs if arguments.id in (None, doc["id"])), None)
    if doc is None:
        raise InputError(f"{arguments.folder} has no question with the id {arguments.id!r}.")
    tables, dialogues = ({name for d in docs for name in d["tables"]}, sum(len(d["questions"]) > 1 for d in docs))
    print(f"The question set is valid: {len(docs):,} questions ({dialogues:,} dialogues) on {len(tables):,} tables.")
    print(printable(f"Breakdowns: {', '.join(dict.fromkeys(name for d in docs for name in d['facets'])) or 'none'}."))
    for message in benchmark.first_request(doc).messages:
        text = abridged(message.content, _SHOWN)
        print(printable(f"\n--- {message.role}{', with an image' * bool(message.image)} ---\n{text}"))
    print(printable(f"\n--- the answer to question {doc['id']} ---\n{doc['references'][0]}"))


def _export(arguments: argparse.Namespace) -> None:
    from table_evals.hub import export

    index, notes = export.read_index(arguments.out), list[str]()
    if arguments.data:
        sets = export.question_set(arguments.data, arguments.format, arguments.out, notes)
    else:
        sets = export.hctqa_sets(arguments.subset or list(export.MIXES), arguments.format, notes)
    print(*notes, *export.write(sets, arguments.out, index), sep="\n")
