"""What `run --dry-run` prints."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from table_evals.errors import InputError
from table_evals.harness import dry_run
from table_evals.options import Options, Price
from table_evals.report.scores import plain_table
from table_evals.results.usage import dollars, price_of, show_dollars

_HEADERS = ["items", "requests", "prompt tokens", "after prefix reuse", "reply budget", "truncated", "too long"]


class Planned(NamedTuple):
    """One run that would be made."""

    varied: Mapping[str, str]  # its value of each option that has a list
    config: Any  # lm-eval's reading of its command line
    tasks: Sequence[Any]


class _TaskCounts(NamedTuple):
    varied: Mapping[str, str]
    counts: dry_run.Counts

    def cost(self, price: Price) -> tuple[float, float]:
        """Return its dollars with replies of no length, and with replies that use their whole budget."""
        read = self.counts.prompt_tokens
        return dollars(price, read, 0), dollars(price, read, self.counts.reply_budget)


def _json(line: _TaskCounts, price: Price | None) -> str:
    money = dict(zip(("dollars_prompts", "dollars"), line.cost(price), strict=True)) if price else {}
    return json.dumps({**line.counts._asdict(), **line.varied, **money})


def _table(lines: Sequence[_TaskCounts], price: Price | None) -> str:
    names = list(lines[0].varied)
    if len(lines) > 1:
        totals = map(sum, zip(*(line.counts[1:] for line in lines), strict=True))
        lines = [*lines, _TaskCounts(dict.fromkeys(names, ""), dry_run.Counts("total", *totals))]
    rows = []
    for line in lines:
        row = [line.counts.task, *line.varied.values(), *(f"{number:,}" for number in line.counts[1:])]
        rows.append([*row, " to ".join(map(show_dollars, line.cost(price)))] if price else row)
    return plain_table(rows, ["task", *names, *_HEADERS, *(["dollars"] if price else [])])


def show(runs: Sequence[Planned], options: Options, *, as_json: bool) -> None:
    """Count and print what the runs would send."""
    if not runs[0].tasks:
        raise InputError("--dry-run counts only the tasks that `table-evals tasks` lists.")
    config = runs[0].config
    model = dry_run.dry_model(config.model, config.model_args, options)
    price = price_of(config.model, config.model_args, options)
    lines = [_TaskCounts(run.varied, counts) for run in runs for counts in dry_run.count(run.tasks, model, run.config)]
    if as_json:
        print("\n".join(_json(line, price) for line in lines))
        return
    print(_table(lines, price))
    print(f"\nContext window: {model.window or 'unknown (give --context-window)'}.", end=" ")
    print("" if model.backend.tokenizer.exact else "Token counts are estimates (give --tokenizer).")
    if price:
        print(
            f"Dollars are at ${price.read:g} and ${price.written:g} for a million tokens read and written: from the "
            "prompts alone, to replies that use their whole budget."
        )
    elif "model" in config.model_args:
        print("No price is known for this model (give --price IN,OUT).")
    print(
        "Not counted: replies inside later prompts, images, the judge, a program's later attempts, and all but an "
        "agent's first step."
    )
