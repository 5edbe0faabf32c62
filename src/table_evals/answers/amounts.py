"""The one grammar of numbers in digits: signs, thousands, powers of ten, scale words, currencies and percent."""

import re
from decimal import Context, Decimal
from typing import NamedTuple

from table_evals.answers.numbers import LONGEST
from table_evals.answers.units import CURRENCY, POWERS, SCALE, SHORT_SCALES, sign_of

_RAISED_TO_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")
POWER = r"(?:e| ?[×x*] ?10\^\{?)(?P<power>[+-]?[0-9]{1,5})\}?| ?[×x*] ?10(?P<raised>[⁺⁻]?[⁰¹²³⁴-⁹]{1,5})"  # a pattern
_AMOUNT = re.compile(
    rf"(?P<sign>[+-])?(?:(?P<before>{CURRENCY}) ?(?P<later_sign>[+-])?)?"
    rf"(?P<figure>[0-9.](?:[0-9.,']| (?=[0-9]))*+)(?:{POWER})?"
    rf"(?: ?(?P<between>{CURRENCY})'?)??"
    rf"(?: ?(?:in )?(?P<scale>{SCALE})s?(?: of)?| \((?:in )?(?P<aside>{SCALE})s?\)"
    rf"|(?P<gap> ?)(?P<short>{'|'.join(SHORT_SCALES)}))?"
    rf"(?: ?(?P<after>%|percent|per cent|{CURRENCY}))?"
)
_THOUSANDS = r"[0-9]{1,3}(?:,[0-9]{3})++|[1-9][0-9]{0,2}(?:[ '][0-9]{3})++|[1-9][0-9]?(?:,[0-9]{2}(?=,))++,[0-9]{3}"
_WITH_POINT = re.compile(rf"(?:{_THOUSANDS}|[0-9]++)(?:\.[0-9]*+)?|\.[0-9]++")
# Only spellings that cannot be thousands: `1,5` and `1.234,56`, but not `1,200`.
_WITH_COMMA = re.compile(r"(?![1-9][0-9]{0,2},[0-9]{3}$)(?:[0-9]++|[0-9]{1,3}(?:[. '][0-9]{3})++),[0-9]++")
_POINTS_FOR_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{3})++")
_DEBIT = re.compile(r"(?P<before>[^0-9()-]*+)\((?P<inside>[^()-]++)\)(?P<after>[^0-9-]*+)")
_EXACT = Context(prec=2 * LONGEST)


class Amount(NamedTuple):
    figure: Decimal  # with the digits that were written: 2.50 is not 2.5
    scale: str = ""  # such as "million"
    unit: str = ""  # "%", a currency, a unit of measure, or empty if none was written

    @property
    def number(self) -> Decimal:
        """The figure, times its scale."""
        return _EXACT.scaleb(self.figure, POWERS[self.scale]) if self.scale else self.figure

    def counted_in(self, scale: str) -> Decimal:
        """Return the number in a scale that was asked for. A figure with no scale word is in it already."""
        return _EXACT.scaleb(self.number, -POWERS[scale]) if scale and self.scale else self.number


def _digits(found: re.Match[str], *, decimal_comma: bool, euro_thousands: bool) -> str | None:
    figure = found["figure"]
    if decimal_comma and _WITH_COMMA.fullmatch(figure):
        return re.sub("[. ']", "", figure).replace(",", ".")
    is_euros = euro_thousands and found["after"] == "€" and not (found["scale"] or found["short"])
    if (is_euros or figure.count(".") == 2) and _POINTS_FOR_THOUSANDS.fullmatch(figure):
        return figure.replace(".", "")
    return re.sub("[, ']", "", figure) if _WITH_POINT.fullmatch(figure) else None


def _is_a_scale(found: re.Match[str], *, is_money: bool) -> bool:
    """`5 m` is a length and `5 b` a seat, while `$5 m`, `5k` and `5 bn` are scaled."""
    return is_money or len(found["short"]) > 1 or (not found["gap"] and found["short"] != "m")


def _without_parentheses(text: str, *, decimal_comma: bool, euro_thousands: bool) -> Amount | None:
    found = _AMOUNT.fullmatch(text)
    if not found or (found["sign"] and found["later_sign"]):
        return None
    digits = _digits(found, decimal_comma=decimal_comma, euro_thousands=euro_thousands)
    units = {sign_of(unit) for unit in found.group("before", "between", "after") if unit}
    if digits is None or len(units) > 1 or (found["short"] and not _is_a_scale(found, is_money=bool(units))):
        return None
    sign = found["sign"] or found["later_sign"] or ""
    power = found["power"] or (found["raised"] or "0").translate(_RAISED_TO_PLAIN)
    return Amount(
        figure=Decimal(f"{sign}{digits}e{power}"),
        scale=found["scale"] or found["aside"] or SHORT_SCALES.get(found["short"], ""),
        unit=units.pop() if units else "",
    )


def read_amount(text: str, *, decimal_comma: bool = False, euro_thousands: bool = True) -> Amount | None:
    """Read a whole folded text as a number in digits. Parentheses make it negative, as in accounts.

    With `euro_thousands`, `1.200 €` is 1200, as it is to most who write it so.

    >>> read_amount("-$1,250.00").number, read_amount("$(1.2) million").number == -1_200_000
    (Decimal('-1250.00'), True)
    """
    if len(text) > LONGEST:
        return None
    amount = _without_parentheses(text, decimal_comma=decimal_comma, euro_thousands=euro_thousands)
    debit = None if amount or "(" not in text else _DEBIT.fullmatch(text)
    if not debit:
        return amount
    unsigned = debit["before"] + debit["inside"].strip() + debit["after"]
    amount = _without_parentheses(unsigned, decimal_comma=decimal_comma, euro_thousands=euro_thousands)
    return amount and amount._replace(figure=amount.figure.copy_negate())
