"""`table_evals.evaluate`: what `table-evals run` does, for a function or a model that is in memory."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from table_evals.api.optional_metrics import LATENCY
from table_evals.core import registry
from table_evals.errors import InputError
from table_evals.harness import in_process, training_state
from table_evals.harness.backends.function import FunctionLM
from table_evals.options import read_count
from table_evals.report.after_run import write_up


def _names(tasks: str | Sequence[str]) -> list[str]:
    known = [*registry.tasks(), *registry.groups()]
    entries = [tasks] if isinstance(tasks, str | os.PathLike) else tasks
    names = []
    for pattern in (word.strip() for entry in entries for word in str(entry).split(",") if word.strip()):
        matches = registry.matching(pattern)
        if not matches and os.path.isdir(pattern):
            task = registry.own_data_task().spec.name
            raise InputError(f"{pattern} is a folder. For a question set, give the task {task!r} and data={pattern!r}.")
        names += matches or [registry.known("task", pattern, known)]
    if not names:
        raise InputError("Name at least one task. `table-evals tasks` lists them.")
    return list(dict.fromkeys(names))


def _as_json(value: object) -> object:
    """The options are saved with the results."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _weights(model: Any) -> object:
    """Return what may be a torch model, inside a pair or one of lm-eval's models."""
    if isinstance(model, tuple | list):
        return model[0] if model else None
    return getattr(model, "_model", None)


def _lm(model: Any, concurrency: int | None) -> Any:
    lm = in_process.as_lm(model)
    if lm is not None:
        if concurrency is not None:
            raise InputError("`concurrency` is for a function. A server's model takes num_concurrent when it is made.")
        return lm
    if hasattr(model, "generate") and hasattr(model, "config"):
        raise InputError("A transformers model needs its tokenizer: evaluate((model, tokenizer), ...).")
    if not callable(model):
        raise InputError(
            f"The model is a {type(model).__name__}. Give a function, a pair (model, tokenizer), or a model of "
            "lm-eval's. To load one by its name, use `table-evals run`."
        )
    return FunctionLM(model, None if concurrency is None else read_count("concurrency", concurrency))


def _name(lm: Any) -> object:
    return getattr(lm, "name", None) or getattr(_weights(lm), "name_or_path", None) or type(lm).__name__


def evaluate(
    model: Any,
    tasks: str | Sequence[str],
    *,
    limit: int | None = None,
    out: "str | os.PathLike[str] | None" = None,
    concurrency: int | None = None,
    gen_kwargs: Mapping[str, object] | str | None = None,
    system_instruction: str | None = None,
    confirm_run_unsafe_code: bool = False,
    **options: Any,
) -> dict[str, dict[str, float]]:
    """Evaluate a model, and return each task's figures by name, as in `evaluate(...)[task][metric]`.

    `model` is a function, a pair `(model, tokenizer)` of transformers, or a model of lm-eval's. A function, plain or
    async, gets a `table_evals.api.Asking`, and returns a reply as text, or the answer itself. `concurrency` is its
    number of calls at once: 1 by default, or 8 if it is async.

    With `out`, the run and its report are saved there, and a second call resumes. `options` are those of `run`.
    The random state and the model's mode are left as they were.
    """
    names = _names(tasks)
    limit = None if limit is None else read_count("limit", limit)
    folder = None if out is None else Path(out).expanduser()
    given = {name: _as_json(value) for name, value in options.items() if value is not None}
    if folder:
        given = {"resume": str(folder), "output": str(folder)} | given
    seed = registry.read_options(given).seed % 2**32  # NumPy takes no larger one
    with training_state.seeded(seed), training_state.evaluating(_weights(model)):
        lm = _lm(model, concurrency)
        loaded = in_process.load(names, given, gen_kwargs)
        for name, task in loaded["tasks"].items():
            if task.config.unsafe_code and not confirm_run_unsafe_code:
                raise InputError(
                    f"{name} runs code that the model writes, in a sandbox. Agree with confirm_run_unsafe_code=True."
                )
            if isinstance(lm, FunctionLM):
                lm.serve(task.loaded)
                task.add_metric(LATENCY)
        name = str(given.get("model_id") or _name(lm))
        figures = in_process.play(lm, loaded, name=name, limit=limit, out=folder, system_instruction=system_instruction)
        if folder and figures:
            write_up(folder)
    return figures
