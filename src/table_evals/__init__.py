"""Table-reasoning benchmarks as lm-eval tasks, datasets and metrics."""

from table_evals import moved

moved.install()

# The lm-eval hook imports this file whenever Python starts, so it imports nothing more, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from table_evals.evaluation import evaluate
    from table_evals.hub.loading import load_dataset, load_metric
    from table_evals.hub.rewards import reward
    from table_evals.runs.frame import load_results

__version__ = "0.1.0"
__all__ = ["__version__", "evaluate", "load_dataset", "load_metric", "load_results", "reward"]

_HOMES = {
    "evaluate": "evaluation",
    "load_dataset": "hub.datasets",
    "load_metric": "hub.loading",
    "load_results": "runs.frame",
    "reward": "hub.rewards",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'table_evals' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"table_evals.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
