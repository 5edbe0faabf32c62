"""Reads one value, so that two spellings of it compare as equal. Every `corrected` rule goes by it."""

import re
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal

from table_evals.answers.dates import in_iso_form
from table_evals.answers.numbers import LONGEST, read_date, read_english, read_roman, without_noise
from table_evals.answers.unicode_forms import normalised

_LOOK_ALIKES = {
    **dict.fromkeys("‐‑‒–—―−⁃", "-"),
    **dict.fromkeys("‘’‚‛ʼ′", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("⁄∕", "/"),
    "٫": ".",
    "٬": ",",
    "٪": "%",
    # What has no width: a soft hyphen, joiners, marks of direction, a byte order mark.
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u2060\ufeff", ""),
}
_TO_PLAIN = str.maketrans(_LOOK_ALIKES)
# Unicode's own folding would make 2501 of 250¹, and 11/2 of 1½.
_SMALL_AFTER_DIGIT = re.compile(r"((?<=[\d)])[⁰¹²³⁴-⁹⁺⁻₀-₉¼-¾⅐-⅞①-⑳]++)")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_RAISED_TO_PLAIN = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")

CURRENCY_SIGNS = "$¢£¤¥֏؋৳฿៛\u20a0-\u20c0"  # for a character class
_SIGN_OF_CODE = {
    **dict.fromkeys(("usd", "us$"), "$"),
    **dict.fromkeys(("jpy", "cny"), "¥"),
    "eur": "€",
    "gbp": "£",
    "inr": "₹",
    "krw": "₩",
}
_OTHER_CODES = ("aud", "brl", "cad", "chf", "czk", "dkk", "hkd", "mxn", "nok", "nzd", "pln", "sek", "sgd", "zar")
_LOCAL_SIGNS = ("r$", "a$", "c$", "hk$", "nz$", "kr", "zł", "kč")
_CURRENCY = "|".join([*map(re.escape, (*_SIGN_OF_CODE, *_OTHER_CODES, *_LOCAL_SIGNS)), f"[{CURRENCY_SIGNS}]"])
_AMOUNT = re.compile(
    rf"(?P<sign>[+-])?(?:(?P<before>{_CURRENCY}) ?(?P<later_sign>[+-])?)?"
    r"(?P<figure>[0-9.](?:[0-9.,']| (?=[0-9]))*+)"
    r"(?:(?:e| ?[×x*] ?10\^)(?P<power>[+-]?[0-9]{1,5})| ?[×x*] ?10(?P<raised>[⁺⁻]?[⁰¹²³⁴-⁹]{1,5}))?"
    rf"(?: ?(?P<after>%|percent|per cent|{_CURRENCY}))?"
)
_THOUSANDS = r"[0-9]{1,3}(?:,[0-9]{3})++|[1-9][0-9]{0,2}(?:[ '][0-9]{3})++|[1-9][0-9]?(?:,[0-9]{2}(?=,))++,[0-9]{3}"
_WITH_POINT = re.compile(rf"(?:{_THOUSANDS}|[0-9]++)(?:\.[0-9]*+)?|\.[0-9]++")
# Only spellings that cannot be thousands: `1,5` and `1.234,56`, but not `1,200`.
_WITH_COMMA = re.compile(r"(?![1-9][0-9]{0,2},[0-9]{3}$)(?:[0-9]++|[0-9]{1,3}(?:[. '][0-9]{3})++),[0-9]++")
# Not `m`, `k` or `b`, which may be millions, thousands or billions.
_MEASURES = {
    "mg", "g", "kg", "t", "tonnes", "tons", "lb", "lbs", "oz", "mm", "cm", "km", "metres", "meters", "ft", "mi",
    "miles", "m2", "km2", "ha", "m3", "ml", "l", "ms", "s", "seconds", "min", "minutes", "h", "hours", "days", "weeks",
    "months", "years", "km/h", "mph", "°c", "°f", "w", "kw", "mw", "kwh", "mwh", "gwh", "kcal", "kb", "mb", "gb", "tb",
}  # fmt: skip
_TRUTH = {"true": "yes", "false": "no"}
_NULLS = ("", "nan", "none", "null")


@dataclass(frozen=True, slots=True, kw_only=True)
class Amount:
    number: Decimal  # with the digits that were written: 2.50 is not 2.5
    unit: str = ""  # "%", a currency, or empty if none was written


@dataclass(frozen=True, slots=True, kw_only=True)
class Spellings:
    """The spellings that count in some sets only, since elsewhere they mean something else."""

    roman: bool = False  # `XL` is 40, and not a size
    decimal_comma: bool = False  # `3,5` is 3.5, and not two values
    everyday: bool = False  # `true` is `yes`, `5 kg` is 5 with a unit, and dates are as people write them


@dataclass(frozen=True, slots=True, kw_only=True)
class Value:
    kind: str  # "null", "number", "date" or "text". A rule may add kinds of its own
    key: Hashable  # equal for equal values of one kind, units aside
    unit: str = ""
    places: int = 0  # of a number: the decimals that were written

    @property
    def number(self) -> Decimal:
        assert isinstance(self.key, Decimal), "only a number has one"
        return self.key


def plain_characters(text: str) -> str:
    """Replace each character that only looks like another, or has no width.

    >>> plain_characters("−４２ m², but 250¹")
    '-42 m2, but 250¹'
    """
    if text.isascii():
        return text
    pieces = _SMALL_AFTER_DIGIT.split(text)
    pieces[::2] = [normalised("NFKC", piece).translate(_TO_PLAIN) for piece in pieces[::2]]
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), "".join(pieces))


