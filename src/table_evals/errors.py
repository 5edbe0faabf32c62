"""Errors that a user can act on. Each message names the cause and the fix."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec

from table_evals.redaction import redact


class TableEvalsError(Exception):
    """The command line prints these without a traceback."""

    def __str__(self) -> str:
        return redact(super().__str__())


class InputError(TableEvalsError, ValueError):
    """An option, an argument or a user's file is wrong."""


class DataError(TableEvalsError):
    """A benchmark's files are missing or damaged."""


class MissingFile(DataError):
    """A file is not in the user's own copy of a benchmark."""


class DefinitionError(TableEvalsError):
    """A benchmark's definition, or something that its code returned, is wrong."""


class DatabaseError(InputError):
    """A user's database cannot be reached or read, or is not safe to query. No query is to blame."""


class ModelError(TableEvalsError):
    """The model or its server cannot go on."""


class PromptCut(ModelError):
    """A server read only a part of a prompt."""

    def __init__(self, message: str, tokens: int) -> None:
        super().__init__(message)
        self.tokens = tokens  # that it read


class SandboxError(TableEvalsError):
    """A model's code cannot be confined on this machine."""


def choose(what: str, value: object, valid: Iterable[str]) -> str:
    """Return `value` if it is one of `valid`; otherwise raise an error that lists them."""
    choices = list(valid)
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {what} {value!r}. Valid values: {', '.join(choices)}.")
    return value


def require(extra: str, *modules: str) -> None:
    """Raise an error that names the extra to install, if one of `modules` is missing."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(
            f"This needs the '{extra}' extra of table-evals ({', '.join(missing)} not installed). "
            f'In your clone of the project, run: pip install ".[{extra}]"'
        )


class DamagedField(ValueError):
    """A field of a doc or a transcript is missing or wrong."""

    def __init__(self, field: str, detail: object) -> None:
        super().__init__(f"its `{field}` is missing or wrong ({detail})")


_NAMED = 5  # ids in a message


def first_few(ids: Sequence[str]) -> str:
    """Return the first few ids, for a message."""
    return ", ".join(ids[:_NAMED]) + (", ..." if len(ids) > _NAMED else "")
