"""Runs LongTableBench's 21 tasks on the GPU clock, so that their memory can be measured. It needs vLLM."""

import argparse
import tempfile

from perf.gpu_clock import Clock, load_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int)
    limit = parser.parse_args().limit
    with tempfile.TemporaryDirectory() as folder:
        # vLLM's worker is in this process here, and takes a window of ids for each seat, used or not.
        lm = load_model(folder, window=131_072, cache=420_000, seats=128)

        from lm_eval import simple_evaluate
        from lm_eval.tasks import TaskManager

        clock = Clock(lm.model.llm_engine.engine_core.engine_core)
        clock.start("short", record=False)
        simple_evaluate(lm, tasks=["longtablebench"], task_manager=TaskManager(include_defaults=False), limit=limit)
        print(clock.figures())


if __name__ == "__main__":
    main()
