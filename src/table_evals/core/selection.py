"""Which questions run where: samples, shards and ranks. A sample takes whole clusters, and the others whole tables."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from table_evals.api import Question
from table_evals.files import digest

NumberedQuestions = list[tuple[int, Question]]


def _chance(*key: object) -> float:
    return int(digest(key), 16) / 16**12


def _places(questions: Sequence[Question], seed: int) -> dict[str, float]:
    """Return a random place from 0 to 1 for each cluster.

    Each stratum's clusters are shuffled and spread evenly, from a random offset. So every cluster has the same chance
    to be before some place, and each stratum gives its share to within one cluster.
    """
    strata = defaultdict(list)
    for cluster, stratum in {question.cluster: question.stratum for question in reversed(questions)}.items():
        strata[stratum].append(cluster)
    return {
        cluster: (rank + _chance(seed, "offset", stratum)) / len(clusters)
        for stratum, clusters in strata.items()
        for rank, cluster in enumerate(sorted(clusters, key=lambda name: _chance(seed, name)))
    }


def in_random_order(questions: Sequence[Question], seed: int) -> list[str]:
    """Return the clusters in an order of which any start is a fair sample."""
    places = _places(questions, seed)
    return sorted(places, key=lambda cluster: (places[cluster], cluster))


def sample(questions: Sequence[Question], share: float | None, seed: int = 0) -> list[Question]:
    """Return the questions of a share of the clusters. A larger share contains a smaller one."""
    if share is None:
        return list(questions)
    places = _places(questions, seed)
    reach = max(share, min(places.values(), default=0))  # never nothing
    return [question for question in questions if places[question.cluster] <= reach]


def _part(numbered: NumberedQuestions, index: int, count: int) -> NumberedQuestions:
    """Deal the tables out, largest first, each to the part that has the fewest questions so far."""
    sizes = Counter(question.table_group() for _, question in numbered)
    loads, mine = [0] * min(count, len(sizes)), set()
    for group in sorted(sizes, key=lambda name: (-sizes[name], digest(name))):
        lightest = loads.index(min(loads))
        loads[lightest] += sizes[group]
        if lightest == index:
            mine.add(group)
    return [(number, question) for number, question in numbered if question.table_group() in mine]


def shard(numbered: NumberedQuestions, part: tuple[int, int] | None) -> NumberedQuestions:
    return _part(numbered, part[0] - 1, part[1]) if part else numbered


def for_rank(numbered: NumberedQuestions, rank: int, ranks: int) -> NumberedQuestions:
    if ranks == 1:
        return numbered
    enough = len({question.table_group() for _, question in numbered}) >= ranks
    return _part(numbered, rank, ranks) if enough else numbered[rank::ranks]
