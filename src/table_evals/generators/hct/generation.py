"""`table-evals generate hct`: human-centric tables with questions, and an obfuscated twin of the set."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from itertools import count as counting
from pathlib import Path
from random import Random

from tqdm import tqdm

from table_evals.errors import InputError
from table_evals.generators.hct import layout, templates
from table_evals.generators.hct.domain import Domain, HeaderLayout, sql_column
from table_evals.generators.hct.pivot import Pivot, draw, obfuscate
from table_evals.generators.hct.templates import CellSelection
from table_evals.generators.hct.wording import word
from table_evals.generators.writer import SetWriter, add_table, answer, csv_text
from table_evals.tables import lossless
from table_evals.tables.image import render_png

_STYLES = {
    "grid": "table{border-collapse:collapse} th,td{border:1px solid;padding:5px;text-align:center}",
    "none": "th,td{padding:5px;text-align:left;vertical-align:top}",
}


def _base_table(database: sqlite3.Connection, pivot: Pivot) -> None:
    across, down = (
        [(*path, *[None] * (len(axis.names) - len(path))) for path in axis.paths]
        for axis in (pivot.columns, pivot.rows)
    )
    names = {sql_column(name): "TEXT" for name in (*pivot.columns.names, *pivot.rows.names)}
    rows = (
        (*column, *row, float(value))
        for row, values in zip(down, pivot.values, strict=True)
        for column, value in zip(across, values, strict=True)
    )
    add_table(database, "DBdata", names | {"Value": "NUMERIC"}, rows)


def _write(writer: SetWriter, name: str, pivot: Pivot, queries: Sequence[CellSelection], images: bool) -> None:
    table = layout.to_table(pivot, name)
    page = writer.table(f"{name}.html", lossless.html_page(table, _STYLES[pivot.knobs["borders"]]))
    writer.table(f"{name}.csv", csv_text(table))
    writer.table(f"{name}.md", f"{table.title}\n\n{lossless.BODIES['md'](table)}\n")
    if images:
        writer.table(f"{name}.png", render_png([table], borders=pivot.knobs["borders"] == "grid"))
    with closing(sqlite3.connect(":memory:")) as database:
        _base_table(database, pivot)
        shared = {"database": writer.database(name, database), "domain": pivot.domain.title}
        shared_properties = layout.properties(pivot)
        for query in queries:
            sql = templates.to_sql(query, pivot)
            writer.question(
                {"id": f"{name}--{query.template}", "tables": page, "question": word(query, pivot)}
                | {"answer": answer(database, sql), "ordered": query.template in templates.ORDERED, "sql": sql}
                | shared
                | {"template": query.template, "table_properties": shared_properties}
                | {"question_properties": templates.properties(query, pivot)}
            )


def generate(
    folder: Path, *, seed: int, count: int, domains: Sequence[Domain], knobs: HeaderLayout, images: bool = False
) -> list[str]:
    """Write `count` questions, and their twins under `obfuscated/`. Returns notes for the user."""
    plain, twin, skipped = SetWriter(folder), SetWriter(folder / "obfuscated"), Counter[int]()
    with tqdm(total=count, desc="Questions", unit="question", delay=2) as bar:
        for number in counting(1):
            rng = Random(f"hct/{seed}/{number}")  # a seed of its own, so that any table can be rebuilt alone
            pivot = draw(domains[(number - 1) % len(domains)], knobs, rng)
            drawn = {template: templates.draw(template, pivot, rng) for template in templates.TEMPLATES}
            skipped.update(template for template, query in drawn.items() if query is None)
            queries = [query for query in drawn.values() if query][: count - len(plain)]
            if not queries:
                raise InputError(f"The domain {pivot.domain.title!r} nests too deep for a question to name a cell.")
            _write(plain, f"table_{number}", pivot, queries, images)
            _write(twin, f"table_{number}", obfuscate(pivot, rng), queries, images)
            bar.update(len(queries))
            if len(plain) == count:
                break
    missed = {str(template): skipped[template] for template in sorted(skipped)}
    for writer in (twin, plain):
        writer.finish(generator="hct", seed=seed, tables=number, obfuscated=writer is twin, skipped_templates=missed)
    listed = ", ".join(f"template {template} on {tables}" for template, tables in missed.items())
    notes = [f"{count} questions on {number} tables, and an obfuscated twin in {twin.folder}."]
    return notes + ([f"Some tables cannot support every template, so these were left out: {listed}."] if missed else [])
