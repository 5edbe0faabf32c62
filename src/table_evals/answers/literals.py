"""Finds the list or dict in a reply, in time linear in its length, and without running anything."""

import ast
import json
import re
import warnings
from dataclasses import dataclass
from itertools import islice
from typing import Any

# What Python's parser raises on text that is malformed, too deep or too large.
UNREADABLE = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError)
DEEPEST = 50
_NAMES = {"nan": None, "none": None, "null": None, "true": True, "false": False}
_OPENER = re.compile(r"[\[{]")
_MARK = re.compile(r"""\\.|[\[\]{}'"]""", re.DOTALL)
_FIRST_OPENERS = 8
_ENDS_IN_A_ZERO = re.compile(r"[+-]?[0-9]++\.[0-9]+0")


@dataclass(frozen=True, slots=True, kw_only=True)
class Stretch:
    start: int
    end: int
    value: list[Any] | dict[Any, Any]


def _number(node: ast.expr, size: float, lines: list[bytes]) -> float | str:
    """Keep a number as text where its zeros matter: 2.10 was rounded to two places, and 2.1 to one."""
    written = lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()
    return written if _ENDS_IN_A_ZERO.fullmatch(written) else size


def _from_tree(node: ast.expr | None, lines: list[bytes]) -> Any:
    match node:
        case ast.Constant(value=float() as size):
            return _number(node, size, lines)
        case ast.Constant(value=str() | int() | None as value):
            return value
        case ast.Name(id=name) if name.lower() in _NAMES:
            return _NAMES[name.lower()]
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=ast.Constant(int() | float() as size)):
            return _number(node, -size if isinstance(sign, ast.USub) else size, lines)
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_from_tree(item, lines) for item in items]
        case ast.Dict(keys=keys, values=items):
            return {_from_tree(key, lines): _from_tree(item, lines) for key, item in zip(keys, items, strict=True)}
    raise ValueError("not a literal")


def _shallow(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST):
        nested = [item.values() if isinstance(item, dict) else item for item in level]
        level = [inner for item in nested for inner in item if isinstance(inner, list | dict)]
        if not level:
            return True
    return False


def read_stretch(text: str) -> list[Any] | dict[Any, Any] | None:
    """Read all of `text` as a JSON or Python list or dict. JSON's numbers stay text, so no digit is lost."""
    if not (text.startswith(("[", "{")) and text.endswith(("]", "}"))):
        return None
    try:
        value = json.loads(text, parse_float=str, parse_int=str)
    except UNREADABLE:
        try:
            value = _from_tree(syntax_tree(text), text.encode().splitlines())
        except UNREADABLE:
            return None
    return value if _shallow(value) else None


def read_string(text: str) -> str:
    """Return what a JSON or Python string holds, and any other text as it is."""
    if not text.startswith(("'", '"')):
        return text
    try:
        value = json.loads(text, strict=False) if text.startswith('"') else literal(text)
    except UNREADABLE:
        return text
    return value if isinstance(value, str) else text


def _matching_opener(text: str) -> int | None:
    """Walk back from the final bracket to its partner, passing over quoted text."""
    depth, quote = 0, ""
    for position, mark in reversed([(found.start(), found[0]) for found in _MARK.finditer(text)]):
        if quote:
            quote = "" if mark == quote else quote
        elif mark in ("'", '"'):
            quote = mark
        elif mark in ("]", "}"):
            depth += 1
        elif mark in ("[", "{") and not (depth := depth - 1):
            return position
    return None


def locate_stretch(text: str) -> Stretch | None:
    """Find the longest list or dict that ends at the last closing bracket.

    Trying every opening bracket would be quadratic. Only the last bracket's partner can start a single
    literal; the first few brackets are tried too, for Python's `[1], [2]`, comments and triple quotes.
    """
    text = text[: max(text.rfind("]"), text.rfind("}")) + 1]
    starts = {found.start() for found in islice(_OPENER.finditer(text), _FIRST_OPENERS)}
    if len(starts) == _FIRST_OPENERS and (partner := _matching_opener(text)) is not None:
        starts.add(partner)
    for start in sorted(starts):
        value = read_stretch(text[start:])
        if value is not None:
            return Stretch(start=start, end=len(text), value=value)
    return None


def syntax_tree(text: str) -> ast.expr:
    """Parse an expression as `ast.literal_eval` does. Nothing is run. Raises one of `UNREADABLE`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a stray backslash in a reply is not the user's concern
        return ast.parse(text.lstrip(" \t"), mode="eval").body


def literal(text: str) -> object:
    """Read a Python literal. Raises one of `UNREADABLE`."""
    return ast.literal_eval(syntax_tree(text))
