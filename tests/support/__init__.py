import base64
import gzip
import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"


def cases(name):
    with (CASES / name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def case_id(case):
    return case["id"]


EXAMPLE = ROOT / "examples" / "bakery"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line.startswith("{")]


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def write_set(folder, questions, tables=None):
    """Write a question set. A question has the table t.csv unless it names its own."""
    write_lines(folder / "questions.jsonl", [{"tables": "t.csv"} | question for question in questions])
    (folder / "tables").mkdir(exist_ok=True)
    for name, text in (tables or {"t.csv": "a,b\n1,2\n"}).items():
        (folder / "tables" / name).write_text(text, encoding="utf-8")
    return folder


def readable(path):
    """Return a file's text, and after it whatever it holds in gzip and base 64, as a report does."""
    text = path.read_bytes().decode("utf-8", "replace")
    unpacked = [gzip.decompress(base64.b64decode(packed)).decode() for packed in re.findall(r"H4sI[\w+/]+=*", text)]
    return "\n".join([text, *unpacked])
