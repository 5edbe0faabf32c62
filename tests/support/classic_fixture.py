"""Invented data in the layouts of WikiTQ, TabFact, TAT-QA and FeTaQA."""

import json

WIKITQ = {
    "tagged/data/pristine-unseen-tables.tagged": "id\tutterance\tcontext\ttargetValue\ttargetCanon\ttargetCanonType\n"
    'nu-0\t"which" town is larger?\tcsv/200-csv/11.csv\tOslo\tOslo\tstring\n'
    "nu-1\twhich towns are listed?\tcsv/200-csv/11.csv\tOslo|Bern\tOslo|Bern\tstring\n"
    "nu-2\thow long was the term?\tcsv/200-csv/18.csv\t6 years\t6.0\tnumber\n"
    "nu-3\tdid ada serve?\tcsv/200-csv/18.csv\tyes\tyes\tstring\n",
    "misc/table-metadata.tsv": "contextId\ttitle\ncsv/200-csv/11.csv\tTowns\ncsv/200-csv/18.csv\tMayors\n",
    "csv/200-csv/11.csv": '"Town","People\nin all"\n"Oslo","1,200"\n"Bern \\"old\\" \\\\","300"\n',
    "csv/200-csv/18.csv": '"Mayor","Term"\n"Ada","6 years"\n',
}
TABFACT = {
    "tokenized_data/test_examples.json": json.dumps(
        {
            "1-1.html.csv": [["oslo have 1200 people", "bern be the largest"], [1, 0], "towns"],
            "2-2.html.csv": [["ada serve 6 year", "ada never serve"], [1, 0], "mayors"],
        }
    ),
    "data/simple_test_id.json": '["2-2.html.csv"]',
    "data/complex_test_id.json": '["1-1.html.csv"]',
    "data/small_test_id.json": '["2-2.html.csv"]',
    "data/all_csv/1-1.html.csv": 'town#people\r\noslo#1200\r\n"bern#300\r\n',
    "data/all_csv/2-2.html.csv": "mayor#term\r\nada#6\r\n",
}


def _asked(uid, question, answer, answer_type, scale=""):
    about = {"answer_from": "table", "req_comparison": False, "derivation": "a secret"}
    return {"uid": uid, "question": question, "answer": answer, "answer_type": answer_type, "scale": scale} | about


TATQA = {
    "dataset_raw/tatqa_dataset_test_gold.json": json.dumps(
        [
            {
                "table": {"uid": "t1", "table": [["", "2031", "2030"], ["Sales", "$48.6", "$53.8"]]},
                "paragraphs": [{"order": 2, "text": "Rent and wages rose."}, {"order": 1, "text": "In millions."}],
                "questions": [
                    _asked("a", "How did sales change?", -5.2, "arithmetic", "million"),
                    _asked("b", "What rose?", ["Rent", "wages"], "multi-span"),
                ],
            },
            {
                "table": {"uid": "t2", "table": [["Region", "Staff"], ["North", "0"]]},
                "paragraphs": [],
                "questions": [_asked("c", "How many regions are there?", "1", "count")],
            },
        ]
    )
}


def _open_question(number, rows, question, answer):
    titles = {"table_page_title": "Races", "table_section_title": " " if number % 2 else "Winners"}
    record = {"feta_id": number, "table_array": rows, "highlighted_cell_ids": [[1, 0]], "question": question}
    return json.dumps(record | titles | {"answer": answer}) + "\n"


FETAQA = {
    "data/fetaQA-v1_test.jsonl": _open_question(
        8, [["Year", "Winner", "Points"], ["2011", "Ada", "42"]], "Who won in 2011?", "Ada won in 2011 with 42 points. "
    )
    + _open_question(7, [["Boat", "Owner"], ["Tern", "Bo"]], "Who owns the Tern?", "The Tern belongs to Bo.")
}
FILES = {"wikitq": WIKITQ, "tabfact": TABFACT, "tatqa": TATQA, "fetaqa": FETAQA}


def write(folder, benchmarks=FILES):
    for benchmark, files in benchmarks.items():
        for name, text in files.items():
            path = folder / benchmark / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
