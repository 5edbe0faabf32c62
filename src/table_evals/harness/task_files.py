"""The YAML files by which lm-eval knows a benchmark's tasks. They are written from its definition."""

from collections import Counter
from collections.abc import Iterator, Sequence

import yaml

from table_evals.api import Definition, Group, TaskSpec
from table_evals.core.registry import merged_groups
from table_evals.files import JsonObject
from table_evals.results.logs import FILTER

_NOTICE = "# Written by generate.py. Change that, not this.\n"
_TEMPLATE = "_template_yaml"
_AGGREGATIONS = {"total": "total", "time": "wall_clock"}


class _FunctionTag(str):
    """Written with lm-eval's `!function` tag."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(_FunctionTag, lambda dumper, name: dumper.represent_scalar("!function", str(name)))
# A plug-in may give any kind of text or number that JSON takes, such as an enum's, and must not break the other tasks.
_Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_str(str.__str__(text)))
_Dumper.add_multi_representer(int, lambda dumper, number: dumper.represent_int(int(number)))
_Dumper.add_multi_representer(float, lambda dumper, number: dumper.represent_float(float(number)))
_Dumper.add_multi_representer(dict, _Dumper.represent_dict)
_Dumper.add_multi_representer(tuple, _Dumper.represent_list)


def _template(definition: Definition) -> JsonObject:
    metrics = [
        {
            "metric": metric.name,
            "aggregation": _FunctionTag(f"table_evals.harness.aggregation.{_AGGREGATIONS.get(metric.kind, 'mean')}"),
            "higher_is_better": bool(metric.higher_is_better),
        }
        for metric in definition.metrics
    ]
    return {
        "class": _FunctionTag("table_evals.harness.task.EpisodeTask"),
        "output_type": "generate_until",
        "test_split": "test",
        "generation_kwargs": dict(definition.settings),
        "filter_list": [{"name": FILTER, "filter": [{"function": "table_evals_answers"}]}],
        "metric_list": metrics,
        "metadata": {"version": definition.version},
    }


def _task(definition: Definition, task: TaskSpec) -> JsonObject:
    config = {"include": _TEMPLATE, "task": task.name, "dataset_kwargs": {"benchmark": definition.name, **task.params}}
    return {**config, "unsafe_code": True} if task.runs_code else config


def _group(group: Group, definition: Definition | None) -> JsonObject:
    config: JsonObject = {"group": group.name, "task": list(group.members)}
    if definition and group.average:
        averaged = [metric for metric in definition.metrics if metric.kind not in _AGGREGATIONS]
        by_size = group.average == "items"
        config["aggregate_metric_list"] = [{"metric": metric.name, "weight_by_size": by_size} for metric in averaged]
    return config | {"metadata": {"version": definition.version if definition else 1}}


def _configs(definitions: Sequence[Definition]) -> Iterator[tuple[str, JsonObject]]:
    owners = Counter(group.name for definition in definitions for group in definition.groups)
    for definition in definitions:
        yield f"{definition.name}/{_TEMPLATE}", _template(definition)
        for task in definition.tasks:
            yield f"{definition.name}/{task.name}.yaml", _task(definition, task)
        for group in definition.groups:
            if owners[group.name] == 1:
                yield f"{definition.name}/_{group.name}.yaml", _group(group, definition)
    for name, group in merged_groups(definitions).items():
        if owners[name] > 1:
            yield f"_{name}.yaml", _group(group, None)


def task_files(definitions: Sequence[Definition]) -> dict[str, str]:
    """Return each file's text, by its path in a folder of tasks."""
    return {
        name: _NOTICE + yaml.dump(config, Dumper=_Dumper, sort_keys=False) for name, config in _configs(definitions)
    }
