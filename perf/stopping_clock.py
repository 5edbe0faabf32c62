"""Modelled GPU seconds of `against` and `precision` on TabFact, on the clock of `perf.gpu_clock`.

    python -m perf.stopping_clock [short] [reasoning] [--limit N]

The prompts are real. Which replies are right is simulated, and takes the place of what the engine wrote.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import table_evals
from perf.gpu_clock import THINKING, Clock, load_model
from perf.replay import two_models
from table_evals.core.task import Task
from table_evals.runtime.model import Model

TASK = "tabfact"
CASES = ("whole", "against", "precision", "undecided")  # the last takes every look, and never stops


def _replies(task: Task, right: np.ndarray) -> list[str]:
    golds = [task.definition.write_gold(question.turns[0].gold) for question in task.questions]
    return [gold if is_right else "I cannot tell." for gold, is_right in zip(golds, right, strict=True)]


def _run(lm: Any, clock: Clock, kind: str, by_prompt: Mapping[str, str], options: dict[str, Any]) -> dict[str, float]:
    read = Model.read

    def scripted(model: Model, call: Any, completion: Any) -> Any:
        return read(model, call, replace(completion, text=by_prompt[call.request.messages[-1].content], cut=False))

    clock.start(kind, record=False)
    with patch.object(Model, "read", scripted):
        room = {"reasoning": THINKING} if kind == "reasoning" else {}
        figures = table_evals.evaluate(lm, TASK, gen_kwargs={"max_gen_toks": 1024}, **room, **options)[TASK]
    return {**clock.figures(), "share": figures.get("share_of_items", 1.0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", default=["short", "reasoning"], help="short, reasoning, or both")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--cases", nargs="+", default=CASES, choices=CASES)
    given = parser.parse_args()
    task = Task.named(TASK)
    sizes = list(Counter(question.cluster for question in task.questions).values())
    baseline, better = two_models(np.random.default_rng(0), sizes, score=0.75, gap=0.05, differ=0.25)
    by_id = dict(zip(task.by_id, _replies(task, baseline.values), strict=True))
    prompts = [task.method.first_request(question).messages[-1].content for question in task.questions]
    by_prompt = dict(zip(prompts, _replies(task, better.values), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "baseline")
        table_evals.evaluate(lambda turn: by_id[turn.id], TASK, out=run, limit=given.limit)
        lm = load_model(folder, window=16_384, cache=420_000)
        clock = Clock(lm.model.llm_engine.engine_core.engine_core)
        options = {
            "whole": {},
            "against": {"against": run},
            "precision": {"precision": 0.02},
            "undecided": {"precision": 0.001},
        }
        for kind in given.kinds:
            for case in given.cases:
                figures = _run(lm, clock, kind, by_prompt, {"limit": given.limit, **options[case]})
                print(json.dumps({"replies": kind, "case": case, **figures}), flush=True)


if __name__ == "__main__":
    main()
