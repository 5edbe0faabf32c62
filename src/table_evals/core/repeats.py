"""Several samples of one item, as one item. Its scores are their means, so an interval still rests on clusters."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from table_evals.answers.averages import mean, mean_if_any, sums
from table_evals.answers.structured import flatten
from table_evals.answers.values import Spellings, read_value
from table_evals.api.optional_metrics import MAJORITY, PASS_AT_K, SPREAD, spread_of
from table_evals.api.questions import Facet
from table_evals.api.scores import Item, Metric, Scorer
from table_evals.options import MOST_REPEATS

_SHOWN = 200  # characters of a sample's answer


Same = Callable[[str, str], bool]


@lru_cache(maxsize=MOST_REPEATS)
def _values(answer: str) -> list[Hashable]:
    try:
        given = list(flatten(json.loads(answer)))
    except (ValueError, RecursionError):
        given = [answer]
    return [(value.kind, value.key) for value in (read_value(one, Spellings()) for one in given)]


def have_same_values(first: str, second: str, *, is_ordered: bool = False) -> bool:
    """Compare two answers as the report shows them, for a scorer that has no `same` of its own."""
    return _values(first) == _values(second) if is_ordered else Counter(_values(first)) == Counter(_values(second))


class _Vote(NamedTuple):
    answer: str
    is_right: bool


def _largest(votes: Sequence[_Vote], same: Same) -> list[list[_Vote]]:
    """Return the largest groups. A margin makes no strict classes, so an answer joins the commonest that it equals."""
    counts = Counter(vote.answer for vote in votes)
    groups: list[list[str]] = []
    for answer in sorted(counts, key=lambda answer: (-counts[answer], answer)):
        group = next((group for group in groups if same(answer, group[0]) or same(group[0], answer)), None)
        if group is None:
            groups.append([answer])
        else:
            group.append(answer)
    cast = [[vote for vote in votes if vote.answer in group] for group in groups]
    most = max(map(len, cast), default=0)
    return [group for group in cast if len(group) == most]


def majority(answers: Sequence[str], rights: Sequence[bool], same: Same = have_same_values) -> float:
    """Return whether the commonest answer is right. A tie is shared, and a sample with no answer has no vote.

    The gold has no say in which answers count as the same. Those that win are judged by their commonest form.

    >>> majority(['["7"]', "[7.0]", "[8]", "", ""], [True, True, False, False, False])
    1.0
    >>> majority(["a", "b"], [True, False])
    0.5
    """
    votes = [_Vote(answer, is_right) for answer, is_right in zip(answers, rights, strict=True) if answer]
    scores = []
    for winners in _largest(votes, same):
        commonest = _largest(winners, partial(have_same_values, is_ordered=True))
        scores.append(mean(float(vote.is_right) for group in commonest for vote in group))
    return mean(scores)


def _same_in(scorer: Scorer, gold: object, question: str, *, is_ordered: bool) -> Same:
    own = scorer.same
    if own is None:
        return partial(have_same_values, is_ordered=is_ordered)
    return lambda first, second: own(first, second, gold, question)


def _votes(samples: Sequence[Item], scorer: Scorer, is_ordered: bool) -> dict[str, float | None]:
    """Each turn is voted on by itself."""
    passed = []
    elected = []
    for turn, scoring in enumerate(samples[0].scorings):
        counted = [sample for sample in samples if sample.right[turn] is not None]
        if counted:
            rights = [bool(sample.right[turn]) for sample in counted]
            passed.append(float(any(rights)))
            answers = [sample.turns[turn].answer for sample in counted]
            same = _same_in(scorer, scoring.gold, samples[0].turns[turn].question, is_ordered=is_ordered)
            elected.append(majority(answers, rights, same))
    return {PASS_AT_K.name: mean_if_any(passed), MAJORITY.name: mean_if_any(elected)}


def _facets(samples: Sequence[Item]) -> dict[str, Facet]:
    """A method may add a facet in which the samples differ, such as how a program ended."""
    return {
        name: label if all(sample.facets.get(name) == label for sample in samples) else "mixed"
        for name, label in samples[0].facets.items()
    }


def _trace(samples: Sequence[Item], headline: str) -> str:
    lines = []
    for number, sample in enumerate(samples, 1):
        answers = "; ".join(turn.answer[:_SHOWN] or "(no answer)" for turn in sample.turns)
        lines.append(f"Sample {number} scores {sample.scores[headline] or 0:.2f}: {answers}")
    return "\n\n".join(filter(None, ("\n".join(lines), samples[0].trace)))


def as_one(samples: Sequence[Item], metrics: Sequence[Metric], scorer: Scorer, *, is_ordered: bool) -> Item:
    """Return an item for all its samples. It shows the first one's replies, and each one's answer."""
    first = samples[0]
    headline = scorer.headline
    scores = {name: mean_if_any([sample.scores.get(name) for sample in samples]) for name in first.scores}
    summed: dict[str, Sequence[float]] = {}
    for metric in metrics:
        counted = [sample for sample in samples if sample.scores.get(metric.name) is not None]
        if counted and metric.kind == "total":
            scores[metric.name] = sum(sample.scores[metric.name] or 0 for sample in counted)
        if counted and metric.from_sums:
            totals = sums(sample.statistics[metric.name] for sample in counted)
            summed[metric.name] = [total / len(samples) for total in totals]
    headlines = [sample.scores[headline] for sample in samples]
    summed[SPREAD.name] = [number for score in headlines for number in (score or 0.0, float(score is not None))]
    scores |= _votes(samples, scorer, is_ordered)
    scores[SPREAD.name] = spread_of(summed[SPREAD.name])
    spans = [sample.span for sample in samples if sample.span]
    spent = [sample.dollars for sample in samples if sample.dollars is not None]
    return replace(
        first,
        scores=scores,
        statistics=summed,
        reason=f"the mean of {len(samples)} samples. The first: {first.reason}",
        facets=_facets(samples),
        cut_short=sum(sample.cut_short for sample in samples) / len(samples),
        span=(min(start for start, _ in spans), max(end for _, end in spans)) if spans else None,
        tokens=(sum(sample.tokens[0] for sample in samples), sum(sample.tokens[1] for sample in samples)),
        dollars=sum(spent) if spent else None,
        trace=_trace(samples, headline),
        outcomes=[outcome for sample in samples for outcome in sample.outcomes],
    )
