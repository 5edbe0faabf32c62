"""`score`, `report`, `judge` and `prompts`: the commands that read finished runs."""

import argparse
import json
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from table_evals.cli import rescoring, sources
from table_evals.cli.run import add_verdicts, chosen_judge
from table_evals.errors import InputError
from table_evals.files import write_text
from table_evals.options import Options, ProtocolOptions, read_fraction

if TYPE_CHECKING:
    from table_evals.report.scores import Scores
    from table_evals.results.result import Result

_FOR_PAPERS = ("markdown", "latex")
_FORMATS = ("text", "json", "csv", *_FOR_PAPERS)
_JUDGE_OPTIONS = {
    "gen_kwargs": "generation settings, such as max_gen_toks=256",
    "context_window": "tokens the judge can take, where its backend does not know",
    "tokenizer": "the judge's tokenizer, where its backend has none",
    "reasoning": "tokens added to the judge's budget for thinking",
    "model_id": "names the weights behind a server",
    "rpm": "requests per minute",
}


def add_to(commands: Any) -> None:
    score = commands.add_parser("score", help="score runs and the authors' response files, with no model")
    score.add_argument("paths", nargs="+", metavar="PATH", help=sources.PATH_HELP)
    score.add_argument("--format", choices=_FORMATS, default="text")
    for name in _FORMATS[1:]:
        score.add_argument(
            f"--{name}", dest="format", action="store_const", const=name, help=f"the same as --format {name}"
        )
    score.add_argument("--breakdowns", action="store_true", help="show every breakdown. In a table, it is --by all")
    score.add_argument("--labels", type=Path, help="a file of your `id` and `label`, to compare with the judge")
    score.add_argument("--out", type=Path, help="write to this file")
    gate = score.add_argument_group("a gate, which exits with 3 if it fails")
    gate.add_argument("--min", metavar="X", help="fail if a task's corrected headline is below X, such as 0.8")
    gate.add_argument("--summary", type=Path, metavar="FILE", help="with --min: write Markdown for a pull request")
    papers = score.add_argument_group("for --latex and --markdown")
    papers.add_argument("--metrics", metavar="A,B", help="the metrics to show; paper and corrected are the headlines")
    papers.add_argument(
        "--by", metavar="A,B", help="add these breakdowns; paper gives the columns of a benchmark's paper"
    )
    papers.add_argument(
        "--intervals", action=argparse.BooleanOptionalAction, help="a table of several tasks has none by default"
    )
    papers.add_argument("--baseline", metavar="RUN", help="the run that gains are measured from; by default the first")
    papers.add_argument("--published", metavar="A,B", help="the published models to add as rows, or all, or none")

    report = commands.add_parser("report", help="write one self-contained HTML page")
    report.add_argument("paths", nargs="+", metavar="RUN", help=sources.PATH_HELP)
    report.add_argument("--out", type=Path, required=True, metavar="FILE.html")
    report.add_argument("--no-tables", action="store_true", help="leave every table out of the page")
    for command, handler in ((score, _score), (report, _report)):
        sources.add_flags(command)
        command.set_defaults(handler=handler)

    judge = commands.add_parser("judge", help="judge finished runs, loading the judge once")
    judge.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a run, a file of predictions, or the authors' generation file",
    )
    judge.add_argument("--model", required=True, help="the judge's lm-eval backend")
    judge.add_argument("--model-args", "--model_args", default="")
    sources.add_judge_prompt_flags(judge)
    judge.add_argument(
        "--out", type=Path, help="the folder for stored verdicts and evaluation files; by default the first RUN's"
    )
    judge.add_argument("--protocol", help="ours, or authors for their prompt; by default each run's own")
    judge.add_argument("--json", action="store_true", help="print the scores as `score --json` does")
    for name, meaning in _JUDGE_OPTIONS.items():
        judge.add_argument(f"--{name.replace('_', '-')}", help=meaning)
    sources.add_task_flags(judge)
    judge.set_defaults(handler=_judge)

    prompts = commands.add_parser("prompts", help="rebuild a run's prompts exactly, tables included")
    prompts.add_argument("path", type=Path, metavar="RUN")
    prompts.add_argument("--id", help="only this item")
    prompts.set_defaults(handler=_prompts)


def _names(given: str | None) -> list[str]:
    return [name.strip() for name in (given or "").split(",") if name.strip()]


def _for_a_paper(arguments: argparse.Namespace, figures: "Scores") -> str:
    from table_evals.report import paper_formats, paper_tables

    by = _names(arguments.by) or ([paper_tables.EVERY] if arguments.breakdowns else [])
    choices = paper_tables.TableChoices(
        _names(arguments.metrics), by, arguments.intervals, arguments.baseline, _names(arguments.published)
    )
    table = paper_tables.table(figures, choices)
    return paper_formats.to_latex(table) if arguments.format == "latex" else paper_formats.to_markdown(table)


def _written(arguments: argparse.Namespace, results: list["Result"]) -> str:
    from table_evals.report import grid, scores, scores_csv, scores_json, scores_text
    from table_evals.results.agreement import agreement

    if arguments.labels and arguments.format not in ("text", "json"):
        raise InputError(f"--labels has no {arguments.format} form. Leave that flag out, or use --json.")
    figures = scores.Scores.of(results, agreement(results, arguments.labels.expanduser()) if arguments.labels else ())
    if arguments.format in _FOR_PAPERS:
        return _for_a_paper(arguments, figures)
    if (
        arguments.metrics
        or arguments.by
        or arguments.baseline
        or arguments.published
        or arguments.intervals is not None
    ):
        raise InputError(
            "--metrics, --by, --baseline, --published and --intervals are for --latex and --markdown. Add one of those."
        )
    if arguments.format != "text":
        return scores_json.to_json(figures) if arguments.format == "json" else scores_csv.to_csv(figures)
    ways = grid.grid(figures)
    return scores_text.to_text(figures, arguments.breakdowns) + (f"\n{grid.to_text(ways)}\n" if ways else "")


