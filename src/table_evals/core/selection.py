"""Which questions run where: samples, shards and ranks. All three keep a table's questions together."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from table_evals.api import Question
from table_evals.files import digest

NumberedQuestions = list[tuple[int, Question]]


def _chance(*key: object) -> float:
    return int(digest(key), 16) / 16**12


def sample(questions: Sequence[Question], share: float | None, seed: int = 0) -> list[Question]:
    """Return the questions of a share of the tables. A larger share contains a smaller one.

    Each stratum's tables are shuffled and spread evenly over 0 to 1, from a random offset. So every table has
    the same chance, and each stratum gives its share to within one table.
    """
    if share is None:
        return list(questions)
    strata = defaultdict(list)
    for cluster, stratum in {question.cluster: question.stratum for question in reversed(questions)}.items():
        strata[stratum].append(cluster)
    places = {
        cluster: (rank + _chance(seed, "offset", stratum)) / len(clusters)
        for stratum, clusters in strata.items()
        for rank, cluster in enumerate(sorted(clusters, key=lambda name: _chance(seed, name)))
    }
    reach = max(share, min(places.values(), default=0))  # never nothing
    return [question for question in questions if places[question.cluster] <= reach]


def _part(numbered: NumberedQuestions, index: int, count: int) -> NumberedQuestions:
    """Deal the tables out, largest first, each to the part that has the fewest questions so far."""
    sizes = Counter(question.cluster for _, question in numbered)
    loads, mine = [0] * min(count, len(sizes)), set()
    for cluster in sorted(sizes, key=lambda name: (-sizes[name], digest(name))):
        lightest = loads.index(min(loads))
        loads[lightest] += sizes[cluster]
        if lightest == index:
            mine.add(cluster)
    return [(number, question) for number, question in numbered if question.cluster in mine]


def shard(numbered: NumberedQuestions, part: tuple[int, int] | None) -> NumberedQuestions:
    return _part(numbered, part[0] - 1, part[1]) if part else numbered


def for_rank(numbered: NumberedQuestions, rank: int, ranks: int) -> NumberedQuestions:
    if ranks == 1:
        return numbered
    enough = len({question.cluster for _, question in numbered}) >= ranks
    return _part(numbered, rank, ranks) if enough else numbered[rank::ranks]
