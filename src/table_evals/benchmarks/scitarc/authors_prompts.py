"""The authors' prompts, for `protocol=authors`. Their script is downloaded and parsed, and never run."""

import ast
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from table_evals.dataset_builders import scitarc as builder
from table_evals.files import digest
from table_evals.records import MAX_CONFIG_BYTES, read_text

_TABLES = "get_table_text(relevant_tables)"
_SPEC = "PSEUDOCODE_SPEC"  # these two are constants of the script
_GUIDE = "PSEUDOCODE_READING_GUIDE"
# Each of its functions, with the replacement fields that its f-string must have.
_FIELDS = {
    "create_plan_prompt": {_SPEC, _TABLES, "question"},
    "create_language_prompt": {_TABLES, "question"},
    "create_code_prompt": {_TABLES, "question"},
    "create_language_prompt_with_plan": {_TABLES, "plan", _GUIDE, "question"},
    "create_code_prompt_with_plan": {_TABLES, "plan", _GUIDE, "question"},
}


class _TemplatePart(NamedTuple):
    text: str  # the words themselves, or a field's expression
    is_field: bool = False


def _constants(script: ast.Module) -> dict[str, str]:
    values = {
        ast.unparse(target): statement.value
        for statement in script.body
        if isinstance(statement, ast.Assign)
        for target in statement.targets
    }
    found = {}
    for name in (_SPEC, _GUIDE):
        value = values.get(name)
        if not isinstance(value, ast.Constant) or not isinstance(value.value, str):
            raise ValueError(f"{name} is not a plain string")
        found[name] = value.value
    return found


def _f_string(function: ast.FunctionDef) -> ast.JoinedStr:
    body = function.body[1:] if ast.get_docstring(function) is not None else function.body
    returned = body[0].value if len(body) == 1 and isinstance(body[0], ast.Return) else None
    if function.decorator_list or not isinstance(returned, ast.JoinedStr):
        raise ValueError(f"{function.name} does more than return one f-string")
    return returned


def _parts(function: ast.FunctionDef) -> list[_TemplatePart]:
    parts = []
    for node in _f_string(function).values:
        if isinstance(node, ast.Constant):
            parts.append(_TemplatePart(str(node.value)))
        elif isinstance(node, ast.FormattedValue) and node.conversion == -1 and node.format_spec is None:
            parts.append(_TemplatePart(ast.unparse(node.value), is_field=True))
        else:
            raise ValueError(f"a field of {function.name} has a conversion or a format")
    fields = {part.text for part in parts if part.is_field}
    if fields != _FIELDS[function.name]:
        raise ValueError(f"{function.name} has the fields {sorted(fields)}, and not {sorted(_FIELDS[function.name])}")
    return parts


def _parsed(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of a stray backslash in their text
            return ast.parse(text)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"it is not Python ({error})") from None


class AuthorsPrompts:
    """The five prompts of their script. Values go in as they are, and are never read as templates."""

    def __init__(self) -> None:
        source = builder.source()
        with source.reading(builder.SCRIPT) as path:
            script = _parsed(read_text(path, MAX_CONFIG_BYTES))
            functions = {node.name: node for node in script.body if isinstance(node, ast.FunctionDef)}
            absent = [name for name in _FIELDS if name not in functions]
            if absent:
                raise ValueError(f"it has no function {absent[0]}")
            self._constants = _constants(script)
            self._templates: Mapping[str, Sequence[_TemplatePart]] = {name: _parts(functions[name]) for name in _FIELDS}
        owner = "authors" if source.is_pinned else "authors-unpinned"
        self.signature = f"{owner}-{digest([self._constants, self._templates], 8)}"

    def render(self, name: str, *, tables: str, question: str, plan: str) -> str:
        """Return the prompt `plan`, `language` or `code`. With a plan, it is the one that shows it."""
        values = {**self._constants, _TABLES: tables, "question": question, "plan": plan}
        parts = self._templates[f"create_{name}_prompt{'_with_plan' if plan else ''}"]
        return "".join(values[part.text] if part.is_field else part.text for part in parts)
