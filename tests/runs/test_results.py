"""Statistics, `score`, `compare`, the report, `load_results` and rewards."""

import builtins
import csv
import io
import json
import pickle

import numpy as np
import pytest
from markdown_it import MarkdownIt
from support import EXAMPLE, json_lines, write_lines, write_set
from support.browser import chromium
from support.models import oracle
from support.server import prompt_of

import table_evals
from table_evals.errors import InputError
from table_evals.report import sections
from table_evals.report.page import write_report
from table_evals.runs.reading import read
from table_evals.scoring.statistics import Sample, difference, estimate

CUSTOM = "table_evals_custom"
SCRIPT = "</script><script>window.hacked=1</script><img src=x onerror='window.hacked=1'>"


def clustered(rng, tables):
    """Questions whose chance of a right answer is their table's. The true mean is 0.4."""
    clusters = np.repeat(np.arange(tables), rng.integers(1, 12, tables))
    return rng.beta(0.8, 1.2, tables)[clusters], clusters.tolist()


@pytest.mark.parametrize("tables", [30, 200])
def test_the_interval_covers_the_truth_where_the_naive_one_does_not(tables):
    rng, ours, naive, trials = np.random.default_rng(1), 0, 0, 2000
    for _ in range(trials):
        chances, clusters = clustered(rng, tables)
        scores = (rng.random(len(chances)) < chances).astype(float)
        found = estimate(Sample.of(scores.tolist(), clusters))
        ours += found.low <= 0.4 <= found.high
        naive += abs(scores.mean() - 0.4) <= 1.96 * scores.std(ddof=1) / len(scores) ** 0.5
    assert 0.93 <= ours / trials <= 0.97 and naive / trials < 0.85


def test_the_p_value_is_right_about_one_time_in_twenty():
    rng, alarms = np.random.default_rng(2), 0
    for _ in range(1500):
        chances, clusters = clustered(rng, 60)
        a, b = ((rng.random(len(chances)) < p).tolist() for p in (chances, rng.beta(0.8, 1.2, 60)[clusters]))
        alarms += difference(Sample.of(a, clusters), Sample.of(b, clusters)).p_value < 0.05
    assert 0.03 <= alarms / 1500 <= 0.07


def test_an_interval_is_never_falsely_certain():
    assert estimate(Sample.of([1, 0], "aa")).low is None
    assert estimate(Sample.of([0] * 10, range(10))).high == pytest.approx(0.3085, abs=1e-4)


@pytest.fixture
def run(serve, cli, tmp_path):
    def start(name, reply, *flags, data=EXAMPLE):
        server = serve(lambda request: reply(prompt_of(request)) if callable(reply) else reply)
        cli("run", "--tasks", CUSTOM, "--data", data, *server.flags(model=name), "--out", tmp_path / name, *flags)
        return tmp_path / name

    return start


@pytest.mark.slow
def test_compare_pairs_items_and_warns_of_other_differences(run, cli, caplog):
    poor, good = run("poor", "[3.8]"), run("good", oracle(CUSTOM, data=EXAMPLE))
    line = next(line for line in json_lines(cli("compare", poor, good, "--json")) if line["metric"] == "f1")
    assert [line[key] for key in ("task", "a", "b", "difference", "n", "clusters")] == [CUSTOM, 0.2, 1, 0.8, 5, 2]
    assert sorted(line["better"]) == ["breads", "cakes", "cheapest", "rolls"] and "differ in more" not in caplog.text
    assert "4 items changed in f1: 4 are better in B" in cli("compare", poor, good)
    for same in json_lines(cli("compare", poor, poor, "--json")):
        assert [same[key] for key in ("difference", "ci_low", "ci_high", "p_value")] == [0, 0, 0, 1]
    cli("compare", poor, run("other", "[1]", "--format", "csv", "--limit", 2))
    assert (
        "differ in more than the model: format (md against csv)" in caplog.text
        and "Only the 2 that both" in caplog.text
    )


@pytest.mark.slow
def test_runs_with_no_item_in_common_are_refused(run, cli, tmp_path):
    other = write_set(tmp_path / "set", [{"question": "q", "answer": 1}])
    assert "no item in common" in cli("compare", run("a", "x"), run("b", "x", data=other), fails=True)


@pytest.mark.slow
def test_equal_settings_give_equal_signatures_and_each_change_another(run, cli):
    changes = [[], [], ["--limit", 2], ["--format", "xml"], ["--reasoning", 9], ["--context-window", 4000]]
    changes += [["--system-prompt", "false"], ["--gen_kwargs", "temperature=1"], ["--system_instruction", "Hi"]]
    runs = [run(f"m{number}", "x", *flags) for number, flags in enumerate(changes)]
    signatures = [line["signature"] for line in json_lines(cli("score", *runs, "--json"))]
    assert signatures[0] == signatures[1] and len(set(signatures)) == len(changes) - 1


