"""The entry point: parses the command line, and turns a user's mistake into one message."""

import argparse
import atexit
import errno
import gc
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from table_evals import __version__, redaction
from table_evals.cli import compare, data, generate, overlap, rescoring, results, run, tasks
from table_evals.cli.help_texts import group_commands
from table_evals.errors import TableEvalsError
from table_evals.tables.table import TableError

_LOAD_A_MODEL = ("run", "judge")


def parser(command: str | None = None) -> argparse.ArgumentParser:
    """Return the parser. Given the command that will be parsed, it imports the benchmarks only if that needs them."""
    top = argparse.ArgumentParser(prog="table-evals", description="Table-reasoning benchmarks for lm-eval.")
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (run, tasks, results, compare, data, generate, overlap):
        module.add_to(commands)
    group_commands(top, commands.choices, {one.dest: one.help or "" for one in commands._get_subactions()})
    if command in (None, "run"):
        run.add_options(commands.choices["run"])
    if command in (None, "score"):
        rescoring.add_to(commands.choices["score"])
    return top


def _set_up_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")  # a finished run must not be lost to the locale
    log = logging.getLogger("table_evals")
    if not log.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(levelname)s: %(message)s"))
        log.handlers, log.propagate = [handler], False
        log.setLevel(logging.INFO)


def _whose_bug(error: Exception) -> str:
    from table_evals.core import registry

    plug_in = registry.plug_in_of(run.modules_in(error))
    if plug_in:
        return f"This came from the plug-in {plug_in}. Mend it there, or report it to its authors."
    return "table-evals did not expect this, so it is a bug of ours. Please report it, with this traceback."


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    _set_up_output()
    redaction.protect(words)
    redaction.redact_tracebacks()
    top = parser(words[0] if words else "")
    arguments, rest = top.parse_known_args(words)
    if arguments.command == "compare" and not any(word.startswith("-") for word in rest):
        arguments.paths += rest  # argparse stops at the first flag, as in `compare A --tier 8k B`
    elif rest and arguments.command != "run":
        top.error(redaction.redact(f"unrecognized arguments: {' '.join(rest)}"))
    arguments.rest = rest
    arguments.argv = words
    arguments.status = 0  # a gate sets it before it prints, so that a closed pipe cannot make it pass
    gc.set_threshold(100_000)  # by default, reading a large file spends a third of its time in the collector
    if arguments.command not in _LOAD_A_MODEL:
        atexit.register(gc.freeze)  # or Python searches every module for garbage before it ends
    try:
        arguments.handler(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print(
            "\nStopped."
            + " Finished replies are kept: run the same command to go on." * (arguments.command in _LOAD_A_MODEL),
            file=sys.stderr,
        )
        return 130
    except BrokenPipeError:  # as after `| head`
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TableEvalsError, TableError, OSError) as error:
        if os.environ.get("TABLE_EVALS_DEBUG"):
            raise
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = ". Make room, and run the same command again." if is_full else ""
        print(redaction.redact(f"table-evals: error: {error}{advice}"), file=sys.stderr)
        return 1
    except Exception as error:
        error.add_note(_whose_bug(error))
        raise
    return int(arguments.status)
