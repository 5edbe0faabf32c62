"""Table-reasoning benchmarks as lm-eval tasks, datasets and metrics."""

# The lm-eval hook imports this file whenever Python starts, so it imports nothing more, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from table_evals.api.response import Response
    from table_evals.evaluation import evaluate
    from table_evals.gating import gate
    from table_evals.hub.datasets import load_dataset
    from table_evals.hub.environment import environment
    from table_evals.hub.metric import EvaluateMetric, load_metric
    from table_evals.hub.rewards import reward
    from table_evals.report.dataframe import load_results

__version__ = "0.2.0"
__all__ = [
    "EvaluateMetric",
    "Response",
    "__version__",
    "environment",
    "evaluate",
    "gate",
    "load_dataset",
    "load_metric",
    "load_results",
    "reward",
]

_HOMES = {
    "EvaluateMetric": "hub.metric",
    "Response": "api.response",
    "environment": "hub.environment",
    "evaluate": "evaluation",
    "gate": "gating",
    "load_dataset": "hub.datasets",
    "load_metric": "hub.metric",
    "load_results": "report.dataframe",
    "reward": "hub.rewards",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'table_evals' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"table_evals.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
