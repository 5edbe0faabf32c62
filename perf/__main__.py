"""`python -m perf [NAME ...]` prints the table in docs/contributing/performance.md."""

import compileall
import logging
import os
import sys
import tempfile
from pathlib import Path

os.environ |= {"TQDM_DISABLE": "1", "TOKENIZERS_PARALLELISM": "false"}  # read when the libraries are imported

import table_evals
from perf import agent, engines, llama, methods, overlap, own_data, parts, prefill, stopping, throughput, workbooks
from perf.tools import Missing

BENCHMARKS = {
    function.__name__: function
    for function in (
        *(engines.clock, prefill.sweep, prefill.hctqa, llama.llama, throughput.memory),
        *(engines.hf, throughput.instant, throughput.scaling, throughput.concurrent, throughput.agents),
        *(parts.hook, parts.scoring, parts.classic, parts.parsers, parts.sandbox, parts.prompt, parts.documents),
        *(parts.generators, parts.report, workbooks.workbooks, methods.programs, methods.repeats),
        *(agent.agent_clock, agent.agent_memory),
        *(stopping.stopping, stopping.stopping_clock),
        overlap.overlap,
        *(own_data.questions, own_data.database, own_data.shared_table),
    )
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"Unknown benchmark {min(unknown)!r}. Valid names: {', '.join(BENCHMARKS)}.")
    compileall.compile_dir(Path(table_evals.__file__).parent, quiet=1)  # as an install does
    logging.disable(logging.WARNING)
    print("| What | table-evals | Baseline | Goal | Met |\n|---|---|---|---|---|")
    missed = 0
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TABLE_EVALS_CACHE"] = str(Path(scratch) / "cache")
            try:
                for figure in BENCHMARKS[name](Path(scratch)):
                    print(f"| {' | '.join(figure[:-1])} | {'yes' if figure.met else 'NO'} |", flush=True)
                    missed += not figure.met
            except Missing as need:
                print(f"| {name} | not run: it needs {need} | | | |", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
