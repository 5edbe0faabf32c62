"""Finds the templates of a task's prompts: its benchmark's, with the user's in place of any of them."""

from collections.abc import Mapping
from pathlib import Path

from table_evals.api.definition import Definition
from table_evals.api.prompts import (
    AGENT_TEMPLATES,
    JUDGE_TEMPLATES,
    METHOD_TEMPLATES,
    TEMPLATE_SUFFIX,
    Prompts,
    Templates,
    template_files,
)
from table_evals.core import registry
from table_evals.errors import InputError
from table_evals.files import package_folder
from table_evals.options import Options


def _check_overrides(folder: Path, templates: Mapping[str, Templates]) -> None:
    """Refuse a user's folder that holds a template which no benchmark has, or none at all."""
    valid = [
        f"{benchmark}/{name}{TEMPLATE_SUFFIX}"
        for benchmark, own in templates.items()
        for name in (template_files(own) if isinstance(own, Path) else own)
    ]
    given = {path.relative_to(folder).as_posix() for path in folder.rglob(f"*{TEMPLATE_SUFFIX}")}
    unknown = given.difference(valid)
    if unknown or not given:
        fault = f"has the unknown template {min(unknown)}" if given else "holds no template"
        raise InputError(f"The prompts folder {folder} {fault}. Valid names: {', '.join(valid)}.")


def _with_overrides(name: str, own: Templates, options: Options) -> Prompts:
    if options.prompts:
        templates = {found.name: found.templates for found in registry.definitions()}
        folders = (METHOD_TEMPLATES, AGENT_TEMPLATES, JUDGE_TEMPLATES)
        shared = {folder: package_folder("prompts") / folder for folder in folders}
        _check_overrides(options.prompts, templates | shared)
    return Prompts(name, own, options.prompts)


def prompts_for(definition: Definition, options: Options) -> Prompts:
    """Return a benchmark's templates, with the user's in place of any of them."""
    return _with_overrides(definition.name, definition.templates, options)


def judge_prompts_for(definition: Definition, options: Options) -> Prompts:
    """Return the templates that hold its judge's. The usual one stands apart, so that it is in no other signature."""
    if definition.judge:
        return prompts_for(definition, options)
    return _with_overrides(JUDGE_TEMPLATES, package_folder("prompts") / JUDGE_TEMPLATES, options)
