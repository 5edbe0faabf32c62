"""The CSS selectors that can be matched in one pass over a page."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from table_evals.tables.read.html.tree import Element

Token = Any  # of tinycss2, which has no type annotations

_COMBINATORS = (">", "+", "~")
# Nobody points at a saved page, and a pseudo-element is no part of its text.
_NEVER = {
    *("hover", "focus", "focus-within", "focus-visible", "active", "visited", "target"),
    *("before", "after", "first-line", "first-letter"),
}
_POSITIONS = ("nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type")
_ENDS = {
    "first-child": "nth-child",
    "last-child": "nth-last-child",
    "first-of-type": "nth-of-type",
    "last-of-type": "nth-last-of-type",
}
_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "=": operator.eq,
    "~=": lambda value, wanted: wanted in value.split(),
    "|=": lambda value, wanted: value == wanted or value.startswith(wanted + "-"),
    "^=": lambda value, wanted: bool(wanted) and value.startswith(wanted),
    "$=": lambda value, wanted: bool(wanted) and value.endswith(wanted),
    "*=": lambda value, wanted: bool(wanted) and wanted in value,
}
_MOST_TOKENS = 100


class NotUnderstood(Exception):
    """A selector or a media query is beyond this reader."""


@dataclass(frozen=True, slots=True)
class Place:
    """An element with what a selector may ask of it."""

    element: Element
    keys: frozenset[str]  # `td`, `.class`, `#id` and `*`
    positions: tuple[int, int, int, int]  # counted from 1, in the order of _POSITIONS


Test = Callable[[Place], bool]


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """A part of a selector between two combinators, such as `td.old` in `tr > td.old`."""

    keys: tuple[str, ...]  # which the element must all have
    tests: tuple[Test, ...]
    specificity: tuple[int, int, int]  # of the selector up to here
    previous: "Step | None" = None
    combinator: str = " "

    def fits(self, place: Place) -> bool:
        """Say whether the element fits this step, whatever stands around it."""
        return place.keys.issuperset(self.keys) and all(test(place) for test in self.tests)


def _position_test(name: str, every: int, offset: int) -> Test:
    which = _POSITIONS.index(name)

    def test(place: Place) -> bool:
        distance = place.positions[which] - offset
        return distance == 0 if every == 0 else distance % every == 0 and distance // every >= 0

    return test


def _attribute_test(tokens: Sequence[Token]) -> Test:
    parts = [token for token in tokens if token.type != "whitespace"]
    kinds = [token.type for token in parts]
    if kinds == ["ident"]:
        return lambda place: parts[0].lower_value in place.element.attributes
    if kinds not in (["ident", "literal", "ident"], ["ident", "literal", "string"]):
        raise NotUnderstood
    name, sign, wanted = parts
    if sign.value not in _COMPARISONS:
        raise NotUnderstood

    def test(place: Place) -> bool:
        value = place.element.attributes.get(name.lower_value)
        return value is not None and _COMPARISONS[sign.value](value, wanted.value)

    return test


def _pseudo_class(token: Token, fold: Callable[[str], str]) -> tuple[Test, tuple[int, int, int]]:
    """Return the test of what follows a colon, and its specificity."""
    from tinycss2.nth import parse_nth

    if token == ":" or (token.type == "ident" and token.lower_value in _NEVER):
        return (lambda place: False), (0, 1, 0)
    if token.type == "ident" and token.lower_value in _ENDS:
        return _position_test(_ENDS[token.lower_value], 0, 1), (0, 1, 0)
    if token.type == "ident" and token.lower_value == "empty":
        return (lambda place: not place.element.content), (0, 1, 0)
    if token.type == "ident" and token.lower_value == "root":
        return (lambda place: place.element.tag == "html"), (0, 1, 0)
    if token.type != "function":
        raise NotUnderstood
    arguments = [argument for argument in token.arguments if argument.type != "whitespace"]
    if token.lower_name in _POSITIONS:
        try:
            pattern = parse_nth(token.arguments)
        except (AttributeError, StopIteration):  # tinycss2's answer to a pattern that breaks off, such as `n-`
            pattern = None
        if pattern:
            return _position_test(token.lower_name, *pattern), (0, 1, 0)
    if token.lower_name in ("not", "is") and not any(_nests(argument) for argument in arguments):
        options = [parse_selector(part, fold) for part in split_list(token.arguments)]
        if not any(option.previous for option in options):
            is_wanted = token.lower_name == "is"
            specificity = max(option.specificity for option in options)
            return (lambda place: any(option.fits(place) for option in options) == is_wanted), specificity
    raise NotUnderstood


def _nests(token: Token) -> bool:
    return token.type == "function" and token.lower_name not in _POSITIONS


def _step(tokens: Sequence[Token], previous: Step | None, combinator: str, fold: Callable[[str], str]) -> Step:
    keys = ["*"]
    tests: list[Test] = []
    weights = [previous.specificity if previous else (0, 0, 0)]
    remaining = iter(tokens)
    for token in remaining:
        following = next(remaining, token) if token in (".", ":") else token
        if token.type == "ident":
            keys.append(token.lower_value)
            weights.append((0, 0, 1))
        elif token.type == "hash":
            keys.append("#" + fold(token.value))
            weights.append((1, 0, 0))
        elif token == "." and following.type == "ident":
            keys.append("." + fold(following.value))
            weights.append((0, 1, 0))
        elif token.type == "[] block":
            tests.append(_attribute_test(token.content))
            weights.append((0, 1, 0))
        elif token == ":":
            test, weight = _pseudo_class(following, fold)
            tests.append(test)
            weights.append(weight)
        elif token != "*":
            raise NotUnderstood
    ids, classes, tags = map(sum, zip(*weights, strict=True))
    return Step(tuple(keys), tuple(tests), (ids, classes, tags), previous, combinator)


def split_list(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Yield the parts of a list that commas divide."""
    part: list[Token] = []
    for token in tokens:
        if token == ",":
            yield part
            part = []
        elif token.type != "comment":
            part.append(token)
    yield part


def parse_selector(tokens: Sequence[Token], fold: Callable[[str], str]) -> Step:
    """Return the last step of one selector, or raise `NotUnderstood`. `fold` is applied to classes and ids."""
    if len(tokens) + sum(len(getattr(token, "arguments", ())) for token in tokens) > _MOST_TOKENS:
        raise NotUnderstood
    step = None
    combinator = " "
    gathered: list[Token] = []
    for token in tokens:
        if token.type != "whitespace" and token not in _COMBINATORS:
            gathered.append(token)
            continue
        if gathered:
            step = _step(gathered, step, combinator, fold)
            gathered = []
            combinator = " "
        if token in _COMBINATORS:
            combinator = token.value
    if gathered:
        return _step(gathered, step, combinator, fold)
    if step is None or combinator != " ":
        raise NotUnderstood
    return step
