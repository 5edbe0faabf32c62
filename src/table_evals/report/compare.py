"""The paired difference between two runs, on the items that both have."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from table_evals.benchmarks import signature
from table_evals.benchmarks.items import Item
from table_evals.errors import InputError
from table_evals.report.result import Result, by_run
from table_evals.report.scores import plain_table
from table_evals.report.summary import samples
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
            if name == self.headline:
                moves = self.changed(name)
                line |= {
                    "better": [a.id for d, (a, _) in moves if d > 0],
                    "worse": [a.id for d, (a, _) in moves if d < 0],
                }
            yield line


def _warn_of_differences(found: Comparison) -> None:
    ours, theirs = signature.read(found.a.signature), signature.read(found.b.signature)
    if ("made_by" in ours) != ("made_by" in theirs):
        differences = ["one comes from the authors' scripts, whose settings are not known"]
    else:
        names = [name for name in ours | theirs if name != "items" and ours.get(name) != theirs.get(name)]
        differences = [f"{name} ({ours.get(name, 'not set')} against {theirs.get(name, 'not set')})" for name in names]
    if golds := sum(
        [t.reference for t in a.turns] != [t.reference for t in b.turns] for a, b in found.pairs if a.turns and b.turns
    ):
        differences.append(f"the gold answers of {golds} items")
    if differences:
        log.warning("%s: the runs differ in more than the model: %s.", found.task, "; ".join(differences))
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
    for comparison in found:
        _warn_of_differences(comparison)
    if alone := [r.task for r in (*first, *second) if not any(r is c.a or r is c.b for c in found)]:
        log.warning("Only one run has these, so they are left out: %s.", ", ".join(alone))
    if len(long := [c for c in found if c.a.benchmark == "longtablebench"]) > 1:
        found.append(Comparison("longtablebench", long[0].a, long[0].b, [p for c in long for p in c.pairs], "length"))
    return found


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
        blocks.append(plain_table(rows, ["metric", "A", "B", "B - A", "95% interval", "p"]))
        blocks.append(
            f"{len(moves):,} items changed in {found.headline}: "
            f"{better:,} are better in B, and {len(moves) - better:,} worse."
        )
        if changes := [[a.id, f"{change:+.2f}", _brief(a), _brief(b)] for change, (a, b) in moves[:shown]]:
            blocks.append(plain_table(changes, ["item", "change", "A's answer", "B's answer"]))
    return "\n\n".join(blocks) + "\n"
