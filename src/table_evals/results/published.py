"""Finds the published scores that a result may stand beside, and says how its protocol differs."""

from collections.abc import Sequence
from dataclasses import dataclass

from table_evals.api.analyses import PublishedScore, SignatureFields
from table_evals.api.faults import LONGER_WINDOW
from table_evals.results.result import Result, is_pinned

_WAYS = ("method", "shots", "repeats")
_NO_TABLE = "format=none"


@dataclass(frozen=True, slots=True, kw_only=True)
class Beside:
    scores: Sequence[PublishedScore] = ()
    differences: Sequence[str] = ()
    obstacle: str = ""  # why no score is shown


def short_window(result: Result) -> str:
    """Return why a run saw less of its tables than the published ones did, or nothing."""
    published = result.definition.published
    window = result.signed.get("window", "").partition("-")[0]
    is_as_long = published and published.window and window.isdecimal() and int(window) >= published.window
    if not result.truncated or is_as_long:
        return ""
    cut = f"the tables of {result.truncated:.1%} of its items were cut to fit its context window"
    return f"{cut}. {LONGER_WINDOW.removesuffix('.')}"


def _obstacle(result: Result, whole: int) -> str:
    signed = result.signed
    if result.gaps:
        return "the run is partial"
    if result.estimates:
        return "it stopped early, so its score is an estimate"
    if signed.get("split") in ("train", "validation"):
        return f"it is on the {signed['split']} split"
    if result.unpredicted:
        return f"it has no prediction for {result.unpredicted:,} of its items"
    count = len(result.items)
    if count != whole:
        return f"it has {count:,} items, and the whole set has {whole:,}"
    if result.repeated:
        return "some of its items are there twice"
    if not is_pinned(signed.get("data", "")):
        return "its data is not the whole pinned release"
    if "data" not in signed and "made_by" not in signed:
        return "its settings are unknown"
    if _has_setting(signed, _NO_TABLE):
        return "it was shown no tables"
    if "perturb" in signed:
        return "its tables were perturbed"
    return short_window(result)


def _has_setting(signed: SignatureFields, setting: str) -> bool:
    name, _, value = setting.partition("=")
    return not setting or signed.get(name) == value


def _shared_differences(result: Result) -> list[str]:
    signed = result.signed
    found = []
    if "made_by" in signed:
        found.append(f"Its replies come from {signed['made_by']}, so how the model was asked is not known.")
    if "data" not in signed:
        found.append("Its questions and golds are the file's own, and were not checked against the release.")
    if "instruction" in signed:
        found.append("It had a system instruction of your own.")
    ways = [f"{name}={signed[name]}" for name in _WAYS if name in signed]
    if ways:
        found.append(f"It was asked with {', '.join(ways)}.")
    if result.marks:
        found.append(f"Its score is marked: {result.marks}.")
    return found


def beside(result: Result) -> Beside | None:
    """Return what to show beside a result, or None if nothing is published for its task."""
    published = result.definition.published
    if published is None or result.task not in published.items:
        return None
    obstacle = _obstacle(result, published.items[result.task])
    if obstacle:
        return Beside(obstacle=obstacle)
    of_its_task = [score for score in published.scores() if score.task == result.task]
    scores = [score for score in of_its_task if _has_setting(result.signed, score.setting)]
    if not scores:
        settings = dict.fromkeys(score.setting for score in of_its_task)
        return Beside(obstacle=f"there are some only for {', '.join(settings)}")
    differences = [*_shared_differences(result), *published.differences(result.signed), published.caveat]
    return Beside(scores=scores, differences=list(filter(None, differences)))
