"""A judge beside the rules: on every task, and by every way of running one. No rule could pass these replies."""

import json
import sys
from dataclasses import dataclass, replace

import pytest
from lm_eval.__main__ import cli_evaluate

import table_evals
from support import json_lines, readable, write_lines, write_set
from support.models import Chat, evaluate, metrics, signature
from support.plugins import loading, question, scoring, towns
from support.runs import CUSTOM, scored
from support.server import Raw, prompt_of
from table_evals.api import Metric, Question, Score, Turn
from table_evals.core import registry
from table_evals.core.judge_cases import LONGEST_REPLY

PARAPHRASE = "the capital of Norway"
REPLIES = {"Passed?": '```json\n["Oslo"]\n```', "Missed?": PARAPHRASE, "Wrong?": "Answer: Bern", "Blank?": " "}
FIELDS = {"Question": "question", "Ground Truth": "gold", "Prediction": "reply"}
KEY = "sk-planted-0123456789abcdef"


def case_in(request):
    lines = (line.partition(": ") for line in prompt_of(request).splitlines())
    return {FIELDS[label]: json.loads(value) for label, _, value in lines if label in FIELDS}


def asked(judge):
    return [case_in(request) for request in judge.requests]


def verdict(request):
    return json.dumps({"reasoning": "So it is.", "score": int(PARAPHRASE in case_in(request)["reply"])})


def option(judge, **more):
    return {"model": "local-chat-completions", "model_args": judge.arguments(model="judge", **more)}


def flags(judge, **more):
    return "--judge", json.dumps(option(judge, **more))


def by_question(prompt):
    return next(reply for text, reply in REPLIES.items() if text in prompt)


@pytest.fixture
def judge(serve):
    return serve(verdict)


@pytest.fixture
def folder(tmp_path):
    return write_set(tmp_path / "set", [{"id": text[:-1], "question": text, "answer": "Oslo"} for text in REPLIES])


@pytest.fixture
def predictions(tmp_path):
    return write_lines(
        tmp_path / "mine.jsonl", [{"id": text[:-1], "prediction": said} for text, said in REPLIES.items()]
    )


@pytest.mark.parametrize("way", ["run", "lm_eval", "evaluate", "judge RUN", "score FILE", "judge FILE"])
def test_each_way_asks_only_about_what_the_rules_fail_and_leaks_no_key(
    way, judge, folder, predictions, stored_run, serve, cli, tmp_path, monkeypatch, caplog
):
    out = tmp_path / "a"
    task = ("--task", CUSTOM, "--data", folder, "--json")
    printed = ""
    if way == "run":
        stored_run("a", by_question, *flags(judge, api_key=KEY), data=folder)
    elif way == "lm_eval":
        model = serve(lambda request: by_question(prompt_of(request))).flags()
        metadata = json.dumps({"table_evals": {"data": str(folder), "judge": option(judge, api_key=KEY)}})
        words = ["--tasks", CUSTOM, "--model", model[1], "--model_args", model[3], "--metadata", metadata]
        monkeypatch.setattr(sys, "argv", ["lm_eval", *words, "--output_path", str(out), "--log_samples"])
        cli_evaluate()
    elif way == "evaluate":
        figures = table_evals.evaluate(
            lambda turn: REPLIES[turn.text], CUSTOM, data=folder, out=out, judge=option(judge, api_key=KEY)
        )
        assert figures[CUSTOM]["judge_acc"] == 0.5
    elif way == "judge RUN":
        cli("judge", stored_run("a", by_question, data=folder), *judge.flags(model="judge", api_key=KEY))
    elif way == "score FILE":
        printed = cli("score", predictions, *task, *flags(judge, api_key=KEY))
    else:
        printed = cli("judge", predictions, *task, *judge.flags(model="judge", api_key=KEY))
    printed = printed or cli("score", out, "--json")
    (line,) = json_lines(printed)
    assert [line["metrics"][name] for name in ("exact_match", "judge_acc", "judge_unscored")] == [0.25, 0.5, 0]
    assert "|judge:judge|judge_prompt:ours-" in line["signature"]
    assert sorted(case["reply"] for case in asked(judge)) == ["Answer: Bern", PARAPHRASE]
    (found,) = line["analyses"]
    assert [(row["id"], row["reply"]) for row in found["rows"]] == [("Missed", PARAPHRASE)]
    for path in out.rglob("results_*.json"):
        assert json.loads(path.read_text(encoding="utf-8"))["results"][CUSTOM]["judge_acc,answers"] == 0.5
    written = [readable(path) for path in tmp_path.rglob("*") if path.is_file()]
    assert KEY not in "".join([printed, caplog.text, *written])


