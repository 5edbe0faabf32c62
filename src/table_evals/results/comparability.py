"""Says whether results that stand in one column or one ranking measure the same thing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from table_evals.core.perturbations import LEFT_OUT
from table_evals.results import variants
from table_evals.results.identity import MODEL_SETTINGS, differences
from table_evals.results.result import Result
from table_evals.results.signature import ESTIMATE_FROM

_AUTHORS = "one comes from the authors' scripts or a file of predictions, whose settings are not known"
_STOPPED = "items (a run that stopped early has only some of them)"
# Fields of a signature.
_OF_THE_WAYS = (*variants.COMPARED, "perturb_seed", "examples")
_OF_THE_METHOD = (
    "prompts",
    "method_prompts",
    "generation",
    "attempts",
    "code_timeout",
    "code_memory",
    "agent_prompts",
    "tools",
    "max_steps",
    "tool_calls",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Unlike:
    """What differs among some results, in words."""

    test: list[str]  # the data, items, prompts, options or scorers. Such results are not comparable
    settings: list[str]  # how each model was run, such as its window or its temperature

    @property
    def is_only_an_early_stop(self) -> bool:
        return self.test == [_STOPPED]

    def note(self) -> str:
        if self.is_only_an_early_stop:
            return "The scores are not ranked, as a run stopped early. Their paired difference is on the same items."
        if self.test:
            return f"Not comparable, as the runs differ in: {'; '.join([*self.test, *self.settings])}."
        return f"The models were run with different settings: {'; '.join(self.settings)}." if self.settings else ""


def unlike(results: Sequence[Result], but: Collection[str] = ()) -> Unlike:
    """Return what differs among some results, other than the fields in `but`."""
    signed = [result.signed for result in results]
    if len({"made_by" in fields for fields in signed}) > 1:
        return Unlike(test=[_AUTHORS], settings=[])
    beside = results[0].fields_beside if results else ()
    found = {name: words for name, words in differences(*signed).items() if name not in (*but, *beside, "price")}
    if found.pop(ESTIMATE_FROM, None):
        found.setdefault("items", _STOPPED)
    # Another judge, or none, leaves the rules' scores comparable. Two judges' own scores are not alike.
    judges = differences(*({name: one.signed.get(name, "") for name in beside} for one in results if one.is_judged))
    if len({result.headline for result in results}) > 1:
        found.setdefault("judge", "judge (only some are judged)")
    return Unlike(
        test=[words for name, words in found.items() if name not in MODEL_SETTINGS],
        settings=[words for name, words in found.items() if name in MODEL_SETTINGS] + list(judges.values()),
    )


def unlike_beyond_ways(results: Sequence[Result], *, needs_same_items: bool = False) -> Unlike:
    """Return what differs other than how the model was asked.

    A method brings prompts and settings of its own, so those must agree only among the runs of one method.
    """
    by_method: dict[object, list[Result]] = {}
    for result in results:
        by_method.setdefault(variants.ways(result)["method"], []).append(result)
    may_lack_items = not needs_same_items and any(LEFT_OUT in result.signed for result in results)
    ways = (*_OF_THE_WAYS, LEFT_OUT, *(["items"] if may_lack_items else []))
    found = [unlike(results, but=(*ways, *_OF_THE_METHOD))]
    found += (unlike(alike, but=ways) for alike in by_method.values())
    test = dict.fromkeys(words for one in found for words in one.test)
    settings = dict.fromkeys(words for one in found for words in one.settings)
    return Unlike(test=list(test), settings=list(settings))


def unlike_in_a_column(results: Sequence[Result]) -> Unlike:
    """One model's runs in one folder were made to compare the ways of asking. Elsewhere those must agree too."""
    is_a_grid = len({(result.source, str(result.identity.weights), result.step) for result in results}) == 1
    return unlike_beyond_ways(results) if is_a_grid else unlike(results)
