"""Says whether results that stand in one column or one ranking measure the same thing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from table_evals.runs import signature
from table_evals.runs.identity import MODEL_SETTINGS, differences
from table_evals.runs.result import Result

_AUTHORS = "one comes from the authors' scripts or a file of predictions, whose settings are not known"


@dataclass(frozen=True, slots=True, kw_only=True)
class Unlike:
    """What differs among some results, in words."""

    test: list[str]  # the data, items, prompts, options or scorers. Such results are not comparable
    settings: list[str]  # how each model was run, such as its window or its temperature

    def note(self) -> str:
        if self.test:
            return f"Not comparable, as the runs differ in: {'; '.join([*self.test, *self.settings])}."
        return f"The models were run with different settings: {'; '.join(self.settings)}." if self.settings else ""


def unlike(results: Sequence[Result], but: Collection[str] = ()) -> Unlike:
    """Return what differs among some results, other than the fields in `but`."""
    signed = [signature.read(result.signature) for result in results]
    if len({"made_by" in fields for fields in signed}) > 1:
        return Unlike(test=[_AUTHORS], settings=[])
    found = {name: words for name, words in differences(*signed).items() if name not in but}
    if len({result.headline for result in results}) > 1:
        found.setdefault("judge", "judge (only some are judged)")
    return Unlike(
        test=[words for name, words in found.items() if name not in MODEL_SETTINGS],
        settings=[words for name, words in found.items() if name in MODEL_SETTINGS],
    )