@pytest.mark.parametrize(
    ("task", "gold"),
    [
        ("wikitq", "Oslo | Bern"),
        ("tabfact", "False"),
        ("tatqa", "-5.2\nScale: million"),
        ("fetaqa", "The Tern belongs to Bo."),
        ("hctqa_real", None),
        ("longtablebench_md_8k", None),
    ],
)
def test_each_benchmark_is_judged_alike_during_its_run_and_afterwards(task, gold, judge, serve, stored_run, cli):
    reply = f"<think>a draft</think>I looked twice.\nIt is {PARAPHRASE}"
    (during,) = scored(cli, stored_run("during", reply, *flags(judge), tasks=task))
    later = serve(verdict)
    (after,) = json_lines(cli("judge", stored_run("after", reply, tasks=task), *later.flags(model="judge"), "--json"))
    assert during["metrics"]["judge_acc"] == 1
    assert (during["metrics"], during["signature"]) == (after["metrics"], after["signature"])
    assert sorted(map(prompt_of, judge.requests)) == sorted(map(prompt_of, later.requests))
    assert {case["reply"] for case in asked(judge)} == {f"I looked twice.\nIt is {PARAPHRASE}"}
    assert gold is None or gold in [case["gold"] for case in asked(judge)]


def test_an_agents_queries_are_judged_apart_and_only_at_the_runs_tolerance(judge, cli, tmp_path):
    ids = table_evals.load_dataset("longda")["id"]
    path = write_lines(tmp_path / "mine.jsonl", [{"id": name, "prediction": PARAPHRASE} for name in ids])
    (line,) = scored(cli, path, "--task", "longda", *flags(judge))
    assert line["metrics"]["judge_acc"] == 1
    (case,) = [case for case in asked(judge) if case["question"] == "And by state?"]
    assert case["gold"].startswith("[10.5, 4], in the order [Alder, Birch]. A number within 5% ")


def test_verdicts_are_not_shown_under_another_tolerance(judge, stored_run, cli):
    reply = f"<code>final_answer({PARAPHRASE!r})</code>"
    run = stored_run("a", reply, "--confirm_run_unsafe_code", *flags(judge), tasks="longda")
    assert "judge_acc" in scored(cli, run)[0]["metrics"]
    (line,) = scored(cli, run, "--tolerance", "0.01")
    assert "judge_acc" not in line["metrics"]
    assert "judge" not in line["signature"]
    assert "under the run's own options" in str(line["notes"])


def test_a_later_turn_comes_with_the_earlier_ones_and_a_long_reply_keeps_its_end(judge, tmp_path):
    turns = [{"question": "Which towns?", "answer": ["Oslo", "Bern"]}, {"question": "The larger?", "answer": "Oslo"}]
    folder = write_set(tmp_path / "set", [{"turns": turns}])
    long = "Let me see. " * 2000 + PARAPHRASE
    figures = table_evals.evaluate(
        lambda turn: long if turn.earlier else ["Oslo", "Bern"], CUSTOM, data=folder, judge=option(judge)
    )
    assert figures[CUSTOM]["judge_acc"] == 1
    (case,) = asked(judge)
    assert case["question"] == 'Asked earlier: Which towns? (Its answer: ["Oslo", "Bern"])\nAsked now: The larger?'
    assert case["reply"].endswith(long[-LONGEST_REPLY:])
    assert len(case["reply"]) < LONGEST_REPLY + 100


@pytest.mark.parametrize(
    ("method", "reply"),
    [
        ("cot", f"First this.\nAnswer: {PARAPHRASE}"),
        ("sql", "```sql\nSELECT 'the capital' || ' of Norway'\n```"),
        ("python", "```python\nanswer = 'the capital' + ' of Norway'\nanswer\n```"),
    ],
)
def test_a_program_is_judged_by_its_result(method, reply, judge, folder):
    figures = table_evals.evaluate(lambda turn: reply, CUSTOM, data=folder, method=method, judge=option(judge))
    assert (figures[CUSTOM]["exact_match"], figures[CUSTOM]["judge_acc"]) == (0, 1)


def test_lost_replies_and_failed_programs_cost_no_request(judge, folder):
    def function(turn):
        if turn.id == "Wrong":
            raise RuntimeError(PARAPHRASE)
        return f"<think>{PARAPHRASE}" if turn.id == "Missed" else "```sql\nSELECT nothing FROM nowhere\n```"

    figures = table_evals.evaluate(function, CUSTOM, data=folder, method="sql", judge=option(judge))[CUSTOM]
    assert (figures["judge_acc"], figures["judge_unscored"], judge.requests) == (0, 0, [])