def test_a_half_written_last_line_is_skipped_with_a_warning(run, cli, caplog):
    samples = next(run("m", "[3.8]").rglob("samples_*.jsonl"))
    whole = samples.read_bytes()
    samples.write_bytes(whole[:-200])
    (line,) = json_lines(cli("score", samples.parents[1], "--json"))
    assert line["n"] == 4 and "line 5: the last line is half written" in caplog.text and "only 4 of" in line["notes"][0]
    samples.write_bytes(whole[:300] + b"\n" + whole)
    assert "line 1: not valid JSON" in cli("score", samples.parents[1], fails=True)


def test_text_stays_text_in_csv_latex_and_markdown(run, cli, tmp_path):
    data = write_set(tmp_path / "set", [{"question": "q", "answer": 1, "kind": "=1+1"}])
    folder = run("m", "[1]", "--label", r"@50% R&D_x|<b>\input{a}", data=data)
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


def test_rewards_in_the_shapes_of_trl_and_verl(monkeypatch):
    reward = pickle.loads(pickle.dumps(table_evals.reward("hct_f1")))
    monkeypatch.setattr(builtins, "open", lambda *a, **k: pytest.fail("it touched the disk"))
    chats = [[{"role": "assistant", "content": text}] for text in ("<think>8</think>7", "No Answer", None)]
    assert reward(prompts=["p"] * 3, completions=chats, reference=["{7}"] * 3, trainer_state=None) == [1, 0, 0]
    assert reward(["7", "7 || 8 || 9"], reference=["{7}"] * 2) == reward(["7", "7 || 8 || 9"], ["{7}"] * 2) == [1, 0.5]
    assert reward(data_source="d", solution_str="7", ground_truth="{7}", extra_info={}) == reward("d", "7", "{7}") == 1
    assert reward(data_sources=["d"], solution_strs=["8"], ground_truths=["{7}"], extra_infos=[{}]) == [0]
    assert reward.__name__ == "hct_f1"
    with pytest.raises(InputError, match="`reference` column"):
        reward(completions=["7"])


@pytest.fixture
def browse():
    with chromium() as browser:
        faults = []

        def open_page(path, **context):
            page = browser.new_page(offline=True, **context)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
            page.goto(path.as_uri())
            page.wait_for_selector("#headline-0 .main-svg")
            return page

        yield open_page
    assert faults == []


@pytest.mark.slow
def test_the_report_filters_items_and_keeps_scripts_as_text(run, cli, tmp_path, browse):
    asked = [
        {"id": SCRIPT, "question": SCRIPT, "answer": SCRIPT, SCRIPT: SCRIPT},
        {"question": "Plain?", "answer": 1, SCRIPT: "b"},
    ]
    data = write_set(tmp_path / "set", asked, {"t.csv": f"a\n{SCRIPT}\n"})
    runs = [run(f"m{n}", reply, "--label", SCRIPT, "--step", n, data=data) for n, reply in enumerate((SCRIPT, "[1]"))]
    cli("report", *runs, "--out", tmp_path / "page.html")
    page = browse(tmp_path / "page.html", viewport={"width": 380, "height": 700}, color_scheme="dark")
    assert page.inner_text("#count") == "4 of 4 items" and page.locator("#steps-0 .main-svg").count()
    page.select_option("#show", "wrong")
    page.fill("#search", "plain?")
    assert page.inner_text("#count") == "1 of 4 items"
    page.click(".item summary")
    assert SCRIPT in page.inner_text("dd.table") and page.locator("dd", has_text=SCRIPT).count() >= 2
    assert page.evaluate("window.hacked") is None and page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"


@pytest.mark.slow
def test_a_whole_official_run_is_placed_among_the_published_models(cli, tmp_path, browse, monkeypatch):
    monkeypatch.delenv("TABLE_EVALS_DATA")
    monkeypatch.setattr(sections, "_RELEASE_SIZE", 2)
    record = {"question_id": "Single-0", "question_type": "EM", "question": "q", "answer": ["a"]}
    paths = [
        write_lines(tmp_path / f"{n}.jsonl", [record | {"output_text": text}]) for n, text in enumerate(("['a']", "x"))
    ]
    write_report(read(paths, tier=["8k", "32k"], table_format="md"), tmp_path / "page.html")
    page = browse(tmp_path / "page.html")
    with (sections.ASSETS / "longtablebench_published.csv").open(encoding="utf-8") as file:
        place = 1 + sum(float(row["avg"]) > 50 for row in csv.DictReader(file))
    assert f"would come in place {place}, with 50.00" in page.inner_text("#long") and "Among the 52" in page.inner_text(
        "#long"
    )
    assert page.locator("#ranking .point").count() == 53 and "own prompt wording" in page.inner_text("#long")


def test_score_says_what_it_cannot_read(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.json").write_text(json.dumps({"a": 1}), encoding="utf-8")
    for name, message in (
        ("nowhere", "does not exist"),
        ("empty", "--log_samples"),
        ("notes.json", "holds no replies"),
    ):
        assert message in cli("score", tmp_path / name, fails=True)
