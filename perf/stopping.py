"""What `against` and `precision` save, and how often they err."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from perf.replay import replay, two_models
from perf.tools import Figure, real_data, vllm_python
from table_evals.core.task import Task
from table_evals.results.compare import Comparison, compare
from table_evals.results.reading import read
from table_evals.results.statistics import ScoreSample

ARCHIVE = "hctqa/results/model_responses_for_experiments_in_paper/finetuned_models.tar.gz"
_ORDERS = 100
_TRIALS = 2000
_PRECISE_TRIALS = 10_000  # its coverage is near the goal, and fewer could not tell the two apart
_GAPS = {"over 20 points": 0.2, "10 to 20 points": 0.1, "5 to 10 points": 0.05, "under 5 points": 0.0}


def table_sizes(task: str) -> list[int]:
    return list(Counter(question.cluster for question in Task.named(task).questions).values())


def separated_pairs(archive: Path) -> list[Comparison]:
    """Return each pair of the archive's models that a whole set separates at p < 0.001."""
    results = read([archive])
    found = [compare([a], [b])[0] for a, b in combinations(results, 2) if a.task == b.task]
    return [one for one in found if (one.main_line.difference.p_value or 0) < 0.001]


def replayed(found: Comparison, orders: int) -> tuple[int, list[np.ndarray]]:
    """Return how many orders give the whole set's verdict, and the items that count in each."""
    clusters = [a.cluster for a, _ in found.pairs]
    sides = zip(*found.pairs, strict=True)
    baseline, own = (ScoreSample.of([item.scores[found.headline] for item in side], clusters) for side in sides)
    verdict = "better" if found.main_line.difference.value > 0 else "worse"
    rng = np.random.default_rng(0)
    stops = [replay(rng, own, baseline) for _ in range(orders)]
    return sum(stop.reason == verdict for stop in stops), [stop.items for stop in stops]


def _lengths(found: Comparison) -> np.ndarray:
    """Return each item's characters, read and written. The archive's HiTab has no tables here, so only its texts."""
    lengths = np.array([sum(len(turn.question + turn.reply) for turn in b.turns) for _, b in found.pairs])
    if found.task != "hctqa_real":
        return lengths
    task = Task.named(found.task)
    return lengths + [len(task.method.tables(task.by_id[a.id])) for a, _ in found.pairs]


def _real_replies() -> Iterator[Figure]:
    by_gap: dict[str, list[tuple[int, float]]] = {words: [] for words in _GAPS}
    for found in separated_pairs(real_data(ARCHIVE)):
        same, counted = replayed(found, _ORDERS)
        lengths = _lengths(found)
        share = float(np.mean([lengths[items].sum() for items in counted]) / lengths.sum())
        gap = abs(found.main_line.difference.value)
        by_gap[next(words for words, least in _GAPS.items() if gap >= least)].append((same, share))
    for words, pairs in by_gap.items():
        fewest = min(same for same, _ in pairs)
        shares = [share for _, share in pairs]
        yield Figure(
            f"`against`, replayed on HCT-QA's archive: gaps of {words} ({len(pairs)} of its pairs)",
            f"{min(shares):.1%} to {max(shares):.1%} of the tokens; the same verdict in at least {fewest} of {_ORDERS}",
            "the whole set",
            "at least 95",
            fewest >= 95,
        )


def _tabfact(sizes: Sequence[int], what: str, precision: float | None = None, **models: float) -> Figure:
    rng = np.random.default_rng(0)
    shares = []
    for _ in range(2 * _ORDERS):
        baseline, own = two_models(rng, sizes, **models)
        shares.append(len(replay(rng, own, None if precision else baseline, precision).items) / sum(sizes))
    median, most = np.quantile(shares, [0.5, 0.9])
    ours = f"{median:.1%} of the items; 9 in 10 within {most:.1%}"
    return Figure(f"TabFact, simulated: {what}", ours, "the whole set", "a quarter", bool(median <= 0.25))


def _precise_coverage(sizes: Sequence[int]) -> float:
    rng = np.random.default_rng(0)
    models = (two_models(rng, sizes, score=0.75, gap=0, differ=0.2)[1] for _ in range(_PRECISE_TRIALS))
    figures = (replay(rng, own, None, 0.05).figure for own in models)
    return sum(figure.low <= 0.75 <= figure.high for figure in figures) / _PRECISE_TRIALS


def _errors(name: str, sizes: Sequence[int]) -> Figure:
    rng = np.random.default_rng(0)
    alarms = 0
    covered = Counter[str]()
    for _ in range(_TRIALS):
        baseline, own = two_models(rng, sizes, score=0.75, gap=0, differ=0.2)
        stop = replay(rng, own, baseline)
        alarms += stop.reason in ("better", "worse")
        covered["difference"] += stop.figure.low <= 0 <= stop.figure.high
        covered["score"] += stop.score.low <= 0.75 <= stop.score.high
    shares = {kind: count / _TRIALS for kind, count in covered.items()} | {"precision": _precise_coverage(sizes)}
    shown = ", ".join(f"{share:.1%} ({kind})" for kind, share in shares.items())
    return Figure(
        f"Two equal models, {_TRIALS:,} simulations, {name}",
        f"called different in {alarms / _TRIALS:.1%}; intervals cover {shown}",
        "",
        "at most 5%; at least 94%",
        alarms <= 0.05 * _TRIALS and min(shares.values()) >= 0.94,
    )


def stopping(scratch: Path) -> Iterator[Figure]:
    yield from _real_replies()
    sizes = table_sizes("tabfact")
    for differ in (0.15, 0.25, 0.4):
        what = f"a gap of 5 points between models that differ on {differ:.0%} of the items"
        yield _tabfact(sizes, what, score=0.7, gap=0.05, differ=differ)
    for score in (0.75, 0.88):
        yield _tabfact(sizes, f"`precision=0.02` at a score of {score}", 0.02, score=score, gap=0, differ=0.1)
    for task in ("wikitq", "hctqa_real", "longda"):
        questions = Task.named(task).questions
        items = Counter(question.cluster for question in questions for _ in question.item_ids())
        yield _errors(f"the clusters of `{task}`", list(items.values()))
    yield _errors("300 questions of a user's", [1] * 300)


def stopping_clock(scratch: Path) -> Iterator[Figure]:
    real_data("tabfact")
    done = subprocess.run([vllm_python(), "-m", "perf.stopping_clock"], capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace")[-3000:])
    lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]
    whole = {line["replies"]: line["seconds"] for line in lines if line["case"] == "whole"}
    for line in (line for line in lines if line["case"] != "whole"):
        ratio = line["seconds"] / whole[line["replies"]]
        most = 1.15 if line["case"] == "undecided" else 0.3
        yield Figure(
            f"Modelled GPU time, TabFact, {line['replies']} replies, {line['case']}",
            f"{line['seconds']:,.1f} s, {ratio:.2f} times the whole run, for {line['share']:.1%} of the items",
            f"the whole run {whole[line['replies']]:,.1f} s",
            f"at most {most} times",
            ratio <= most,
        )