def test_each_sample_is_judged_and_a_later_ones_disagreement_is_listed(judge, folder, cli, tmp_path):
    replies = iter(REPLIES.values())
    table_evals.evaluate(
        lambda turn: next(replies), CUSTOM, data=folder, limit=1, repeats=4, out=tmp_path / "a", judge=option(judge)
    )
    (line,) = scored(cli, tmp_path / "a")
    assert (line["metrics"]["exact_match"], line["metrics"]["judge_acc"], len(judge.requests)) == (0.25, 0.5, 2)
    assert [row["id"] for row in line["analyses"][0]["rows"]] == ["Passed"]


@dataclass(frozen=True, kw_only=True)
class Aliased(Question):
    def gold_for_judge(self, turn, written):
        return f"{written}, or Christiania"


def test_a_plug_in_needs_nothing_and_may_word_its_gold(judge):
    with registry.registered(towns()):
        assert metrics(evaluate("towns", Chat("Oslo"), judge=option(judge)))["judge_acc"] == 0.25
    assert len(judge.requests) == 3
    aliased = Aliased(id="q", cluster="t", turns=[Turn("Town?", "Oslo")])
    with registry.registered(towns(question=Aliased, load=loading([aliased]))):
        assert metrics(evaluate("towns", Chat(PARAPHRASE), judge=option(judge)))["judge_acc"] == 1
    assert asked(judge)[-1]["gold"] == "Oslo, or Christiania"


def test_an_item_that_the_rule_leaves_out_is_left_out_by_the_judge(judge):
    scorers = scoring(lambda reply, gold: Score({"right": None if gold == "Bern" else 0.0}))
    with registry.registered(towns(scorers=scorers, load=loading([question(0), question(1)]))):
        assert metrics(evaluate("towns", Chat(PARAPHRASE), judge=option(judge)))["judge_acc"] == 1
    assert len(judge.requests) == 1


def test_a_plug_in_keeps_a_metric_of_its_own_that_has_a_judges_name(judge):
    scorers = scoring(lambda reply, gold: Score({"judge_acc": 1.0}), [Metric("judge_acc")])
    with registry.registered(towns(scorers=scorers)):
        assert metrics(evaluate("towns", Chat("x"), judge=option(judge)))["judge_acc"] == 1
    assert judge.requests == []


def test_a_group_has_the_judges_score(judge):
    results = evaluate("longtablebench_md", Chat(PARAPHRASE), judge=option(judge))
    assert metrics(results, "longtablebench_md")["judge_acc"] == 1


def test_a_run_with_no_judge_or_with_one_that_is_down_has_no_trace_of_it(serve):
    down = serve(lambda request: Raw(400, "no"))
    plain = evaluate("wikitq", Chat(PARAPHRASE))
    failed = evaluate("wikitq", Chat(PARAPHRASE), judge=option(down))
    assert "judge" not in signature(plain)
    assert (signature(failed), metrics(failed)) == (signature(plain), metrics(plain))
    assert "judge" not in str(failed["configs"]["wikitq"]["metric_list"])


def test_the_rules_stay_the_headline_and_comparable(serve, folder, stored_run, cli):
    weak = serve(lambda request: "Hard to say.")
    runs = [stored_run("a", by_question, *flags(weak), data=folder), stored_run("b", by_question, data=folder)]
    judged, plain = scored(cli, *runs)
    assert judged["not_comparable"] == []
    assert (judged["mark"], plain["mark"]) == ("50.0% judge_unscored, which lowers only judge_acc", "")
    row = next(line for line in cli("score", *runs).splitlines() if line.startswith("a ") and "judge_acc 0." in line)
    assert [word for word in row.split()[3:] if word.strip("[],") == word] == [
        "-",
        "f1",
        "0.2500",
        "judge_acc",
        "0.2500",
        "*",
    ]
    assert "judge_acc" not in [line["metric"] for line in json_lines(cli("compare", *runs, "--json"))]


def test_a_judge_that_is_added_later_resumes_the_run_and_no_verdict_is_paid_twice(judge, folder, serve, cli, tmp_path):
    model = serve(lambda request: by_question(prompt_of(request)))
    command = ("run", "--tasks", CUSTOM, "--data", folder, *model.flags(), "--out", tmp_path / "a")
    cli(*command)
    named = ("--judge", json.dumps(option(judge) | {"model_id": "judge-1"}))
    cli(*command, *named)
    printed = cli(*command, *named)
    assert "judge_acc 0.5000" in printed
    assert "only the judge accepts 1" in printed
    assert len(scored(cli, tmp_path / "a")) == 1
    assert len(judge.requests) == 2


