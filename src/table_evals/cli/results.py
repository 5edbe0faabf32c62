"""`score`, `compare`, `report`, `judge` and `prompts`: the commands that read finished runs."""

import argparse
import json
from collections import Counter
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from table_evals.cli import rescoring, sources
from table_evals.cli.run import add_verdicts, require_backend
from table_evals.errors import InputError
from table_evals.options import Options, ProtocolOptions

if TYPE_CHECKING:
    from table_evals.runs.result import Result

_FORMATS = ("text", "json", "csv", "markdown", "latex")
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
    score.add_argument("--breakdowns", action="store_true", help="show every breakdown in the terminal")
    score.add_argument("--labels", type=Path, help="a file of your `id` and `label`, to compare with the judge")
    score.add_argument("--out", type=Path, help="write to this file")

    compare = commands.add_parser("compare", help="the paired difference between two runs")
    for side in "ab":
        compare.add_argument(side, metavar=side.upper(), help=sources.PATH_HELP)
    compare.add_argument("--json", action="store_true", help="a line per task and metric")
    compare.add_argument("--changed", type=int, default=10, metavar="N", help="how many changed items to list")

    report = commands.add_parser("report", help="write one self-contained HTML page")
    report.add_argument("paths", nargs="+", metavar="RUN", help=sources.PATH_HELP)
    report.add_argument("--out", type=Path, required=True, metavar="FILE.html")
    for command, handler in ((score, _score), (compare, _compare), (report, _report)):
        sources.add_flags(command)
        command.set_defaults(handler=handler)

    judge = commands.add_parser("judge", help="judge finished runs, loading the judge once")
    judge.add_argument("paths", nargs="+", type=Path, metavar="RUN", help="a run, or the authors' generation file")
    judge.add_argument("--model", required=True, help="the judge's lm-eval backend")
    judge.add_argument("--model-args", "--model_args", default="")
    judge.add_argument(
        "--judge-prompt", "--judge_prompt", type=Path, help="a file with {question}, {ground_truth}, {prediction}"
    )
    judge.add_argument(
        "--out", type=Path, help="the folder for stored verdicts and evaluation files; by default the first RUN's"
    )
    judge.add_argument("--protocol", help="ours, or authors for their prompt; by default each run's own")
    judge.add_argument("--json", action="store_true", help="print the scores as `score --json` does")
    for name, meaning in _JUDGE_OPTIONS.items():
        judge.add_argument(f"--{name.replace('_', '-')}", help=meaning)
    judge.set_defaults(handler=_judge)

    prompts = commands.add_parser("prompts", help="rebuild a run's prompts exactly, tables included")
    prompts.add_argument("path", type=Path, metavar="RUN")
    prompts.add_argument("--id", help="only this item")
    prompts.set_defaults(handler=_prompts)


def _written(arguments: argparse.Namespace, results: list["Result"]) -> str:
    from table_evals.report import grid, scores
    from table_evals.runs.agreement import agreement

    if arguments.labels and arguments.format not in ("text", "json"):
        raise InputError(f"--labels has no {arguments.format} form. Leave that flag out, or use --json.")
    figures = scores.Scores.of(results, agreement(results, arguments.labels.expanduser()) if arguments.labels else ())
    writers = {"json": scores.to_json, "csv": scores.to_csv, "markdown": scores.to_markdown, "latex": scores.to_latex}
    if arguments.format in writers:
        return writers[arguments.format](figures)
    ways = grid.grid(figures)
    return scores.to_text(figures, arguments.breakdowns) + (f"\n{grid.to_text(ways)}\n" if ways else "")


def _curves(arguments: argparse.Namespace, option: str, by_value: list[list["Result"]]) -> str:
    from table_evals.report import findings, scores
    from table_evals.runs.summary import summarise

    if arguments.format == "text" and not arguments.labels:
        curves = (findings.curve(option, list(map(summarise, same))) for same in zip(*by_value, strict=True))
        return "\n\n".join(map(scores.finding_text, curves)) + "\n"
    if arguments.format == "json":
        return "".join(_written(arguments, results) for results in by_value)
    every = [result for results in by_value for result in results]
    return _written(arguments, [replace(one, model=f"{one.model} ({option} {one.signed[option]})") for one in every])


def _score(arguments: argparse.Namespace) -> None:
    from table_evals.data.files import write_text

    sources.check_flags(arguments, arguments.paths)
    read = partial(sources.read, arguments, arguments.paths)
    asked = rescoring.wanted(arguments)
    by_value = rescoring.at_each_value(read, asked) if asked else [read({})]
    text = (
        _curves(arguments, asked.option, by_value) if asked and len(by_value) > 1 else _written(arguments, by_value[0])
    )
    if arguments.out:
        write_text(arguments.out, text)
    else:
        print(text, end="")


def _compare(arguments: argparse.Namespace) -> None:
    from table_evals.report import comparisons
    from table_evals.runs import compare

    sources.check_flags(arguments, [arguments.a, arguments.b])
    sides = []
    for index, path in ((0, arguments.a), (-1, arguments.b)):
        side = copy(arguments)
        side.tier = arguments.tier and arguments.tier[index]
        side.table_format = arguments.table_format and arguments.table_format[index]
        sides.append(sources.read(side, [path], {}))
    found = compare.compare(*sides)
    print(comparisons.to_json(found) if arguments.json else comparisons.to_text(found, arguments.changed), end="")


def _report(arguments: argparse.Namespace) -> None:
    from table_evals.report.page import write_report

    if arguments.out.is_dir():
        raise InputError(f"--out {arguments.out} is a folder. Name a file, such as {arguments.out / 'report.html'}.")
    sources.check_flags(arguments, arguments.paths)
    write_report(sources.read(arguments, arguments.paths, {}), arguments.out)
    print(f"Wrote {arguments.out}")


def _judge(arguments: argparse.Namespace) -> None:
    from table_evals.report import scores
    from table_evals.report.page import write_report
    from table_evals.runs.reading import read

    config = {name: value for name in ("model", "model_args", *_JUDGE_OPTIONS) if (value := getattr(arguments, name))}
    require_backend(arguments.model)
    given = {"judge": config, "judge_prompt": arguments.judge_prompt}
    if arguments.protocol:
        options: Options = ProtocolOptions.parse(given | {"protocol": arguments.protocol})
    else:
        options = Options.parse(given)
    judged = add_verdicts(arguments.paths, options, arguments.out)
    for folder in (path for path in arguments.paths if (path / "report.html").is_file()):
        write_report(read([folder]), folder / "report.html")
    print((scores.to_json if arguments.json else scores.to_text)(scores.Scores.of(read(judged))), end="")


def _prompts(arguments: argparse.Namespace) -> None:
    from table_evals.runs.logs import find_logs
    from table_evals.runs.tables_at_hand import prompts_of

    shown = 0
    for found in find_logs(arguments.path):
        samples: Counter[str] = Counter()
        for identifier, prompts in prompts_of(found, arguments.id):
            samples[identifier] += 1
            place = {"task": found.task, "id": identifier, "sample": samples[identifier]}
            for step, messages in enumerate(prompts, 1):
                chat = [{"role": m.role, "content": m.content} | ({"image": True} if m.image else {}) for m in messages]
                print(json.dumps(place | {"step": step, "messages": chat}))
                shown += 1
    if not shown:
        raise InputError(
            f"{arguments.path} holds no run" + (f" with the item {arguments.id!r}." if arguments.id else ".")
        )
