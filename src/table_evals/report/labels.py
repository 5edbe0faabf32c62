"""Plain words for the names of tasks, metrics, breakdowns and groups."""

from table_evals.api import Definition

_METRICS = {
    "f1": "F1",
    "bleu": "BLEU",
    "rouge_1": "ROUGE-1",
    "rouge_2": "ROUGE-2",
    "rouge_l": "ROUGE-L",
    "number_f1": "Number F1",
    "judge_acc": "Judged accuracy",
    "match_symbolic": "Symbolic match",
    "pass_at_k": "Pass@k",
}
_FORMATS = {
    "md": "Markdown",
    "latex": "LaTeX",
    **{name: name.upper() for name in ("html", "json", "sql", "xml", "csv")},
}
_GROUPS = {"program=ok": "Ran"}
_CORRECTED = "_corrected"


def _sentence(name: str) -> str:
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


def task_title(definition: Definition, task: str) -> str:
    """Return a task as a paper would name it, such as `Title (real, CSV)`."""
    words = definition.breakdowns.words
    if task in words:
        return words[task]
    if not definition.title or not f"{task}_".startswith(f"{definition.name}_"):
        return task
    parts = [_FORMATS.get(part, part) for part in task.removeprefix(definition.name).split("_") if part]
    return f"{definition.title} ({', '.join(parts)})" if parts else definition.title


def metric_title(definition: Definition, metric: str, *, names_rules: bool = True) -> str:
    """Return a metric's words, and its rule set if the benchmark has it under both."""
    name = metric.removesuffix(_CORRECTED)
    title = definition.breakdowns.words.get(name) or _METRICS.get(name) or _sentence(name)
    if not names_rules:
        return title
    is_papers = "paper" in definition.scorers and any(one.name == metric for one in definition.scorers["paper"].metrics)
    has_twin = any(one.name == metric + _CORRECTED for one in definition.all_metrics)
    return f"{title} (corrected)" if metric != name else f"{title} (paper)" if is_papers or has_twin else title


def facet_title(definition: Definition, facet: str) -> str:
    return definition.breakdowns.words.get(facet) or _sentence(facet)


def group_title(definition: Definition, facet: str, label: str) -> str:
    """A user's own groups keep their spelling, but for those that the words name with their facet."""
    words = definition.breakdowns.words
    known = words.get(f"{facet}={label}") or _GROUPS.get(f"{facet}={label}")
    if known or definition.own_data_task:
        return known or label
    return words.get(label) or _FORMATS.get(label) or _sentence(label)


def column_title(definition: Definition, name: str, group: tuple[str, str] | None) -> str:
    """Return the words for a column of a paper's table, which may be one group's."""
    return group_title(definition, *group) if group else facet_title(definition, name)


def gold_text(definition: Definition, reference: str) -> str:
    """Return a gold as a right reply would give it, where that is a line `Answer:`. Its dataset may hold it as JSON."""
    try:
        written = definition.write_gold(reference)
    except (ValueError, TypeError):  # the authors' own files may hold any gold
        return reference
    label = f"{definition.answering.label or 'Answer:'} "
    return written.removeprefix(label) if written.startswith(label) else reference