def test_a_reply_that_only_an_earlier_rule_passed_is_unscored_until_it_is_judged(judge, stored_run, cli):
    lenient = towns(scorers=scoring(lambda reply, gold: Score({"right": 1.0})))
    with registry.registered(lenient):
        run = stored_run("a", PARAPHRASE, *flags(judge), tasks="towns")
    with registry.registered(replace(lenient, scorers=towns().scorers)):
        (line,) = scored(cli, run)
        assert (line["metrics"]["judge_acc"], line["metrics"]["judge_unscored"]) == (0, 1)
        assert "Run `table-evals judge` again" in str(line["notes"])
        assert json_lines(cli("judge", run, *judge.flags(), "--json"))[0]["metrics"]["judge_acc"] == 1


def test_the_prompt_is_the_users_to_word_and_moves_no_other_signature(serve, folder, stored_run, cli, tmp_path):
    judge = serve(lambda request: "Score: 1")
    run = stored_run("a", PARAPHRASE, "--limit", 1, data=folder)
    (before,) = scored(cli, run)
    (tmp_path / "own.txt").write_text("{question} {ground_truth} {prediction}", encoding="utf-8")
    (line,) = json_lines(cli("judge", run, *judge.flags(), "--judge-prompt", tmp_path / "own.txt", "--json"))
    assert prompt_of(judge.requests[-1]).startswith("Passed? ")
    assert "|judge_prompt:user-" in line["signature"]
    (tmp_path / "prompts" / "judge").mkdir(parents=True)
    (tmp_path / "prompts" / "judge" / "judge.jinja").write_text("Mine: {{ prediction }}", encoding="utf-8")
    other = stored_run("b", PARAPHRASE, "--limit", 1, "--prompts", tmp_path / "prompts", *flags(judge), data=folder)
    assert prompt_of(judge.requests[-1]) == f'Mine: "{PARAPHRASE}"'
    fields = scored(cli, other)[0]["signature"].split("|")
    assert [field for field in fields if not field.startswith("judge")] == before["signature"].split("|")


def test_the_page_and_the_text_list_disagreements_as_text(judge, folder, stored_run, cli):
    run = stored_run("a", f"{PARAPHRASE} <script>\x1b[2Jalert(1)</script>", *flags(judge), data=folder)
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "where the judge and the rules disagree" in page
    assert "With a judge: 100.0" in page
    assert "alert(1)&lt;/script&gt;" in page
    assert "alert(1)</script>" not in page
    text = cli("score", run)
    assert "fails in 4 of 4 items" in text
    assert "\x1b" not in text


def test_labels_are_compared_with_the_judge_and_with_the_rule(judge, folder, stored_run, cli, tmp_path):
    run = stored_run("a", by_question, *flags(judge), data=folder)
    labels = write_lines(tmp_path / "labels.jsonl", [{"id": "Missed", "label": 1}, {"id": "Wrong", "label": 0}])
    found = scored(cli, run, "--labels", labels)[0]["analyses"][-1]
    assert [(row["metric"], row["agreement"]["value"]) for row in found["rows"]] == [
        ("judge_acc", 1),
        ("exact_match", 0.5),
    ]


def test_flags_that_would_judge_nothing_are_refused(judge, folder, predictions, stored_run, cli):
    run = stored_run("a", by_question, data=folder)
    assert "use `table-evals judge RUN`" in cli("score", run, *flags(judge), fails=True)
    assert "Name the judge with --judge" in cli("score", run, "--judge-prompt", predictions, fails=True)
    assert "needs --task" in cli("judge", predictions, *judge.flags(), fails=True)
    assert "is a folder" in cli("judge", predictions, run, "--task", CUSTOM, *judge.flags(), fails=True)


def test_predictions_for_a_benchmark_with_its_own_judge_are_all_judged(serve, cli, tmp_path):
    judge = serve(lambda request: "Score: 1")
    rows = table_evals.load_dataset("scitarc")
    records = [{"id": row["id"], "prediction": f"Answer: {row['reference']}"} for row in rows]
    (line,) = scored(cli, write_lines(tmp_path / "a.jsonl", records), "--task", "scitarc_none_language", *flags(judge))
    assert (line["metrics"]["judge_acc_corrected"], len(judge.requests)) == (1, len(rows))
