"""Every parser of replies, golds and verdicts, as a function of one text; and a fuzzer for them.

Fuzz with `pip install atheris`, then `python -m perf.parsers -max_total_time=300`.
"""

import sys
from collections.abc import Callable
from functools import partial

from table_evals.answers import result_sets, verdicts
from table_evals.benchmarks.fetaqa import rules as fetaqa
from table_evals.benchmarks.hctqa import rules as hctqa
from table_evals.benchmarks.longda import rules as longda
from table_evals.benchmarks.longtablebench import paper_rules as longtablebench_paper
from table_evals.benchmarks.longtablebench import rules as longtablebench
from table_evals.benchmarks.scitarc import extract
from table_evals.benchmarks.scitarc import rules as scitarc
from table_evals.benchmarks.scitarc.judge import paper_verdict
from table_evals.benchmarks.tatqa import rules as tatqa
from table_evals.benchmarks.wikitq import rules as wikitq
from table_evals.core import registry
from table_evals.core.grading import checked_score
from table_evals.dataset_builders import scitarc_complexity as complexity

# What the parsers look for. Repeating one of these is what makes a careless pattern quadratic.
PIECES = [
    *"[]{}()<>|'\"`\\,.;:=-+*#%$^/ \n\t019ix", "```", "```python\n", "<think>", "</think>", "<answer>", "Answer:",
    "answer", "final ", "Question:", '"score"', '"score": ', "score", "Score: ", "**", "1,", "1.0", "0.", "1e", "×10^",
    "±", "+-", "np.float64", "nan", "null", "one ", "point ", "hundred ", "\\text{", "\\frac", "\\sqrt", "\\\\", "²",
    "_", "_a ", "*a ", "</answer>", "\\boxed{", "\\boxed{1}, ", " or ", "\nOr ", "\n\n", "1 ", "€", "\n- ",
    "[1]", " (a)", "[1] (a)", "| 1", "Scale:", "not ", "\u0301\u0327", "-\n", "&amp;",
    "the answer is ", '{"answer": ', ". So ", "A, ", " and ", "the statement is ", "yes or ", "in 2019 ", "| a |\n",
    "$1 million ", "since a, ", "```\na\n```\n",
]  # fmt: skip
_ROW = {"a": 1.5, "b": None, "c": "x"}
_ROWS = [["a", 1.5], ["a", 2.125]]
_MARKING = result_sets.MatchSettings(ordered=True)
_EXTRACTORS = (extract.plan, extract.paper_answer, extract.corrected_answer, extract.paper_code, extract.corrected_code)


def _both_rule_sets(benchmark: str, gold: object, text: str) -> float:
    """Return the least headline score of a text, as a whole reply and as an answer on one line."""
    definition = registry.definition(benchmark)
    return min(
        checked_score(definition, rules, scorer.read(reply, rules), gold).values[scorer.headline] or 0
        for rules, scorer in definition.scorers.items()
        for reply in (text, f"Answer: a{text}x")
    )


PARSERS: dict[str, Callable[[str], object]] = {
    "hctqa paper": lambda text: getattr(hctqa.paper(text, text, split_labels=True), "cc", None),
    "hctqa corrected": lambda text: hctqa.corrected(text, text).cc,
    "longtablebench paper": lambda text: sum(longtablebench_paper.score(text, gold) for gold in ([text, 1], _ROW)),
    "longtablebench corrected": lambda text: sum(longtablebench.score(text, gold) for gold in ([1, 2], _ROW)),
    "question set": lambda text: (
        sum(result_sets.mark(text, result_sets.ValuesGold(gold, _MARKING)).score.f1 for gold in ([text], _ROWS)) / 2
    ),
    "longda paper": lambda text: longda.paper(text, "[1, 2.5]").match,
    "longda corrected": lambda text: longda.corrected(text, "[1, 2.5]").match,
    "scitarc extraction": lambda text: [function(text) for function in _EXTRACTORS],
    "scitarc match": lambda text: scitarc.match_symbolic(text, "1.5") + scitarc.match_symbolic(text + "0", text),
    "scitarc cells": lambda text: complexity.measures(text, [[text]])["total_cells"],
    "wikitq": partial(_both_rule_sets, "wikitq", wikitq.WikitqGold(["a", "1"], ["", "1.0"])),
    "tabfact": partial(_both_rule_sets, "tabfact", "1"),
    "tatqa": partial(_both_rule_sets, "tatqa", tatqa.TatqaGold(["a 1.5", "2"], "multi-span", "million")),
    "fetaqa": partial(_both_rule_sets, "fetaqa", fetaqa.FetaqaGold("It was 1.5 in 2011.", "And in 2011?")),
    "verdict paper": paper_verdict,
    "verdict corrected": verdicts.read_verdict,
}


def _fuzz_one(data: bytes) -> None:
    # A byte past ASCII stands for a whole piece, so that the fuzzer soon reaches the interesting paths.
    text = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data)
    for parse in PARSERS.values():
        parse(text)


if __name__ == "__main__":
    import atheris

    atheris.instrument_all()
    atheris.Setup(sys.argv, _fuzz_one)
    atheris.Fuzz()
