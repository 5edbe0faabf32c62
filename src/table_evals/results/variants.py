"""Runs of one model that differ in how it was asked, and what a perturbation costs."""

from collections.abc import Sequence

from table_evals.api.analyses import Estimate
from table_evals.core.perturbations import LEFT_OUT
from table_evals.options import METHODS, PERTURBS, TABLE_FORMATS, Options
from table_evals.results.result import Result
from table_evals.results.signature import ESTIMATE_FROM
from table_evals.results.statistics import difference
from table_evals.results.summary import samples

COMPARED = ("format", "method", "perturb", "shots", "repeats")
_VALUES = {"format": (*TABLE_FORMATS, "image", "none"), "method": METHODS, "perturb": PERTURBS}
_FOR_NONE = {"format": "no table", "perturb": "plain"}
_OF_THE_PERTURBATION = ("perturb", "perturb_seed", LEFT_OUT)


def ways(result: Result) -> dict[str, str | int]:
    """Return a run's value of each of the options in `COMPARED`."""
    options = Options.parse({name: result.options[name] for name in COMPARED if name in result.options})
    return {name: getattr(options, name) for name in COMPARED}


def varied(results: Sequence[Result]) -> list[str]:
    """Return the options in `COMPARED` that differ among some runs of one benchmark."""
    given = [(result.benchmark, ways(result)) for result in results if result.options]
    benchmarks = len({benchmark for benchmark, _ in given})
    return [name for name in COMPARED if len({(benchmark, own[name]) for benchmark, own in given}) > benchmarks]


def variant_name(result: Result, names: Sequence[str]) -> str:
    """Return words such as `csv, sql, shots=3` for a run's values of these options."""
    given = ways(result)
    words = {name: str(given[name]) if name in _VALUES else f"{name}={given[name]}" for name in names}
    return ", ".join(_FOR_NONE[name] if word == "none" else word for name, word in words.items())


def in_order(result: Result) -> list[int]:
    """A sort key that lists the variants as the options list their values."""
    return [value if isinstance(value, int) else _VALUES[name].index(value) for name, value in ways(result).items()]


def _plain_run(perturbed: Result, results: Sequence[Result]) -> Result | None:
    """Return the result that has the same model, data and settings, and no perturbation."""
    items = [ESTIMATE_FROM, "items"] if LEFT_OUT in perturbed.signed else [ESTIMATE_FROM]
    wanted = perturbed.identity.fields((*_OF_THE_PERTURBATION, *items, *perturbed.fields_beside))
    whole = (one for one in results if not one.gaps)
    return next((one for one in whole if one.identity.fields((*items, *one.fields_beside)) == wanted), None)


def drop(perturbed: Result, results: Sequence[Result]) -> Estimate | None:
    """Return the plain run's headline score minus a perturbed run's, paired by item. None if there is no such pair."""
    if "perturb" not in perturbed.identity.fields() or perturbed.gaps:
        return None
    plain = _plain_run(perturbed, results)
    if plain is None:
        return None
    name = perturbed.headline[1]
    metrics = [metric for metric in perturbed.metrics if metric.name == name]
    shared = {item.id for item in perturbed.items} & {item.id for item in plain.items}
    if not shared:
        return None
    after, before = (
        samples(
            sorted((item for item in result.items if item.id in shared), key=lambda item: item.id),
            metrics,
            result.stratum,
        )[name]
        for result in (perturbed, plain)
    )
    return difference(after, before, perturbed.look_beside(plain))
