"""Invented data in the layouts of AIT-QA, FinQA, HiTab, TableBench and DABench."""

import io
import json
import zipfile

from support import classic_fixture


def _lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def _cell_question(number, table, question, answer):
    kinds = {"type": "Table-driven", "row_hierarchy_needed": "Yes", "paraphrase_group": ""}
    return {"id": f"q-{number}", "table_id": table, "question": question, "answers": [answer]} | kinds


AITQA = {
    "raw_data/aitqa_tables.jsonl": _lines(
        [
            {
                "id": "tab-0",
                "column_header": [["Year ended", "2031"], ["Year ended", "2030"], ["Change"]],
                "row_header": [["Costs", "Fuel"], ["Costs", "Wages"]],
                "data": [["$7,426", "$7,100", "4.6%"], ["950", "975", "(2.6)%"]],
            },
            {"id": "tab-1", "column_header": [["Group"], ["Staff"]], "row_header": [], "data": [["Pilots", "12"]]},
        ]
    ),
    "raw_data/aitqa_questions.jsonl": _lines(
        [
            _cell_question(0, "tab-0", "What did fuel cost in 2031?", "$7,426"),
            _cell_question(1, "tab-0", "How did wages change?", "(2.6)%"),
            _cell_question(2, "tab-1", "Which group has 12 staff?", "Pilots"),
        ]
    ),
}


def _calculation(page, rent, question, answer, program):
    asked = {"question": question, "exe_ans": answer, "program": program, "answer": "a secret", "gold_inds": "a secret"}
    texts = {"pre_text": ["rent rose ."], "post_text": ["in millions ."], "table": [["", "2031"], ["rent", rent]]}
    return {"id": f"{page}-1", "filename": page, "qa": asked} | texts


FINQA = {
    "dataset/test.json": json.dumps(
        [
            _calculation("A/1.pdf", "$ 9", "by what percent did rent rise?", 0.28571, "subtract(9, 7), divide(#0, 7)"),
            _calculation("B/2.pdf", "$ 5", "was rent above 4?", "yes", "greater(5, 4)"),
        ]
    ),
    "dataset/dev.json": json.dumps([_calculation("C/3.pdf", "$ 6", "what is twice the rent?", 12, "add(6, 6)")]),
    "dataset/train.json": json.dumps(
        [
            _calculation("D/4.pdf", "$ 8", "what is half the rent?", 4, "divide(8, 2)"),
            _calculation("E/5.pdf", "$ 9", "what is a third of the rent?", 3, "divide(9, 3)"),
        ]
    ),
}


def _statistics(figure):
    nested = [{"column_index": 0, "children": []}] if figure == "10" else []
    return {
        "title": "farms by region ",
        "texts": [["region", "farms", ""], ["", "2030", "2031"], ["north", "7", figure], ["east", "15", "22"]],
        "merged_regions": [
            {"first_row": 0, "last_row": 1, "first_column": 0, "last_column": 0},
            {"first_row": 0, "last_row": 0, "first_column": 1, "last_column": 5},
        ],
        "top_root": {"column_index": -1, "children": [{"column_index": 1, "children": []}]},
        "left_root": {"column_index": -1, "children": [{"column_index": 0, "children": nested}]},
        "top_header_rows_num": 3,
    }


def _hitab_tables():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, figure in {"1": "9", "2": "10", "3": "11", "copy_of_1": "9"}.items():
            archive.writestr(zipfile.ZipInfo(f"tables/raw/{name}.json"), json.dumps(_statistics(figure)))
            archive.writestr(zipfile.ZipInfo(f"tables/hmt/{name}.json"), "another layout")
    return packed.getvalue()


def _nested_question(name, table, question, answer, aggregation="none"):
    about = {"aggregation": [aggregation], "table_source": "statcan", "sub_sentence": "a secret"}
    return {"id": name, "table_id": table, "question": question, "answer": answer} | about


_SHARE = _nested_question("a", "1", "what percent of 2030's farms were in the north?", [0.318182], "div")
_REGIONS = _nested_question("b", "2", "which regions have farms?", ["north", "east"])
HITAB = {
    "data/tables.zip": _hitab_tables(),
    "data/test_samples.jsonl": _lines([_SHARE, _REGIONS]),
    "data/test_samples_qualitycheck.jsonl": _lines([_SHARE | {"question": [0.318182]}, _REGIONS]),
    "data/dev_samples.jsonl": _lines([_nested_question("c", "3", "how many farms had the east in 2031?", [22])]),
    "data/train_samples.jsonl": _lines(
        [
            _nested_question("d", "3", "how many farms had the north in 2031?", [11]),
            _nested_question("e", "copy_of_1", "how many farms had the north in 2030?", [7]),
        ]
    ),
}


def _bench_rows(prompt):
    rows = []
    for name, ships, question, answer, kinds in [
        ("a", 12, "How many ships are there?", "19", ("NumericalReasoning", "Aggregation", None)),
        ("a", 12, "Describe the ports.", "Aldmoor is the busier port.", ("DataAnalysis", "DescriptiveAnalysis", None)),
        ("c", 21, "Draw the ships.", "y_references = [[21, 7]]", ("Visualization", "ChartGeneration", "bar")),
    ]:
        table = {"columns": ["port", "ships"], "data": [["Aldmoor", ships], ["Brisk", 7]]}
        row = {"id": name, "table": table, "question": question, "answer": answer, "instruction_type": prompt}
        row |= dict(zip(("qtype", "qsubtype", "chart_type"), kinds, strict=True))
        rows.append(row | {"instruction": f"The {prompt} prompt.\n{table}\nQuestion: {question}"})
    return _lines(rows)


TABLEBENCH = {f"TableBench_{prompt}.jsonl": _bench_rows(prompt) for prompt in ("DP", "TCoT", "SCoT", "PoT")}


def _analysis(number, file, question):
    about = {"constraints": "Round to one decimal.", "format": "@mean[x]", "level": "easy", "concepts": ["Means"]}
    return {"id": number, "question": question, "file_name": file} | about


ODD_CSV = b"\xef\xbb\xbfname,age\rAda,30\rBo,45\r"
DABENCH = {
    "examples/DA-Agent/data/da-dev-questions.jsonl": _lines(
        [_analysis(0, "2015.csv", "What is the mean age?"), _analysis(5, "Credit.csv", "What is the mean debt?")]
    ),
    "examples/DA-Agent/data/da-dev-labels.jsonl": _lines(
        [
            {"id": 0, "common_answers": [["mean", "37.5"]]},
            {"id": 5, "common_answers": [["mean", "2.0"], ["trend", "falling"]]},
        ]
    ),
    "examples/DA-Agent/data/da-dev-tables/2015.csv": ODD_CSV,
    "examples/DA-Agent/data/da-dev-tables/Credit.csv": "debt\n3\n1\n",
}
FILES = {"aitqa": AITQA, "finqa": FINQA, "hitab": HITAB, "tablebench": TABLEBENCH, "dabench": DABENCH}


def write(folder):
    classic_fixture.write(folder, FILES)
