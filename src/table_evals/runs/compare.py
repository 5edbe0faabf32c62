"""The paired difference between two runs, on the items that both have."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from table_evals.benchmarks.items import Item
from table_evals.errors import InputError
from table_evals.report.scores import MARKED, plain_table
from table_evals.runs import signature
from table_evals.runs.comparability import unlike
from table_evals.runs.identity import differences
from table_evals.runs.result import Result, by_run, pool_longtablebench
from table_evals.runs.summary import samples
from table_evals.scoring.statistics import difference

log = logging.getLogger(__name__)

Pair = tuple[Item, Item]


@dataclass(frozen=True, slots=True)
class Comparison:
    task: str
    a: Result
    b: Result
    pairs: list[Pair]
    stratum: str | None = None

    def changed(self, metric: str) -> list[tuple[float, Pair]]:
        """Return the items whose score moved, the largest change first."""
        moves = (((b.scores.get(metric) or 0) - (a.scores.get(metric) or 0), (a, b)) for a, b in self.pairs)
        return sorted((move for move in moves if abs(move[0]) > 1e-12), key=lambda move: -abs(move[0]))

    @property
    def headline(self) -> str:
        return (self.a if self.a.headline[1] in self.pairs[0][1].scores else self.b).headline[1]

    def lines(self) -> Iterator[dict[str, Any]]:
        metrics = [m for m in self.a.metrics if m in self.b.metrics and m.kind in ("score", "share")]
        first, second = (samples(side, metrics, self.stratum) for side in zip(*self.pairs, strict=True))
        for name in first:
            found = difference(first[name], second[name])
            line = {"task": self.task, "metric": name, "a": first[name].mean(), "b": second[name].mean()}
            line |= {"difference": found.value, "ci_low": found.low, "ci_high": found.high, "p_value": found.p_value}
            line |= {"n": len(self.pairs), "clusters": found.clusters}
            line |= {"a_mark": self.a.mark, "b_mark": self.b.mark}
            if name == self.headline:
                moves = self.changed(name)
                line |= {
                    "better": [a.id for d, (a, _) in moves if d > 0],
                    "worse": [a.id for d, (a, _) in moves if d < 0],
                }
            yield line


def _other_golds(pairs: Sequence[Pair]) -> int:
    return sum(
        [t.reference for t in a.turns] != [t.reference for t in b.turns] for a, b in pairs if a.turns and b.turns
    )


def _related(found: Comparison) -> Comparison:
    """Ids are unique only within a set, so with other data they pair items only if the questions bear that out."""
    changed = differences(*(signature.read(side.signature) for side in (found.a, found.b)))
    if "made_by" in changed or "data" not in changed:
        return found
    pairs = [(a, b) for a, b in found.pairs if [t.question for t in a.turns] == [t.question for t in b.turns]]
    reworded = len(found.pairs) - len(pairs)
    if "seed" in changed or 2 * (reworded + _other_golds(pairs)) >= len(found.pairs):
        causes = " and ".join(changed[name] for name in ("data", "seed") if name in changed)
        raise InputError(
            f"{found.task}: the runs cannot be paired. They differ in {causes}, so one id is not the same question in "
            "both. Run both models on one question set."
        )
    if reworded:
        log.warning("%s: %d ids are another question in each run, and are left out.", found.task, reworded)
    return replace(found, pairs=pairs)


def _warn_of_differences(found: Comparison) -> None:
    signed = unlike([found.a, found.b])
    changes = [words for words in (*signed.test, *signed.settings) if not words.startswith("items ")]
    if golds := _other_golds(found.pairs):
        changes.append(f"the gold answers of {golds} items")
    if changes:
        log.warning("%s: the runs differ in more than the model: %s.", found.task, "; ".join(changes))
    if len(found.pairs) < max(len(found.a.items), len(found.b.items)):
        counts = (len(found.a.items), len(found.b.items), len(found.pairs))
        log.warning("%s: the runs have %d and %d items. Only the %d that both have are compared.", found.task, *counts)


def compare(first: Sequence[Result], second: Sequence[Result]) -> list[Comparison]:
    for side in (first, second):
        if len(names := by_run(side)) > 1:
            path = side[0].source.partition("::")[0]
            raise InputError(
                f"{path} holds several runs: {', '.join(names)}. Choose one, as in '{path}::{side[0].model}'."
            )
    # Two single results are paired whatever their tasks, so that Markdown can be compared with CSV.
    lone = len(first) == len(second) == 1
    found = []
    for a, b in ((a, b) for a in first for b in second if a.benchmark == b.benchmark and (lone or a.task == b.task)):
        theirs = {item.id: item for item in b.items}
        if pairs := [
            (item, theirs[item.id]) for item in {item.id: item for item in a.items}.values() if item.id in theirs
        ]:
            found.append(Comparison(a.task if a.task == b.task else f"{a.task} vs {b.task}", a, b, pairs))
    if not found:
        tasks = (", ".join(dict.fromkeys(result.task for result in side)) for side in (first, second))
        raise InputError(
            "The runs have no item in common, so they cannot be compared. A has {}; B has {}.".format(*tasks)
        )
    found = list(map(_related, found))
    for comparison in found:
        _warn_of_differences(comparison)
    if alone := [r.task for r in (*first, *second) if not any(r is c.a or r is c.b for c in found)]:
        log.warning("Only one run has these, so they are left out: %s.", ", ".join(alone))
    return [*found, *_pooled(found)]


def _pooled(found: Sequence[Comparison]) -> list[Comparison]:
    """Return LongTableBench's tasks as one comparison, unless a run is partial."""
    long = [one for one in found if one.a.benchmark == "longtablebench"]
    if len(long) < 2:
        return []
    a = pool_longtablebench([one.a for one in long])
    b = pool_longtablebench([one.b for one in long])
    if not (a and b) or a.gaps or b.gaps:
        return []
    return [Comparison("longtablebench", a, b, [pair for one in long for pair in one.pairs], "length")]


