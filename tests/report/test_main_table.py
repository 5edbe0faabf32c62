"""A paper's main table: models by benchmarks."""

import re
import shutil
import subprocess
import zipfile

import pytest

from support import json_lines, write_lines
from support.models import oracle
from table_evals.core import registry
from table_evals.results import published

TASKS = "wikitq,tabfact,tatqa,hitab"


def cells(markdown):
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in markdown.splitlines() if line.startswith("| ")]


@pytest.fixture
def whole(monkeypatch):
    """The tiny sets pass for whole, pinned ones."""
    monkeypatch.setattr(published, "is_pinned", lambda revision: True)
    for task, count in {"wikitq": 4, "tabfact": 4, "tatqa": 3, "hitab": 2}.items():
        monkeypatch.setitem(registry.definition(task).published.items, task, count)


@pytest.fixture
def runs(stored_run):
    """`base` is right on half of TabFact and a quarter of WikiTQ. `tuned` reasons, and is right on all."""
    golds = {task: oracle(task, registry.definition(task).write_gold) for task in TASKS.split(",")}
    marks = {"tabfact": "statement", "tatqa": "report_table", "hitab": "statistics_table"}

    def right(prompt):
        return golds[next((task for task, mark in marks.items() if mark in prompt), "wikitq")](prompt)

    return [
        stored_run("base", "Answer: yes", "--label", "Base-7B-Instruct", tasks=TASKS),
        stored_run("tuned", right, "--label", "Tuned-7B", "--method", "cot", tasks=TASKS),
    ]


def test_it_has_a_column_for_each_task_the_mean_the_gain_and_the_methods(runs, cli):
    printed = cli("score", *runs, "--markdown")
    header, base, tuned = cells(printed)
    assert sorted(header[2:-2]) == ["HiTab: Acc.", "TAT-QA: EM", "TabFact: Acc.", "WikiTQ: Acc."]
    assert (header[:2], header[-2:]) == (["Model", "Method"], ["Avg.", "Gain"])
    assert (base[:2], base[-2:]) == (["Base-7B-Instruct", "Direct"], ["18.8", "-"])
    assert (tuned[:2], tuned[-2:]) == (["Tuned-7B", "CoT"], ["**100.0**", "+81.2"])
    assert "!" not in printed and "Gain is over Base-7B-Instruct." in printed
    assert cells(cli("score", *runs, "--markdown", "--baseline", runs[1]))[1][-1] == "-81.2"
    assert "Valid values: Base-7B-Instruct, Tuned-7B" in cli("score", *runs, "--latex", "--baseline", "x", fails=True)


def test_a_run_that_lacks_a_task_gets_no_mean(runs, stored_run, cli):
    part = stored_run("part", "Answer: true", tasks="tabfact")
    assert cells(cli("score", *runs, part, "--markdown"))[3][-2:] == ["-", "-"]


def test_runs_on_other_items_are_not_ranked_and_their_footnote_has_no_hash(runs, stored_run, cli):
    printed = cli("score", runs[1], stored_run("few", "Answer: true", "--limit", 1, tasks=TASKS), "--latex")
    visible = "\n".join(line for line in printed.splitlines() if not line.startswith("%"))
    assert "textbf" not in visible and "! Not comparable, as the runs differ in: items." in visible
    assert not re.search("[0-9a-f]{8}", visible)


def test_published_rows_are_chosen_set_apart_and_never_in_another_metrics_column(runs, cli, whole):
    printed = cli("score", *runs, "--markdown", "--published", "table-r1-zero-7b,TAPEX")
    header, _, _, apart, first, second = cells(printed)
    assert apart[0].startswith("*Published") and "a judge" in printed.partition("‡ was scored by")[2]
    assert {name: cell for name, cell in zip(header, first, strict=True) if cell not in ("", "-")} == {
        "Model": "Table-R1-Zero-7B",
        "WikiTQ: Acc.": "79.8‡",
        "TabFact: Acc.": "87.6‡",
        "HiTab: Acc.": "78.1‡",
    }
    assert second[0] == "TAPEX" and len(cells(cli("score", *runs, "--markdown"))) == 7
    assert len(cells(cli("score", *runs, "--markdown", "--published", "none"))) == 3
    assert "Table-R1" not in cli("score", *runs, "--markdown", "--metrics", "f1_corrected", "--published", "all")
    assert "Unknown published model" in cli("score", *runs, "--latex", "--published", "nobody", fails=True)


