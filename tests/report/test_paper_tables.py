"""Tables for papers, `compare` on many runs, and what the terminal shows."""

import re
import shutil
import subprocess
import sys

import pytest

from support import json_lines, write_lines, write_set
from support.models import oracle

NAMES = ("best", "near_50%", "*[far] & <b> #1")


@pytest.fixture
def three(tmp_path):
    """Three files of predictions on 40 tables. `far` fails only the hard half."""
    asked = [
        {"id": n, "tables": f"t{n}", "question": f"What is {n}?", "answer": n + 100, "level": ("easy", "hard")[n % 2]}
        for n in range(40)
    ]
    data = write_set(tmp_path / "set", asked, {f"t{n}.csv": f"a\n{n}\n" for n in range(40)})
    wrong = ((), (0,), range(1, 40, 2))
    paths = [
        write_lines(
            tmp_path / f"{name}.jsonl", [{"id": n, "prediction": 1 if n in own else n + 100} for n in range(40)]
        )
        for name, own in zip(NAMES, wrong, strict=True)
    ]
    return [*paths, "--task", "table_evals_custom", "--data", data]


def cells(markdown):
    return [line.strip("| ").split(" | ") for line in markdown.splitlines() if line.startswith("| ")]


def test_a_table_has_the_chosen_columns_the_best_in_bold_and_daggers(three, cli):
    printed = cli("score", *three, "--markdown", "--metrics", "exact_match", "--by", "level", "--no-intervals")
    assert [row[1:] for row in cells(printed)] == [
        ["Own questions: Exact match", "Level: easy (n=20)", "Level: hard (n=20)"],
        ["**100.0**", "**100.0**", "**100.0**"],
        ["97.5", "95.0", "**100.0**"],
        ["50.0†", "**100.0**", "0.0†"],
    ]
    assert "† is below the best" in printed
    assert "Valid values: paper, corrected, f1" in cli("score", *three, "--latex", "--metrics", "f2", fails=True)
    assert "are for --latex" in cli("score", *three, "--by", "level", fails=True)


def test_longtablebench_gives_its_papers_columns(stored_run, cli):
    run = stored_run("a", "[]", tasks="longtablebench")
    header, row = cells(cli("score", run, "--markdown", "--by", "paper"))
    figures = json_lines(cli("score", run, "--json"))[0]["paper_table"]["f1"]
    assert row[1:] == [f"{value if name == 'format_range' else 100 * value:.2f}" for name, value in figures.items()]
    assert header[1] == "LongTableBench, F1 (paper): Exact look-up" and {"Average", "LaTeX", "8k", "Dialogue"} < set(
        header
    )
    assert re.search(r"LongTableBench: \d+ of 6,671 items", cli("score", run, "--latex").partition("bottomrule")[2])
    assert cli("score", run, "--markdown", "--breakdowns") == cli("score", run, "--markdown", "--by", "paper")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_the_latex_compiles_and_keeps_names_as_text(three, cli, tmp_path):
    from pypdf import PdfReader

    three[1].write_text("".join(three[1].read_text().splitlines(keepends=True)[:-1]))  # so that it gets a footnote
    table = cli("score", *three, "--latex", "--by", "level")
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{table}\\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-1500:]
    text = "".join(PdfReader(tmp_path / "paper.pdf").pages[0].extract_text().split())
    assert all(words in text for words in ("*[far]&<b>#1", "50.0†", "50%", "noprediction"))
    assert r"\textbf{100.0}" in table


def test_compare_takes_many_runs_and_says_where_and_on_what_they_differ(three, cli):
    near, far = (line for line in json_lines(cli("compare", *three, "--json")) if line["metric"] == "f1")
    assert [(line["a_name"], line["b_name"]) for line in (near, far)] == [("best", NAMES[1]), ("best", NAMES[2])]
    hard, easy = far["groups"]
    assert (hard["group"], hard["difference"], easy["difference"]) == ("hard", -1, 0)
    assert hard["adjusted_p"] == pytest.approx(2 * hard["p_value"])
    printed = cli("compare", *three, "--changed", 1)
    assert re.search(r"question +What is 0\?\n +gold +100\n", printed) and "p allows for 2 tests" in printed