def _curves(arguments: argparse.Namespace, option: str, by_value: list[list["Result"]]) -> str:
    from table_evals.report import findings, scores_text
    from table_evals.results.summary import summarise

    if arguments.format == "text" and not arguments.labels:
        curves = (findings.curve(option, list(map(summarise, same))) for same in zip(*by_value, strict=True))
        return "\n\n".join(map(scores_text.finding_text, curves)) + "\n"
    if arguments.format == "json":
        return "".join(_written(arguments, results) for results in by_value)
    every = [result for results in by_value for result in results]
    return _written(arguments, [replace(one, model=f"{one.model} ({option} {one.signed[option]})") for one in every])


def _gate(arguments: argparse.Namespace, results: list["Result"], least: float) -> str:
    """Set the exit status and write the summary. Returns the gate's last word."""
    from table_evals.report import gate_summary, scores
    from table_evals.results import gate

    figures = scores.Scores.of(results)
    failures = gate.below(figures.headlines, results, least)
    if failures:
        arguments.status = gate.FAILED
    if arguments.summary:
        write_text(arguments.summary.expanduser(), gate_summary.to_markdown(failures, scores=figures))
    return gate_summary.to_text(failures)


def _score(arguments: argparse.Namespace) -> None:
    least = None if arguments.min is None else read_fraction("--min", arguments.min)
    if arguments.summary and least is None:
        raise InputError("--summary goes with --min. For a table of scores, use --markdown.")
    sources.check_flags(arguments, arguments.paths)
    read = partial(sources.read, arguments, arguments.paths, judge=sources.judge_of_files(arguments))
    asked = rescoring.wanted(arguments)
    by_value = rescoring.at_each_value(read, asked) if asked else [read({})]
    if asked and len(by_value) > 1 and least is not None:
        raise InputError(f"--min needs one score for each task. Give --{asked.option} one value.")
    last_word = "" if least is None else _gate(arguments, by_value[0], least)
    text = (
        _curves(arguments, asked.option, by_value) if asked and len(by_value) > 1 else _written(arguments, by_value[0])
    )
    if arguments.out:
        write_text(arguments.out, text)
    else:
        print(text, end="")
    if last_word:
        print(f"\n{last_word}", end="", file=None if arguments.format == "text" else sys.stderr)


def _report(arguments: argparse.Namespace) -> None:
    from table_evals.report.page import write_report

    if arguments.out.is_dir():
        raise InputError(f"--out {arguments.out} is a folder. Name a file, such as {arguments.out / 'report.html'}.")
    sources.check_flags(arguments, arguments.paths)
    results = sources.read(arguments, arguments.paths, {}, sources.judge_of_files(arguments))
    write_report(results, arguments.out, with_tables=not arguments.no_tables)
    print(f"Wrote {arguments.out}")


def _judged_runs(arguments: argparse.Namespace, options: Options) -> list["Result"]:
    from table_evals.report.page import write_report
    from table_evals.results.reading import read

    judged = add_verdicts(arguments.paths, options, arguments.out)
    for folder in (path for path in arguments.paths if (path / "report.html").is_file()):
        write_report(read([folder]), folder / "report.html")
    return read(judged)


def _judged_files(arguments: argparse.Namespace, options: Options) -> list["Result"]:
    """A user's file is never written to. Its verdicts are kept where `score FILE --judge` finds them."""
    from table_evals.files import cache_folder
    from table_evals.results.naming import tell_apart

    folders = [path for path in arguments.paths if path.is_dir()]
    if folders:
        raise InputError(f"--task is for files of predictions, and {folders[0]} is a folder. Judge it by itself.")
    judge = chosen_judge(options, arguments.out or cache_folder())
    return tell_apart([sources.predictions(arguments, path, {}, judge) for path in arguments.paths])


def _judge(arguments: argparse.Namespace) -> None:
    from table_evals.report import scores, scores_json, scores_text

    sources.check_flags(arguments, arguments.paths)
    config = {name: value for name in ("model", "model_args", *_JUDGE_OPTIONS) if (value := getattr(arguments, name))}
    given = {"judge": config, "judge_prompt": arguments.judge_prompt, "prompts": arguments.prompts}
    if arguments.protocol:
        options: Options = ProtocolOptions.parse(given | {"protocol": arguments.protocol})
    else:
        options = Options.parse(given)
    results = _judged_files(arguments, options) if arguments.task else _judged_runs(arguments, options)
    print((scores_json.to_json if arguments.json else scores_text.to_text)(scores.Scores.of(results)), end="")


def _prompts(arguments: argparse.Namespace) -> None:
    from table_evals.results.logs import find_logs
    from table_evals.results.prompts import prompts_of
    from table_evals.runtime.episode import as_dict, offered

    shown = 0
    for found in find_logs(arguments.path):
        samples: Counter[str] = Counter()
        for identifier, prompts in prompts_of(found, arguments.id):
            samples[identifier] += 1
            place = {"task": found.task, "id": identifier, "sample": samples[identifier]}
            for step, messages in enumerate(prompts, 1):
                chat = [as_dict(message) | ({"image": True} if message.image else {}) for message in messages]
                print(json.dumps(place | {"step": step, "messages": chat, **offered(messages)}))
                shown += 1
    if not shown:
        raise InputError(
            f"{arguments.path} holds no run" + (f" with the item {arguments.id!r}." if arguments.id else ".")
        )
