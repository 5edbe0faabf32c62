"""A tiny, invented data set in HCT-QA's layout."""

import gzip
import io
import json
import tarfile
import zipfile

from table_evals.tables.image import render_png
from table_evals.tables.table import Table

SYSTEM = "Answer from the table, with || between values."
TABLES = {
    "psa--1--1": "town,mills\nOslo,12\n",
    "psa--1--2": "town,mills\nTurku,7\n",
    "pak--2--1": "town,mills\nTurku,7\n",
}
QUESTIONS = {
    "psa--1--1--A0": ("Which town, and how many mills?", "{Oslo | 12}"),
    "psa--1--1--A1": ("Is there a mill in Oslo?", "Yes"),
    "psa--1--2--M0": ("How many mills has Turku?", "{7}"),
    "pak--2--1--A0": ("Which town has 7 mills?", "{Turku}"),
}
PAGE = (
    "<html><head><style>td {}</style></head><body><h1>Mills</h1><table><tr><td>{}</td></tr></table><script>x</script>"
)


def user_message(table, question):
    return f"Look.\nTable: \n`{table}` \n\nQuestion: \n`{question}`\n# OUTPUT: \n`Answer:"


def write_tar(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            data = content.encode() if isinstance(content, str) else content
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


def _real(root):
    tables = [
        {
            "table_id": table,
            "table_info": {"table_properties": {"Multi Level Column": False} | ({"Row Nesting": True} if n else {})},
            "questions": [
                {"question_id": key, "question": text, "gt": gold}
                | {"question_properties": {"Yes/No": gold == "Yes", "Rank Report Top": "2 " if n else False}}
                for key, (text, gold) in QUESTIONS.items()
                if key.startswith(table)
            ],
        }
        for n, table in enumerate(TABLES)
    ]
    prompts = [
        {"qa_id": key, "prompt": [{"role": "system", "content": SYSTEM}, {"role": "user", "content": user}]}
        for key, (text, _) in QUESTIONS.items()
        for user in [user_message(TABLES[key.rpartition("--")[0]].replace(",", "   "), text)]
    ]
    for name, text in {
        "qaps/realWorld_HCT_qaps.json.gz": json.dumps(tables),
        "prompts/realWorld_HCT-all_prompts.jsonl.gz": "\n".join(map(json.dumps, prompts)),
    }.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_bytes(gzip.compress(text.encode()))
    files = {table.replace("--", "_"): text for table, text in TABLES.items()}
    for form in ("csv", "md", "html"):
        members = {
            f"./{form}s/{name}.{form}": PAGE.replace("<td>{}", f"<td>{t}") if form == "html" else t
            for name, t in files.items()
        }
        write_tar(root / "tables" / f"{form}s.tar.gz", members)
    image = render_png([Table("t", [["town", "mills"], ["Oslo", "12"]])])
    write_tar(root / "tables" / "images_pt1.tar.gz", {"a/psa--1--1.PNG": image, "b/c/psa_1_2.png": image})


def write(root):
    _real(root / "datasets" / "realWorld_datasets")
    table, topics = (
        "Number_of_students_set1_1",
        root / "synthetic_data_generator" / "synthetic_data_per_semantic_template",
    )
    topics.mkdir(parents=True)
    with zipfile.ZipFile(topics / "_SYNTHETIC_BENCHMARK_Number_of_students.zip", "w") as archive:
        for folder, mark, label in (("original", "", "Art"), ("text_obfuscated", "_NONSEM", "AAkm")):
            asked = {
                "name": "template 14",
                "nlq": f"Which subject, {label}?",
                "sql": "SELECT 1",
                "sqlResult": f"{{{label}}}",
            }
            archive.writestr(f"{table}_QandA{mark}.json", json.dumps({"questions": [asked]}))
            for form in ("csv", "md", "html"):
                members = {f"./{form}s/{table}_HCT{mark}.{form}": f"{label},5"}
                write_tar(root / "datasets" / "synthetic_datasets" / folder / f"{form}s.tar.gz", members)
    held_out = json.dumps({"qap_id": "pak--2--1--A0", "gt": "{Turku}", "output": "Turku"})
    results = root / "results" / "model_responses_for_experiments_in_paper" / "finetuned_models.tar.gz"
    write_tar(results, {"finetuned_models/m--hctqa_real--results.jsonl": held_out})
