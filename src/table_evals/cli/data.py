"""`build`, `check` and `export`: the commands that read or write datasets."""

import argparse
from pathlib import Path
from typing import Any

from table_evals.cli.sources import named_values
from table_evals.errors import InputError
from table_evals.options import METHODS, TABLE_FORMATS

_SHOWN = 6000  # characters of the example prompt


def add_to(commands: Any) -> None:
    build = commands.add_parser("build", help="write a dataset as Parquet with a card, or a metric as a Space")
    build.add_argument("name", metavar="NAME", help="a benchmark, a task, a metric, or a question set's folder")
    build.add_argument("--metric", action="store_true", help="write the benchmark's metric, and not its dataset")
    build.add_argument("--out", type=Path, required=True, metavar="DIR")
    build.add_argument("--config", action="append", default=[], help="only this configuration; may be repeated")
    build.add_argument("--format", help="the tables' rendering, where the dataset has a choice")
    build.add_argument("--data", type=Path, metavar="DIR", help="the question set, where NAME is its task")
    build.add_argument("--option", action="append", default=[], metavar="NAME=VALUE", help="such as count=500")
    build.add_argument("--trainer", choices=["trl", "verl"], help="write the rows that this trainer takes")
    build.add_argument("--push", metavar="REPO", help="upload to this repository on the Hugging Face Hub")
    build.add_argument("--private", action="store_true", help="with --push: make a new repository private")
    build.add_argument("--force", action="store_true", help="write into a folder that holds other files")
    build.set_defaults(handler=_build)

    check = commands.add_parser("check", help="validate a question set, and show one prompt")
    check.add_argument("folder", type=Path, metavar="DIR")
    check.add_argument("--format", default="md", help=f"{', '.join(TABLE_FORMATS)}, image or none")
    check.add_argument("--method", choices=METHODS, help="whose prompt is shown; direct, or sql for a database")
    check.add_argument("--id", help="the question whose prompt is shown; by default the first")
    check.set_defaults(handler=_check)

    export = commands.add_parser("export", help="write fine-tuning data")
    export.add_argument("target", choices=["llamafactory"])
    export.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a dataset_info.json there is merged into"
    )
    source = export.add_mutually_exclusive_group()
    source.add_argument(
        "--subset", action="append", help="of a benchmark: real, synthetic or mixed; by default all three"
    )
    source.add_argument("--data", type=Path, metavar="DIR", help="a question set, in place of a benchmark")
    export.add_argument("--format", help="the tables' rendering; for a question set also image")
    export.set_defaults(handler=_export)


def _build(arguments: argparse.Namespace) -> None:
    from table_evals.core import registry
    from table_evals.files import claim_folder
    from table_evals.hub import publishing
    from table_evals.hub.metric_specs import buildable_metrics, find_metric, metric_names

    out = arguments.out
    name = arguments.name
    options = named_values(arguments.option) | ({"data": arguments.data} if arguments.data else {})
    is_metric = arguments.metric or (name in buildable_metrics() and name not in publishing.buildable())
    if is_metric:
        name = find_metric(name)[1].name
    usual = [*publishing.buildable(), *buildable_metrics()]
    if name not in (*usual, *registry.tasks()) and Path(name).is_dir():
        options["data"] = name
        name = registry.own_data_task().spec.name
    if name in metric_names() and name not in (buildable_metrics() if is_metric else (*usual, *registry.tasks())):
        raise InputError(f"{name} has no card, so it cannot be built. Use table_evals.load_metric({name!r}).")
    if not is_metric:
        registry.benchmark_of("dataset or metric", name, usual)
    elif options or arguments.trainer:
        raise InputError(f"{name} is a metric, and takes no --data, --option or --trainer.")
    claim_folder(out, force=arguments.force or publishing.is_ours(out))
    if not is_metric:
        written = publishing.write_dataset(
            name, out, arguments.config, arguments.format, options=options, trainer=arguments.trainer
        )
        print(f"Wrote {len(written)} files to {out}: {', '.join(written)}")
    else:
        written = publishing.write_metric(name, out, arguments.push)
        print(f"Wrote {len(written)} files to {out}.")
    if arguments.push:
        address = publishing.push(out, written, arguments.push, space=is_metric, private=arguments.private)
        print(f"Uploaded to {address}")


def _check(arguments: argparse.Namespace) -> None:
    from table_evals.api import DatabaseTables
    from table_evals.core import registry
    from table_evals.core.task import Task
    from table_evals.report.scores import abridged
    from table_evals.tables.spreadsheet import printable
    from table_evals.tables.table import MAX_CELLS, TooManyCells, counted

    options = {"data": arguments.folder, "format": arguments.format, "method": arguments.method}
    task = Task(*registry.own_data_task(), options)
    has_databases = any(isinstance(table, DatabaseTables) for one in task.questions for table in one.tables)
    if has_databases and arguments.method is None and arguments.format != "image":
        task = Task(*registry.own_data_task(), {**options, "method": "sql"})
        print("The set has a database, so this is the prompt of --method sql.")
    questions = task.questions
    try:
        task.method.read_tables(questions)
    except TooManyCells:
        if arguments.method:
            raise
        task = Task(*registry.own_data_task(), {**options, "format": "md", "method": "sql"})
        task.method.read_tables(questions)
        print(f"A table has more than the {MAX_CELLS:,} cells that a prompt can take. Run with --method sql or python.")
    shown = questions[0] if arguments.id is None else task.by_id.get(arguments.id)
    if shown is None:
        raise InputError(f"{arguments.folder} has no question with the id {arguments.id!r}.")
    shown_tables = {table.key: table for question in questions for table in question.tables}.values()
    parts = [table.part for table in shown_tables if isinstance(table, DatabaseTables)]
    relations = {(part.database.address, relation.name) for part in parts for relation in part.with_rows}
    tables = len(shown_tables) - len(parts) + len(relations)
    dialogues = sum(len(question.turns) > 1 for question in questions)
    facets = dict.fromkeys(name for question in questions for name in question.facets)
    sizes = f"{counted(len(questions), 'question')} ({counted(dialogues, 'dialogue')}) on {counted(tables, 'table')}"
    print(f"The question set is valid: {sizes}.")
    print(printable(f"Breakdowns: {', '.join(facets) or 'none'}."))
    for message in task.method.first_request(shown).messages:
        role = f"{message.role}, with an image" if message.image else message.role
        print(printable(f"\n--- {role} ---\n{abridged(message.content, _SHOWN)}"))
    print(printable(f"\n--- the answer to question {shown.id} ---\n{shown.turns[0].gold}"))


def _export(arguments: argparse.Namespace) -> None:
    from table_evals.hub import llama_factory

    index = llama_factory.read_index(arguments.out)
    sets, notes = llama_factory.training_sets(arguments.subset or [], arguments.data, arguments.format)
    print(*notes, *llama_factory.write(sets, arguments.out, index), sep="\n")
