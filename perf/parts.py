"""The speed of single parts: start-up, scoring, parsers, the sandbox, prompts, documents, generators, the report."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

import table_evals
from perf.parsers import PARSERS, PIECES
from perf.tools import SMALL_MODEL, Figure, Missing, command, real_data, seconds
from table_evals.benchmarks.longda.agent import config
from table_evals.benchmarks.longda.agent.tools import Tools
from table_evals.core.task import Task
from table_evals.dataset_builders.hctqa_files import HELD_OUT
from table_evals.dataset_builders.longda_files import SurveyFiles
from table_evals.generators.long import invented_tables
from table_evals.harness.backends.chat_templates import tokenizer_chat
from table_evals.options import Options
from table_evals.runtime import tokens
from table_evals.runtime.dry_run import DryBackend
from table_evals.runtime.episode import Message, Request
from table_evals.runtime.model import Model
from table_evals.sandbox.confinement import Sandbox
from table_evals.sandbox.process import Limits
from table_evals.sandbox.program import run_program
from table_evals.tables import lossless

_FILTERS = [
    f"task={task}&{state}"
    for task in ("hitab", "hctqa_synthetic", "hctqa_real")
    for state in ("", "q=nowhere", "q=total", "show=wrong", "cause=partial", "group=template%3D1", "show=disagree")
]
_TIME_A_FILTER = """async (address) => {
  const started = performance.now();
  history.pushState(null, "", address);
  draw();
  await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
  return (performance.now() - started) / 1000;
}"""
_GEMMA = "hctqa/results/model_responses/llms/example_results--gemma-2-9b-it--realHCTs.jsonl"


def _python(*arguments: str) -> float:
    return seconds(lambda: subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL), 20)


def hook(scratch: Path) -> Iterator[Figure]:
    package = str(Path(table_evals.__file__).parents[1])
    bare = f"import os, sys; sys.path.append({package!r})"
    without, added = (
        _python("-S", "-c", bare),
        _python("-S", "-c", f"{bare}; import table_evals.autoload as h; h.install()"),
    )
    cost = 1000 * (added - without)
    yield Figure(
        "What the lm-eval hook adds to starting Python",
        f"{cost:.1f} ms",
        f"Python alone {1000 * without:.0f} ms",
        "under 5 ms",
        cost < 5,
    )


def _two_replies(scratch: Path) -> Path:
    path = scratch / "two.jsonl"
    path.write_text('{"id": 1, "response": "1", "gt": "1"}\n{"id": 2, "response": "", "gt": "1"}', encoding="utf-8")
    return path


def scoring(scratch: Path) -> Iterator[Figure]:
    start, whole, many = (
        min(command("-m", "table_evals", "score", path, "--json")[0] for _ in range(3))
        for path in (_two_replies(scratch), real_data(_GEMMA), real_data("hctqa") / HELD_OUT)
    )
    baseline = f"two replies {start:.2f} s"
    yield Figure(
        "Scoring 9,835 replies, with breakdowns, intervals and causes",
        f"{whole:.2f} s",
        baseline,
        "1.5 s beyond start-up",
        whole - start <= 1.5,
    )
    yield Figure("The same for 73,844 replies", f"{many:.1f} s", baseline, "under 20 s", many < 20)


def classic(scratch: Path) -> Iterator[Figure]:
    """Each reply has a sentence of reasoning. The start-up is that of scoring two replies, with no data to read."""
    start = min(command("-m", "table_evals", "score", _two_replies(scratch), "--json")[0] for _ in range(3))
    for name in ("tabfact", "wikitq"):
        real_data(name)
        task = Task.named(name)
        replies = {
            one.id: f"{one.turns[0].text}\n\n{task.definition.write_gold(one.turns[0].gold)}" for one in task.questions
        }
        path = scratch / f"{name}.json"
        path.write_text(
            json.dumps([{"id": id, "prediction": reply} for id, reply in replies.items()]), encoding="utf-8"
        )
        whole = min(command("-m", "table_evals", "score", path, "--task", name, "--json")[0] for _ in range(3))
        yield Figure(
            f"Scoring {len(replies):,} replies to `{name}`, with reading and checking its data",
            f"{whole:.2f} s",
            f"two replies {start:.2f} s",
            "2 s beyond start-up",
            whole - start <= 2,
        )


def parsers(scratch: Path) -> Iterator[Figure]:
    growth = {}
    for name, parse in PARSERS.items():
        for piece in PIECES:
            texts = [f"[{piece * (size // len(piece))}x]" for size in (10_000, 100_000)]
            small, large = (seconds(partial(parse, text), 2) for text in texts)
            growth[name, piece] = (large / max(small, 0.002), large, small)  # below 2 ms, noise would rule
    (name, piece), (ratio, large, small) = max(growth.items(), key=lambda entry: entry[1])
    what = f"The worst of {len(growth)} parser and repeated-text pairs ({name}, {piece!r})"
    yield Figure(what, f"100 kB in {large:.3f} s", f"10 kB in {small:.3f} s", "linear: under 25 times", ratio < 25)


def sandbox(scratch: Path) -> Iterator[Figure]:
    bare = 1000 * _python("-I", "-S", "-c", "print(1)")
    for confined in (Sandbox(kind, Limits()) for kind in ("bwrap", "landlock")):
        if not confined.fault():
            ours = 1000 * seconds(partial(run_program, "print(1)", confined), 20)
            yield Figure(
                f"Running a program under {confined.kind}",
                f"{ours:.0f} ms",
                f"a bare interpreter {bare:.0f} ms",
                "within 100 ms",
                ours - bare < 100,
            )


def prompt(scratch: Path) -> Iterator[Figure]:
    tokenizer = tokens.load_pretrained(SMALL_MODEL)
    ((table, _),) = invented_tables.invent(0, 140_000, tokens.Tokenizer().count, Random(0), linked=False, respelt=False)

    def build(tables: str) -> Request:
        return Request((Message("user", f"{tables}\nQuestion: which?"),), {"max_gen_toks": 1024, "until": []}, tables)

    def ours() -> None:
        backend = DryBackend(tokenizer_chat(tokenizer, {}))
        backend.tokenizer = tokens.wrap_tokenizer(tokenizer)
        model = Model(backend, Options(context_window=131_072))
        assert model.prepare(build(model.fit_tables(lossless.render(table, "md"), build, 0)[0])).tokens > 128_000

    once, built = seconds(partial(tokenizer, lossless.render(table, "md"), verbose=False), 5), seconds(ours, 5)
    yield Figure(
        "Rendering, cutting and counting a 128K-token prompt",
        f"{built:.2f} s",
        f"tokenising it once {once:.2f} s",
        "at most 1.5 times",
        built <= 1.5 * once,
    )


def documents(scratch: Path) -> Iterator[Figure]:
    import pypdf

    files = SurveyFiles(real_data("longda/NHIS").parent, "NHIS")
    name = max(
        (name for name in files.paths if name.endswith(".pdf")),
        key=lambda n: len(pypdf.PdfReader(files.paths[n]).pages),
    )
    theirs = seconds(lambda: [page.extract_text() for page in pypdf.PdfReader(files.paths[name]).pages])
    tools, baseline = Tools("", {}, files, config.load(None)), f"pypdf {theirs:.1f} s"
    first = seconds(partial(tools.read_doc, name))
    yield Figure(
        "The first read of the longest PDF",
        f"{first:.2f} s, {theirs / first:.1f} times faster",
        baseline,
        "at least 8 times",
        theirs >= 8 * first,
    )
    indexing = seconds(partial(tools.retriever, name, "weight"))
    later = max(
        seconds(partial(tool, name, text))
        for tool, text in (
            (tools.read_doc, "90-99"),
            (tools.search_doc, "zebra"),
            (tools.retriever, "health insurance"),
        )
    )
    what = f"The slowest later read or search (the first `retriever` call builds its index in {indexing:.2f} s)"
    yield Figure(what, f"{1000 * later:.1f} ms", baseline, "under 1%", later < theirs / 100)


def generators(scratch: Path) -> Iterator[Figure]:
    def generate(kind: str, *flags: object) -> tuple[float, float]:
        return command("-m", "table_evals", "generate", kind, *flags, "--force", "--out", scratch / kind)

    (small, _), (large, _) = generate("hct", "--count", 6400), generate("hct", "--count", 64_000)
    tables = len(list((scratch / "hct" / "tables").glob("*.html")))
    yield Figure(
        f"Generating {tables:,} human-centric tables, and their twins",
        f"{large:.0f} s",
        f"a tenth of them {small:.0f} s",
        "under 3 minutes",
        large < 180,
    )
    (small, _), (large, memory) = (generate("long", "--count", 48, "--tokens", size) for size in (100_000, 1_000_000))
    what, baseline = "Generating a 1M-token set", f"a 100K-token set {small:.1f} s"
    yield Figure(
        what,
        f"{large:.1f} s, {memory:.2f} GiB",
        baseline,
        "at most 12 times, under 1 GB",
        large <= 12 * small and memory < 0.93,
    )
    made = Task.named("table_evals_custom", {"data": scratch / "long"})
    count = tokens.wrap_tokenizer(tokens.load_pretrained(SMALL_MODEL)).count
    sizes = [count(made.method.tables(question)) for question in {one.cluster: one for one in made.questions}.values()]
    near = all(abs(size / 1e6 - 1) <= 0.05 for size in sizes)
    yield Figure(
        "Its length by SmolLM2's tokenizer",
        f"{min(sizes):,} to {max(sizes):,}",
        "the target, 1,000,000",
        "within 5%",
        near,
    )


def report(scratch: Path) -> Iterator[Figure]:
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        raise Missing("chromium on the PATH")
    path = scratch / "report.html"
    writing, _ = command("-m", "table_evals", "report", real_data("hctqa") / HELD_OUT, "--out", path)
    (scratch / "empty.html").write_text('<p class="value">x', encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        empty, ours = (
            seconds(lambda file=file: (page.goto(file.as_uri()), page.wait_for_selector(".value:visible")))
            for file in (scratch / "empty.html", path)
        )
        ready = ours + seconds(lambda: page.evaluate("dataReady"))
        slowest = max(page.evaluate(_TIME_A_FILTER, f"#view=items&{state}") for state in _FILTERS)
    size = path.stat().st_size / 1e6
    yield Figure(
        "A report on 73,844 items, until its scores show",
        f"{ours:.2f} s, and its items {ready:.2f} s; {size:.1f} MB, written in {writing:.0f} s",
        f"an empty page {empty:.2f} s",
        "2 s, 15 MB",
        ours < 2 and size < 15,
    )
    yield Figure(
        f"The slowest of {len(_FILTERS)} filters on it, until drawn", f"{slowest:.2f} s", "", "0.2 s", slowest < 0.2
    )