def fold(text: str) -> str:
    """Return text in plain characters and one letter case, with single spaces."""
    return " ".join(plain_characters(text).casefold().split())


def _digits(figure: str, decimal_comma: bool) -> str | None:
    if decimal_comma and _WITH_COMMA.fullmatch(figure):
        return re.sub("[. ']", "", figure).replace(",", ".")
    return re.sub("[, ']", "", figure) if _WITH_POINT.fullmatch(figure) else None


def read_amount(text: str, *, decimal_comma: bool = False) -> Amount | None:
    """Read a whole folded text as a number in digits, with its sign, thousands, currency or percent.

    >>> read_amount("-$1,250.00"), read_amount("5×10⁶").number == 5_000_000
    (Amount(number=Decimal('-1250.00'), unit='$'), True)
    """
    found = _AMOUNT.fullmatch(text) if len(text) <= LONGEST else None
    if not found or (found["sign"] and found["later_sign"]):
        return None
    digits = _digits(found["figure"], decimal_comma)
    units = {_SIGN_OF_CODE.get(unit, unit) for unit in (found["before"], found["after"]) if unit}
    if digits is None or len(units) > 1:
        return None
    sign = found["sign"] or found["later_sign"] or ""
    power = found["power"] or (found["raised"] or "0").translate(_RAISED_TO_PLAIN)
    unit = units.pop() if units else ""
    return Amount(number=Decimal(f"{sign}{digits}e{power}"), unit="%" if unit.startswith("per") else unit)


def units_agree(first: str, second: str) -> bool:
    """A unit may be left out, as our prompts ask. Two that differ make two values."""
    return not first or not second or first == second


def _accountants_negative(text: str, spellings: Spellings) -> Amount | None:
    """Read `(1,250)`, `($1,250)` or `$(1,250)`."""
    before, opening, rest = text.partition("(")
    inside, closing, after = rest.partition(")")
    if not (opening and closing) or not inside or any(map(str.isdigit, before + after)) or "-" in text:
        return None
    amount = read_amount(before + inside.strip() + after, decimal_comma=spellings.decimal_comma)
    return amount and Amount(number=amount.number.copy_negate(), unit=amount.unit)


def _any_amount(text: str, spellings: Spellings) -> Amount | None:
    amount = read_amount(text, decimal_comma=spellings.decimal_comma) or _accountants_negative(text, spellings)
    if amount:
        return amount
    figure, _, measure = text.rpartition(" ")
    if spellings.everyday and measure in _MEASURES:
        size = read_amount(figure, decimal_comma=spellings.decimal_comma)
        return Amount(number=size.number, unit=measure) if size and not size.unit else None
    number = read_english(text)
    if number is None and spellings.roman:
        number = read_roman(text)
    return None if number is None else Amount(number=number)


def as_text(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 10_000:
        return hex(value)  # `str` refuses an integer of thousands of digits
    return str(value)


def unquoted(text: str) -> str:
    """Remove one pair of quotes around all of a text, and a full stop after them."""
    quoted = text.removesuffix(".")
    is_quoted = len(quoted) > 1 and quoted[0] + quoted[-1] in ("''", '""', "“”", "‘’")
    return quoted[1:-1] if is_quoted else text


def _bare(text: str) -> str:
    text = unquoted(text).strip()
    return text if text == "." or text.endswith("..") else text.removesuffix(".")


def read_value(value: object, spellings: Spellings) -> Value:
    """Read one cell of an answer or a gold. Quotes around it and a final full stop are not part of it.

    >>> read_value("12.50 %", Spellings())
    Value(kind='number', key=Decimal('12.50'), unit='%', places=2)
    """
    text = _bare(fold(as_text(value)))
    if text in _NULLS:
        return Value(kind="null", key=None)
    if len(text) > LONGEST:
        return Value(kind="text", key=text)
    if spellings.everyday:
        text = in_iso_form(_TRUTH.get(text, text))
    amount = _any_amount(text, spellings)
    if amount:
        places = max(-int(amount.number.as_tuple().exponent), 0)
        return Value(kind="number", key=without_noise(amount.number), unit=amount.unit, places=places)
    moment = read_date(text, roman=spellings.roman)
    return Value(kind="date", key=moment) if moment else Value(kind="text", key=text)