def test_a_published_score_stands_only_under_its_own_rules_where_both_are_shown(runs, cli, whole):
    rows = cells(cli("score", *runs, "--markdown", "--metrics", "paper,corrected", "--published", "TAPEX"))
    assert [(name, cell) for name, cell in zip(rows[0], rows[-1], strict=True) if cell[:1].isdigit()] == [
        ("TabFact: Accuracy (paper)", "84.2")
    ]


def test_a_perturbed_run_that_lost_questions_is_not_ranked_and_has_no_gain(stored_run, cli):
    plain = stored_run("plain", "Answer: 1", tasks="hitab,aitqa")
    shuffled = stored_run("shuffled", "Answer: 31.8%", "--perturb", "shuffle_rows", tasks="hitab,aitqa")
    printed = cli("score", plain, shuffled, "--markdown")
    header, first, second = cells(printed)
    assert (first[1], second[1]) == ("Direct", "Direct, shuffle_rows") and "plain on" not in printed
    assert (second[header.index("HiTab: Acc.")], second[-1]) == ("100.0 !", "-")


def test_a_users_own_prompts_are_named(runs, stored_run, cli, tmp_path):
    (tmp_path / "prompts" / "hitab").mkdir(parents=True)
    (tmp_path / "prompts" / "hitab" / "system.jinja").write_text("Answer.")
    own = stored_run("own", "Answer: 1", "--prompts", tmp_path / "prompts", tasks="hitab")
    assert cells(cli("score", own, runs[1], "--markdown"))[1][1] == "Direct, own prompts"


def test_tasks_that_ask_the_same_questions_add_no_evidence_to_the_mean(own_data, stored_run, cli):
    asked = {"answer": [7], "aggregation": ["none"], "table_source": "nsf"}
    lines = [asked | {"id": str(n), "table_id": str(n), "question": f"q{n}?"} for n in range(40)]
    with zipfile.ZipFile(own_data / "hitab/data/tables.zip", "a") as archive:
        table = archive.read("tables/raw/1.json")
        for n in (0, *range(4, 40)):
            archive.writestr(f"tables/raw/{n}.json", table)
    for name in ("test_samples", "test_samples_qualitycheck"):
        write_lines(own_data / f"hitab/data/{name}.jsonl", lines)
    tasks = "hitab,hitab_qualitycheck"
    weak = stored_run("weak", lambda prompt: "1" if re.search(r"q[0-3]\?", prompt) else "Answer: 7", tasks=tasks)
    assert (
        cells(cli("score", weak, stored_run("strong", "Answer: 7", tasks=tasks), "--markdown"))[1][2:5] == ["90.0"] * 3
    )


def test_scores_by_other_scorers_are_not_sorted_in_among_ours(runs, cli, whole):
    ours, apart = (
        cli("score", runs[0]).partition("wikitq: published scores\n")[2].split("wikitq: published scores by other")
    )
    assert "yours" in ours and "Dater" in ours and "Table-R1" not in ours and "a judge" in apart
    (line,) = (line for line in json_lines(cli("score", runs[0], "--json")) if line["task"] == "wikitq")
    assert [score["scorer"] for score in line["published"]["scores"]] == ["a judge", None, None]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
@pytest.mark.parametrize("flags", [(), ("--metrics", "paper,corrected", "--intervals")])
def test_it_fits_a_page_of_article(runs, cli, tmp_path, whole, flags):
    table = cli("score", *runs, "--latex", *flags)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n\\begin{{table}}\n{table}\\end{{table}}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-1500:]
