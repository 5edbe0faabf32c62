"""`score --labels FILE`: how far a judge agrees with a user's own labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from table_evals.api import Item
from table_evals.api.analyses import Finding, FindingCell
from table_evals.api.judging import UNSCORED
from table_evals.api.optional_metrics import PASS_AT_K
from table_evals.errors import InputError, first_few
from table_evals.records import read_records
from table_evals.results.result import Result
from table_evals.results.statistics import ScoreSample, estimate

# As with the judge's own scores, a half is not right.
_RIGHT = ("1", "1.0", "true", "yes", "correct", "right")
_WRONG = ("0", "0.0", "0.5", "false", "no", "incorrect", "wrong")
_HEADERS = ("metric", "n", "agreement", "kappa", "both right", "both wrong", "only it accepts", "only you accept")


class _Label(NamedTuple):
    place: str
    id: str
    is_right: bool | None  # None where it was left blank
    task: str  # these two are empty unless the file tells several results apart
    model: str

    def fits(self, result: Result) -> bool:
        return self.task in ("", result.task) and self.model in ("", result.name)


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _read(path: Path) -> list[_Label]:
    labels = []
    for place, record in read_records(path):
        if not _text(record.get("id")) or "label" not in record:
            raise InputError(f"{place}: a record needs `id` and `label`. This one has: {', '.join(record)}.")
        word = _text(record["label"]).lower()
        if word not in ("", *_RIGHT, *_WRONG):
            raise InputError(f"{place}: the label {record['label']!r} is not one of {', '.join((*_RIGHT, *_WRONG))}.")
        is_right = word in _RIGHT if word else None
        labels.append(
            _Label(place, _text(record["id"]), is_right, _text(record.get("task")), _text(record.get("model")))
        )
    return labels


def _assigned(labels: Sequence[_Label], results: Sequence[Result]) -> tuple[dict[Result, dict[str, bool]], list[str]]:
    """Return each result's labels by id, and the ids that fit no result."""
    ids = {result: {item.id for item in result.items if item.turns} for result in results}
    assigned: dict[Result, dict[str, bool]] = {}
    strangers = []
    for label in labels:
        owners = [result for result in results if label.id in ids[result] and label.fits(result)]
        if len(owners) > 1:
            raise InputError(
                f"{label.place}: {label.id} is in {len(owners)} judged results, and a label is about one reply. Add "
                "the columns `task` and `model`, or pick a result with PATH::TEXT."
            )
        if not owners:
            strangers.append(label.id)
        elif label.id in assigned.setdefault(owners[0], {}):
            raise InputError(f"{label.place}: {label.id} is labelled twice. Keep one.")
        else:
            assigned[owners[0]][label.id] = bool(label.is_right)
    return assigned, strangers


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Return Cohen's kappa, or None if both sides always give one and the same label."""
    agreed = sum(first == second for first, second in pairs) / len(pairs)
    first_share, second_share = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
    by_chance = first_share * second_share + (1 - first_share) * (1 - second_share)
    return (agreed - by_chance) / (1 - by_chance) if by_chance < 1 else None


def _row(metric: str, items: Sequence[Item], labels: Mapping[str, bool]) -> list[FindingCell]:
    pairs = [(item.scores[metric] == 1, labels[item.id]) for item in items]
    agreed = ScoreSample.of([float(ours == theirs) for ours, theirs in pairs], [item.cluster for item in items])
    counts = Counter(pairs)
    cells = [counts[True, True], counts[False, False], counts[True, False], counts[False, True]]
    return [metric, len(pairs), estimate(agreed), kappa(pairs), *cells]


def _finding(result: Result, labels: Mapping[str, bool], notes: Sequence[str]) -> Finding:
    if PASS_AT_K.name in result.items[0].scores:
        raise InputError(f"{result.task} was run with repeats, so an item has several replies, and a label is for one.")
    items = [item for item in result.items if item.id in labels]
    assert result.definition.judging
    judged = result.definition.judging.headline
    scorer = result.definition.scorers["corrected"]
    metrics = [*filter(None, judged), scorer.right or scorer.headline]
    disputed = [item.id for item in items if (item.scores[judged[1]] == 1) != labels[item.id]]
    unscored = sum(bool(item.scores[UNSCORED]) for item in items)
    own = [f"The last row is the rule that needs no judge. {len(items):,} of {len(result.items):,} items are labelled."]
    if unscored:
        own.append(f"Of those, {unscored:,} got no readable verdict, and count as rejected.")
    if disputed:
        own.append(f"You and {judged[1]} differ on: {', '.join(disputed)}.")
    return Finding(
        name="agreement",
        title=f"{result.name}, {result.task}: your labels and the judge {result.signed.get('judge', '')}".rstrip(),
        about=[result],
        headers=_HEADERS,
        rows=[_row(metric, items, labels) for metric in metrics],
        notes=[*own, *notes],
    )


def agreement(results: Sequence[Result], path: Path) -> list[Finding]:
    """Return a finding for each judged result that the file has labels for."""
    judged = [result for result in results if result.is_judged]
    if not any(result.definition.judging for result in results):
        raise InputError(f"--labels compares your labels with a judge's, and {results[0].task} has no judge.")
    if not judged:
        raise InputError(
            "--labels compares your labels with a judge's, and no result has any. Run `table-evals judge`."
        )
    labels = _read(path)
    filled = [label for label in labels if label.is_right is not None]
    assigned, strangers = _assigned(filled, judged)
    if not assigned:
        if filled and not any(label.fits(result) for label in filled for result in judged):
            known = first_few([f"{result.name} on {result.task}" for result in judged])
            raise InputError(f"{path}: its `model` and `task` fit no judged result. Those are: {known}.")
        first = judged[0]
        raise InputError(f"{path} labels no judged item. Those of {first.task} have ids like {first.items[0].id!r}.")
    notes = []
    if len(filled) < len(labels):
        notes.append(f"Blank labels are left out: {len(labels) - len(filled):,}.")
    if strangers:
        notes.append(f"Labels that fit no judged item are left out: {len(strangers):,} ({first_few(strangers)}).")
    return [_finding(result, own, notes) for result, own in assigned.items()]
