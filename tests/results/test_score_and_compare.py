"""`score`, `compare` and `load_results`."""

import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

import table_evals
from support import EXAMPLE, json_lines, write_set
from support.models import oracle

CUSTOM = "table_evals_custom"


@pytest.mark.slow
def test_compare_pairs_items_and_warns_of_other_differences(stored_run, cli, caplog):
    poor, good = stored_run("poor", "[3.8]"), stored_run("good", oracle(CUSTOM, data=EXAMPLE))
    line = next(line for line in json_lines(cli("compare", poor, good, "--json")) if line["metric"] == "f1")
    assert [line[key] for key in ("task", "a", "b", "difference", "n", "clusters")] == [CUSTOM, 0.2, 1, 0.8, 5, 5]
    assert sorted(line["better"]) == ["breads", "cakes", "cheapest", "rolls"] and "differ in more" not in caplog.text
    assert "4 items changed in f1: 4 are better in B" in cli("compare", poor, good)
    for same in json_lines(cli("compare", poor, poor, "--json")):
        assert [same[key] for key in ("difference", "ci_low", "ci_high", "p_value")] == [0, 0, 0, 1]
    cli("compare", poor, stored_run("other", "[1]", "--format", "csv", "--limit", 2))
    assert (
        "differ in more than the model: format (md against csv)" in caplog.text
        and "Only the 2 that both" in caplog.text
    )


@pytest.mark.slow
def test_runs_with_no_item_in_common_are_refused(stored_run, cli, tmp_path):
    other = write_set(tmp_path / "set", [{"question": "q", "answer": 1}])
    assert "no item in common" in cli("compare", stored_run("a", "x"), stored_run("b", "x", data=other), fails=True)


@pytest.mark.slow
def test_equal_settings_give_equal_signatures_and_each_change_another(stored_run, cli):
    changes = [[], [], ["--limit", 2], ["--format", "xml"], ["--reasoning", 9], ["--context-window", 4000]]
    changes += [["--system-prompt", "false"], ["--gen_kwargs", "temperature=1"], ["--system_instruction", "Hi"]]
    runs = [stored_run(f"m{number}", "x", *flags) for number, flags in enumerate(changes)]
    signatures = [line["signature"] for line in json_lines(cli("score", *runs, "--json"))]
    assert signatures[0] == signatures[1] and len(set(signatures)) == len(changes) - 1


def test_a_half_written_last_line_is_skipped_with_a_warning(stored_run, cli, caplog):
    samples = next(stored_run("m", "[3.8]").rglob("samples_*.jsonl"))
    whole = samples.read_bytes()
    samples.write_bytes(whole[:-200])
    (line,) = json_lines(cli("score", samples.parents[1], "--json"))
    assert line["n"] == 4 and "line 5: the last line is half written" in caplog.text and "only 4 of" in line["notes"][0]
    samples.write_bytes(whole[:300] + b"\n" + whole)
    assert "line 1: not valid JSON" in cli("score", samples.parents[1], fails=True)


def test_text_stays_text_in_csv_latex_and_markdown(stored_run, cli, tmp_path):
    data = write_set(tmp_path / "set", [{"question": "q", "answer": 1, "kind": "=1+1"}])
    folder = stored_run("m", "[1]", "--label", r"@50% R&D_x|<b>\input{a}", data=data)
    cells = {cell for row in csv.reader(io.StringIO(cli("score", folder, "--csv"))) for cell in row}
    assert "'=1+1" in cells and not any(cell.startswith(("=", "@")) for cell in cells)
    assert r"@50\% R\&D\_x\textbar{}\textless{}b\textgreater{}\textbackslash{}input\{a\} & 100.0 \\" in cli(
        "score", folder, "--latex"
    )
    assert r"<td>@50% R&amp;D_x|&lt;b&gt;\input{a}</td>" in MarkdownIt().enable("table").render(
        cli("score", folder, "--markdown")
    )


@pytest.mark.slow
def test_load_results_joins_with_the_dataset(serve, cli, tmp_path):
    for step, reply in ((10, "No Answer"), (20, "7")):
        flags = serve(lambda request, reply=reply: reply).flags()
        cli("run", "--tasks", "hctqa_real", *flags, "--label", "mine", "--step", step, "--out", tmp_path / str(step))
    frame = table_evals.load_results(tmp_path / "10", tmp_path / "20")
    assert frame.groupby("step")["f1_corrected"].mean().to_dict() == {10: 0, 20: 0.25} and frame["f1"].isna().sum() == 4
    joined = frame.merge(table_evals.load_dataset("hctqa").to_pandas(), on="id")
    assert len(joined) == 8 and (joined["reference_x"] == joined["reference_y"]).all()


def test_score_says_what_it_cannot_read(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.json").write_text(json.dumps({"a": 1}), encoding="utf-8")
    for name, message in (
        ("nowhere", "does not exist"),
        ("empty", "--log_samples"),
        ("notes.json", "holds no replies"),
    ):
        assert message in cli("score", tmp_path / name, fails=True)
