"""Generated data of the size and shape of LongTableBench, SciTaRC and LongDA."""

import json
from pathlib import Path
from random import Random

from table_evals.dataset_builders.longtablebench import QUESTION_TYPES, question_file
from table_evals.files import write_json, write_text
from table_evals.generators.long import invented_tables
from table_evals.generators.writer import csv_text
from table_evals.runtime.tokens import Tokenizer

# The release's single records, dialogues and dialogue turns; and our guess at its tables' tokens in Markdown.
_TIERS = {
    "8k": (269, 295, 865, 2_000, 8_000),
    "32k": (166, 61, 181, 8_000, 32_000),
    "128k": (106, 56, 184, 32_000, 100_000),
}
_RECORDS_PER_DATABASE = 4  # a guess too


def longtablebench(data: Path) -> None:
    root, rng = data / "longtablebench", Random(0)
    for length, (singles, dialogues, turns, least, most) in _TIERS.items():
        names = []
        for number in range((singles + dialogues) // _RECORDS_PER_DATABASE):
            tables = invented_tables.invent(
                number, rng.randint(least, most), Tokenizer().count, rng, linked=True, respelt=False
            )
            for table, _ in tables:
                write_text(root / "datasets" / "tables" / length / str(number) / f"{table.name}.csv", csv_text(table))
            names.append(tables[0][0].name)
        for kind, count, answers in (("single", singles, singles), ("multi", dialogues, turns)):
            records = []
            for number in range(count):
                database, size = rng.randrange(len(names)), answers // count + (number < answers % count)
                asked = [
                    {"question": f"Question {length} {kind} {number}, part {n}: which rows?", "answer": ["x"]}
                    for n in range(size)
                ]
                record = {"question_id": str(number), "question_type": rng.choice(QUESTION_TYPES), "db_path": length}
                tables_used = {
                    "db_id": str(database),
                    "highlighted_table": [names[database]],
                    "is_multi_table": rng.random() < 0.4,
                }
                records.append(record | tables_used | ({"QA": asked} if kind == "multi" else asked[0]))
            write_json(root / question_file(length, kind), records)


def scitarc(data: Path, count: int) -> None:
    mini = Path(__file__).parents[1] / "tests" / "cases" / "scitarc" / "mini" / "scitarc_dataset.json"
    records = json.loads(mini.read_text(encoding="utf-8"))
    copies = [records[n % len(records)] | {"question": f"Question {n}?", "paper": str(n // 2)} for n in range(count)]
    write_json(data / "scitarc" / "scitarc_dataset.json", copies)


def longda(data: Path, survey: Path) -> None:
    """Write 30 blocks about one real survey."""
    rows = "".join(f"{survey.name},Block {block},1,How many?,single_number,,1\n" for block in range(30))
    write_text(
        data / "longda" / "benchmark.csv",
        "survey,source,internal_id,query,answer_structure,additional_info,answer\n" + rows,
    )
    (data / "longda" / survey.name).symlink_to(survey)
