"""How `--help` is grouped, and its examples."""

import argparse
from collections.abc import Mapping
from copy import copy

_COMMAND_GROUPS = {
    "evaluate a model": "run tasks judge path",
    "read results": "score compare report prompts",
    "make data": "generate check build export overlap",
}
OPTION_GROUPS = {
    "which items": "data split sample shard against precision seed count tokens turns",
    "how to ask": "format method attempts tools max_steps tool_parser shots repeats perturb reasoning "
    "prompts system_prompt protocol",
    "the model and its server": "context_window tokenizer prefix_cache feed rpm token_budget check_cuts price",
    "the run's name and files": "label step model_id resume output",
    "judges, and code from the model": "judge judge_prompt sandbox code_timeout code_memory",
}
OTHER_OPTIONS = "options of single benchmarks"
_MODEL = "--model vllm --model-args pretrained=NAME"
_EXAMPLES = {
    "run": [
        f"--tasks table_evals_classic {_MODEL} --out runs/a",
        f"--tasks TASK --sample 0.1 --method direct,sql {_MODEL} --out runs/ways",
        f"--tasks TASK --against runs/a {_MODEL} --out runs/b",
    ],
    "score": [
        "runs/a --breakdowns",
        "runs/base runs/tuned --latex --published none",
        "mine.jsonl --task TASK",
        "runs/a --min 0.8",
    ],
    "compare": [
        "runs/base runs/tuned",
        "runs/base runs/b runs/c --changed 0 --breakdowns",
        "runs/main runs/change --fail-on-regression --max-drop 0.02 --summary summary.md",
    ],
    "report": ["runs/a runs/b --out report.html"],
    "judge": [f"runs/a {_MODEL}"],
    "prompts": ["runs/a --id ID"],
    "generate": ["questions --from shop.sqlite --count 200 --out my_set", "long --tokens 32000 --out sets/long"],
    "check": ["my_set --format html"],
    "build": ["my_set --trainer verl --out built/mine"],
    "export": ["llamafactory --data my_set --out training"],
    "overlap": ["train.jsonl table_evals_papers", "TASK:train TASK", "my_set:train my_set:test --json"],
}


class Formatter(argparse.RawDescriptionHelpFormatter):
    """Shows a flag in one spelling, and leaves the list of commands to `group_commands`."""

    def _format_action_invocation(self, action: argparse.Action) -> str:
        shown = copy(action)
        spellings = 2 if isinstance(action, argparse.BooleanOptionalAction) else 1
        shown.option_strings = [flag for flag in action.option_strings if flag.startswith("--")][:spellings]
        return super()._format_action_invocation(shown)

    def _format_action(self, action: argparse.Action) -> str:
        is_the_list = isinstance(action, argparse._SubParsersAction) and action.dest == "command"
        return "" if is_the_list else super()._format_action(action)


def _examples(command: str, lines: list[str]) -> list[str]:
    return [f"  table-evals {command} {line}" for line in lines]


def group_commands(
    top: argparse.ArgumentParser, parsers: Mapping[str, argparse.ArgumentParser], helps: Mapping[str, str]
) -> None:
    """Describe the commands by what they are for, and give each its examples."""
    blocks = [top.description or ""]
    for title, names in _COMMAND_GROUPS.items():
        blocks.append("\n".join([f"{title}:", *(f"  {name:10}{helps[name]}" for name in names.split())]))
    top.description = "\n\n".join(blocks)
    first = [line for name in ("run", "compare", "report") for line in _examples(name, _EXAMPLES[name][:1])]
    top.epilog = "\n".join(["examples:", *first, "", "`table-evals COMMAND --help` has each one's flags."])
    top.formatter_class = Formatter
    for name, parser in parsers.items():
        parser.formatter_class = Formatter
        parser.description = parser.description or f"{helps[name][:1].upper()}{helps[name][1:]}."
        parser.epilog = "\n".join(["examples:", *_examples(name, _EXAMPLES[name])]) if name in _EXAMPLES else None