def _brief(item: Item) -> str:
    text = " ".join(" / ".join(turn.answer for turn in item.turns).split())
    return text if len(text) <= 40 else text[:37] + "..."


def to_text(comparisons: Sequence[Comparison], shown: int) -> str:
    blocks = []
    for found in comparisons:
        lines, moves = list(found.lines()), found.changed(found.headline)
        rows = [
            [line["metric"], f"{line['a']:.4f}", f"{line['b']:.4f}", f"{line['difference']:+.4f}"]
            + (
                ["-", "-"]
                if line["p_value"] is None
                else [f"[{line['ci_low']:+.4f}, {line['ci_high']:+.4f}]", f"{line['p_value']:.2g}"]
            )
            for line in lines
        ]
        better = sum(change > 0 for change, _ in moves)
        blocks.append(
            f"{found.task}: A is {found.a.name}, B is {found.b.name}; "
            f"{lines[0]['n']:,} items, {lines[0]['clusters']:,} clusters"
        )
        marks = {"A": found.a.mark, "B": found.b.mark}
        sides = [f"{side} {MARKED}" if mark else side for side, mark in marks.items()]
        table = plain_table(rows, ["metric", *sides, "B - A", "95% interval", "p"])
        blocks.append("\n".join([table, *(f"{MARKED} {side}: {mark}" for side, mark in marks.items() if mark)]))
        blocks.append(
            f"{len(moves):,} items changed in {found.headline}: "
            f"{better:,} are better in B, and {len(moves) - better:,} worse."
        )
        if changes := [[a.id, f"{change:+.2f}", _brief(a), _brief(b)] for change, (a, b) in moves[:shown]]:
            blocks.append(plain_table(changes, ["item", "change", "A's answer", "B's answer"]))
    return "\n\n".join(blocks) + "\n"
