"""Which docs run where: samples, shards and ranks. All three keep a table's questions together."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from table_evals.data.files import digest
from table_evals.data.source import Row

Numbered = list[tuple[int, Row]]


def _chance(*key: object) -> float:
    return int(digest(key), 16) / 16**12


def sample(docs: Sequence[Row], share: float | None, seed: int = 0) -> list[Row]:
    """Return the docs of a share of the tables. A larger share contains a smaller one.

    Each stratum's tables are shuffled and spread evenly over 0 to 1, from a random offset. So every table has
    the same chance, and each stratum gives its share to within one table.
    """
    if share is None:
        return list(docs)
    strata = defaultdict(list)
    for cluster, stratum in {doc["cluster"]: doc.get("stratum", "") for doc in reversed(docs)}.items():
        strata[stratum].append(cluster)
    places = {
        cluster: (rank + _chance(seed, "offset", stratum)) / len(clusters)
        for stratum, clusters in strata.items()
        for rank, cluster in enumerate(sorted(clusters, key=lambda name: _chance(seed, name)))
    }
    reach = max(share, min(places.values(), default=0))  # never nothing
    return [doc for doc in docs if places[doc["cluster"]] <= reach]


def _part(numbered: Numbered, index: int, count: int) -> Numbered:
    """Deal the tables out, largest first, each to the part that has the fewest questions so far."""
    sizes = Counter(doc["cluster"] for _, doc in numbered)
    loads, mine = [0] * min(count, len(sizes)), set()
    for cluster in sorted(sizes, key=lambda name: (-sizes[name], digest(name))):
        lightest = loads.index(min(loads))
        loads[lightest] += sizes[cluster]
        if lightest == index:
            mine.add(cluster)
    return [(number, doc) for number, doc in numbered if doc["cluster"] in mine]


def shard(numbered: Numbered, part: tuple[int, int] | None) -> Numbered:
    return _part(numbered, part[0] - 1, part[1]) if part else numbered


def for_rank(numbered: Numbered, rank: int, ranks: int) -> Numbered:
    if ranks == 1:
        return numbered
    enough = len({doc["cluster"] for _, doc in numbered}) >= ranks
    return _part(numbered, rank, ranks) if enough else numbered[rank::ranks]