@pytest.mark.slow
def test_a_sweep_ends_in_one_screen(serve, tmp_path):
    flags = serve(lambda request: "" if len(str(request)) % 2 else "[]").flags()
    command = [
        sys.executable,
        "-m",
        "table_evals",
        "run",
        "--tasks",
        "longtablebench",
        *flags,
        "--gen_kwargs",
        "max_gen_toks=64",
    ]

    def lines(*more):
        done = subprocess.run(
            [*command, *more], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True, cwd=tmp_path
        )
        return [line for line in done.stdout.splitlines() if line.strip() and "%|" not in line]

    quiet = lines("--out", tmp_path / "a")
    assert len(quiet) <= 24 and f"Report: {tmp_path / 'a' / 'report.html'}" in quiet[-3:]
    assert re.search(r"items: unanswered \d+\.", "\n".join(quiet)) and not re.search("failed|fatal", "".join(quiet))
    loud = lines("--out", tmp_path / "b", "--verbosity", "INFO")
    assert len(loud) > 200 and not [line for line in loud if "do_sample" in line]


def test_help_groups_every_command_and_gives_examples():
    from table_evals.cli.main import parser

    top = parser()
    commands = top._subparsers._group_actions[0].choices
    assert all(f"\n  {name} " in top.format_help() for name in commands)
    assert re.search(r"how to ask:.*--method.*examples:", commands["run"].format_help(), re.DOTALL)


def test_a_papers_average_is_tested_and_a_users_groups_keep_their_names(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("TABLE_EVALS_DATA")  # or the records that these files lack would mark their scores
    record = {"question_type": "EM", "question": "q", "answer": ["a"]}
    paths = [
        write_lines(
            tmp_path / f"{name}.jsonl", [record | {"question_id": f"Single-{n}", "output_text": text} for n in range(9)]
        )
        for name, text in (("good", "['a']"), ("bad", "x"))
    ]
    header, _, bad = cells(cli("score", *paths, "--tier", "8k", "--table-format", "md", "--markdown", "--by", "paper"))
    assert bad[header.index("Average")] == bad[header.index("8k")] == "0.00†"
    asked = [{"question": "?", "answer": 1, "team": team} for team in ("EM", "md", "ok")]
    data = write_set(tmp_path / "set", asked, {"t.csv": "a\n1\n"})
    mine = write_lines(tmp_path / "mine.jsonl", [{"id": 1, "prediction": 1}])
    header, _ = cells(cli("score", mine, "--task", "table_evals_custom", "--data", data, "--markdown", "--by", "all"))
    assert sorted(header[2:]) == ["Team: EM (n=1)", "Team: md (n=1)", "Team: ok (n=1)"]


def test_compare_takes_flags_between_its_runs(three, cli):
    assert cli("compare", three[0], "--json", three[1], *three[3:]) == cli("compare", *three[:2], "--json", *three[3:])


def test_a_paper_score_that_leaves_out_most_items_is_marked_and_not_bold(stored_run, cli):
    gold = oracle("hctqa_real", write=lambda gold: gold.replace("{", "").replace("}", ""))
    answered = iter([True])
    shy = stored_run("shy", lambda prompt: gold(prompt) if next(answered, False) else "No Answer", tasks="hctqa_real")
    wrong = iter([True])
    keen = stored_run("keen", lambda prompt: "wrong" if next(wrong, False) else gold(prompt), tasks="hctqa_real")
    printed = cli("score", shy, keen, "--latex", "--metrics", "paper")
    rows = {line.split()[0].partition("$")[0]: line for line in printed.splitlines() if " & " in line}
    assert "100.0" in rows["shy"]
    assert ("textbf" in rows["shy"], "textbf" in rows["keen"]) == (False, True)
    assert "leaves 75.0\\% of its items out" in printed


@pytest.mark.parametrize("flag", ["--csv", "--markdown", "--latex"])
def test_an_escape_in_a_label_stays_text(flag, stored_run, cli):
    printed = cli("score", stored_run("m", "7", "--label", "red\x1b[31m\x9b"), flag)
    assert "red" in printed
    assert not {"\x1b", "\x9b"} & set(printed)
