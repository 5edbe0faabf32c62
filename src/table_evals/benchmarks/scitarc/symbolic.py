r"""Exact values of numbers written as fractions, powers or simple LaTeX.

The text goes through the small grammar below, and never reaches `sympify` or `eval`. It has no sums or
differences, since `3-5` in an answer is a range.

    product = signed, { ("*" | "/" | "×" | "\times" | "\cdot"), signed }
    signed  = [ "+" | "-" ], atom, [ "^", signed ]
    atom    = decimal | group | "\frac", atom, atom | "\sqrt", atom | "\boxed", atom
"""

import re
import unicodedata
from fractions import Fraction
from typing import Any

LONGEST = 80  # characters
_MOST_BITS = 2000  # of a power's numerator or denominator
_LARGEST_ROOT = 10**12  # sympy factors what stands under a root

_PLAIN = r"(?!0[0-9])(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"
_TOKEN = re.compile(rf"{_PLAIN}(?:e[+-]?[0-9]{{1,3}})?|\\(?:frac|sqrt|boxed)|[-+*/^(){{}}]")
_DECIMAL = re.compile(rf"[+-]?{_PLAIN}")
_SPELLINGS = {
    "**": "^", "×": "*", "·": "*", "\\times": "*", "\\cdot": "*", "÷": "/", "√": "\\sqrt",
    "\\dfrac": "\\frac", "\\tfrac": "\\frac", "\\left": "", "\\right": "",
}  # fmt: skip
_SUPERSCRIPT = re.compile("[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_VULGAR = re.compile("[¼-¾⅐-⅞]")


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens[::-1]

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else None

    def product(self) -> Any:
        value = self.signed()
        while operator := self.take("*", "/"):
            value = value * self.signed() if operator == "*" else _divide(value, self.signed())
        return value

    def signed(self) -> Any:
        sign = -1 if self.take("+", "-") == "-" else 1
        value = self.atom()
        return sign * (_power(value, self.signed()) if self.take("^") else value)

    def atom(self) -> Any:
        from sympy import Rational

        if opening := self.take("(", "{"):
            value = self.product()
            if not self.take(")" if opening == "(" else "}"):
                raise ValueError("unclosed group")
            return value
        if self.take("\\frac"):
            return _divide(self.atom(), self.atom())
        if self.take("\\sqrt"):
            return _power(self.atom(), Rational(1, 2))
        if self.take("\\boxed"):
            return self.atom()
        exact = Fraction(self.tokens.pop() if self.tokens else "")
        return Rational(exact.numerator, exact.denominator)


def _divide(top: Any, bottom: Any) -> Any:
    if bottom == 0:
        raise ValueError("division by zero")
    return top / bottom


def _power(base: Any, exponent: Any) -> Any:
    if not (base.is_Rational and exponent.is_Rational) or base == 0:
        raise ValueError("not a simple power")
    size = max(abs(base.p), base.q)
    if size.bit_length() * abs(exponent.p) > _MOST_BITS:
        raise ValueError("too large")
    if exponent.q > 1 and (base < 0 or exponent.q > 4 or size > _LARGEST_ROOT):
        raise ValueError("not a simple root")
    return base**exponent


def value_of(text: str) -> Any:
    r"""Return the sympy number that a text without spaces spells, or None.

    >>> value_of(r"2.5\times10^{-2}"), value_of("10²"), value_of("9^9^9")
    (1/40, 100, None)
    """
    if len(text) > LONGEST:
        return None
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    text = _SUPERSCRIPT.sub(lambda found: "^" + unicodedata.normalize("NFKC", found[0]), text)
    text = _VULGAR.sub(lambda found: f"({unicodedata.normalize('NFKC', found[0])})", text)
    text = text.replace("−", "-").replace("⁄", "/")
    tokens = _TOKEN.findall(text)
    if "".join(tokens) != text:
        return None
    parser = _Parser(tokens)
    try:
        value = parser.product()
    except ValueError:
        return None
    return None if parser.tokens else value


def agree(prediction: str, gold: str) -> bool:
    """Whether two normalised parts have the same value, or the prediction rounds to a decimal gold."""
    if prediction.endswith("%") != gold.endswith("%"):
        return False
    prediction, gold = prediction.removesuffix("%"), gold.removesuffix("%")
    wanted = value_of(gold)
    ours = None if wanted is None else value_of(prediction)
    if ours is None:
        return False
    if not _DECIMAL.fullmatch(gold):
        return bool(ours == wanted and wanted != 0)  # 0/5 and 0/6 are different tallies
    scale = 2 * 10 ** len(gold.partition(".")[2])
    distance = abs(ours - wanted) * scale
    return bool(distance < 1 or (distance == 1 and abs(ours) < abs(wanted)))  # a half rounds away from 0
