"""Reads one value, so that two spellings of it compare as equal. Every `corrected` rule goes by it."""

import re
from collections.abc import Hashable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from table_evals.answers.amounts import Amount, read_amount
from table_evals.answers.characters import fold
from table_evals.answers.dates import MONTH_NAME, in_iso_form
from table_evals.answers.numbers import LONGEST, ONES, TENS, TIMES, read_date, read_english, read_roman, without_noise
from table_evals.answers.units import SCALE, measure_of

_TRUTH = {"true": "yes", "false": "no"}
_NULLS = ("", "nan", "none", "null")
_FIRST_WORD = "|".join(("minus", "point", *ONES, *TENS, *TIMES))  # of a number in words
# Most values are one or the other, and skip the whole grammar.
_PLAIN_NUMBER = re.compile(r"(?=.{1,12}\Z)-?(?:0|[1-9][0-9]*+|[1-9][0-9]{0,2}(?:,[0-9]{3})++)(?:\.[0-9]++)?")
_MAY_BE_A_NUMBER = re.compile(rf"[0-9]|\A(?:{_FIRST_WORD})")
_MAY_START_A_NUMBER = re.compile(rf"[^a-z]|.{{1,8}}?[0-9]|{_FIRST_WORD}")
_MILLIONS = re.compile(r"(?<=[0-9])M\b")
_ATTACHED_M = re.compile(r"(?<=[0-9])[Mm]\b")
_DECADE = re.compile(r"[12][0-9]{2}0'?s")
_SPACED_HYPHEN = re.compile(r" ?- ?")
_AND = re.compile(r",? (?:and |& ?)|& ?")
_WORD = re.compile(r"(?<= )[^\W\d]|(?<=[0-9])[^\W\d]|°|(?<=[^ ])/")
_LONGEST_UNIT = 3  # words
# Words that make another value of the number before them, and so are no unit.
NO_UNIT = "|".join((
    "or", "and", "to", "not", "no", "plus", "minus", "dozen", "half", "halves", "quarters?", "[bk]",
    "negative", "factorial", "onwards?",
    "(?:third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|hundredth)s", "third of", "below zero",
    "squared", "cubed", "maybe", "perhaps", "possibly", "at (?:least|most)", "[ap]\\.?m", "bce?", SCALE, *ONES, *TENS,
))  # fmt: skip
_NO_UNIT = re.compile(rf"\b(?:{NO_UNIT}|{MONTH_NAME}|is|was|if|but|wrong|incorrect)s?\b|[^\w /°'-]|[0-9_]")
_ORDINAL = ("st", "nd", "rd", "th")
_LEADING_ZERO = re.compile(r"0[0-9]{2,}+")
_DIGITS_OF_A_CODE = re.compile(r"0[0-9]++|[0-9]++\.[0-9]++|[0-9]++[kmb]")
_MOST_PLACES_OF_MONEY = 2


class Spellings(NamedTuple):
    """The spellings that count against some golds only, since elsewhere they mean something else."""

    respelt: bool = False  # its tables spell numbers in many ways: `XL` is 40, and `4.9.2031` is in April
    month_first: bool = False  # `4/9/2031` is in April
    nouns: bool = False  # `12 employees` is 12 with a unit, and not a name
    euro_thousands: bool = True  # `1.200 €` is 1200
    scale: str = ""  # the scale that the question asks for. Written after a figure, it multiplies nothing
    meaning_of_m: str = ""  # after a figure, in either case: "mn" or "m"


class Value(NamedTuple):
    kind: str  # "null", "number", "date" or "text". A rule may add kinds of its own
    key: Hashable  # equal for equal values of one kind, units aside
    # The other fields are a number's.
    unit: str = ""
    places: int = 0  # the decimals that were written
    spelling: str = ""
    is_code: bool = False  # of a gold: only the same spelling matches it
    is_exact: bool = False  # of a gold: it names something, as a year does, so no tolerance applies

    @property
    def number(self) -> Decimal:
        assert isinstance(self.key, Decimal), "only a number has one"
        return self.key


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


def _number(text: str, spellings: Spellings) -> Amount | None:
    amount = read_amount(text, decimal_comma=True, euro_thousands=spellings.euro_thousands)
    if amount:
        return amount
    number = read_english(text)
    if number is None and spellings.respelt:
        number = read_roman(text)
    return None if number is None else Amount(figure=number)


def _unit(words: str, *, is_attached: bool, spellings: Spellings) -> str | None:
    """Return the unit that some words after a number are, which is empty for an ordinal's ending, or else None."""
    measure = measure_of(words)
    if measure and (len(words) > 1 or not is_attached or spellings.nouns or words == "m"):  # `4g` is a name
        return measure
    if not spellings.nouns or _NO_UNIT.search(words):
        return None
    first, _, others = words.partition(" ")
    if is_attached:
        return "" if first in _ORDINAL else measure_of(first) or None
    return measure_of(first) or first.removesuffix("s") if others.count(" ") < _LONGEST_UNIT - 1 else None


def _with_unit(text: str, spellings: Spellings) -> Amount | None:
    """Read the longest number that a unit follows."""
    starts = [word.start() for word in _WORD.finditer(text)]
    for start in reversed(starts[-_LONGEST_UNIT - 1 :]):
        unit = _unit(text[start:], is_attached=text[start - 1] != " ", spellings=spellings)
        amount = None if unit is None else _number(text[:start].rstrip(), spellings._replace(respelt=False))
        if amount and (spellings.nouns or not amount.unit):
            return amount._replace(unit=amount.unit or unit or "")
    return None


def _folded(text: str, spellings: Spellings) -> str:
    """Only its case tells the `M` of millions from the `m` of metres, unless the gold has one of them."""
    if spellings.meaning_of_m:
        return _bare(fold(_ATTACHED_M.sub(spellings.meaning_of_m, text)))
    return _bare(fold(_MILLIONS.sub("mn", text) if "M" in text else text))


def read_quantity(text: str, spellings: Spellings) -> Amount | None:
    """Read a whole text as a number, with its scale and its unit apart.

    >>> read_quantity("$1.2M", Spellings())
    Amount(figure=Decimal('1.2'), scale='million', unit='$')
    """
    if _PLAIN_NUMBER.fullmatch(text):
        return Amount(Decimal(text.replace(",", "")))
    folded = _folded(text, spellings) if len(text) <= LONGEST else ""
    if _DECADE.fullmatch(folded) or not (spellings.respelt or _MAY_START_A_NUMBER.match(folded)):
        return None
    return _number(folded, spellings) or _with_unit(folded, spellings)


def read_plain_number(text: str) -> Value | None:
    """Read a number such as `-1,250.5`, which is the same under all spellings. It is the commonest value by far."""
    if not _PLAIN_NUMBER.fullmatch(text):
        return None
    return Value("number", Decimal(text.replace(",", "")), "", len(text.partition(".")[2]), text)


def _as_words(text: str) -> Value:
    text = _TRUTH.get(text, text).removeprefix("the ")
    return Value("text", _AND.sub(", ", _SPACED_HYPHEN.sub("-", text)) if " " in text or "&" in text else text)


@lru_cache(maxsize=2**14)  # a reply mostly repeats its gold's values
def _read_short(written: str, spellings: Spellings) -> Value:
    text = _bare(fold(written))
    if text in _NULLS:
        return Value(kind="null", key=None)
    if not spellings.respelt and not _MAY_BE_A_NUMBER.search(text):
        return _as_words(text)
    amount = read_quantity(written, spellings)
    if amount:
        number = amount.counted_in(spellings.scale)
        places = max(-int(number.as_tuple().exponent), 0)
        return Value(kind="number", key=without_noise(number), unit=amount.unit, places=places, spelling=text)
    moment = read_date(text) if spellings.respelt else None
    if moment is None:
        text = in_iso_form(text, month_first=spellings.month_first)
        moment = read_date(text, roman=False)
    return Value(kind="date", key=moment) if moment else _as_words(text)


def read_value(value: object, spellings: Spellings) -> Value:
    """Read one cell of an answer. Quotes around it, a leading "the" and a final full stop are not part of it.

    >>> read_value("12.50 %", Spellings()).key, read_value("The Hague.", Spellings()).key
    (Decimal('12.50'), 'hague')
    """
    text = as_text(value)
    if len(text) > LONGEST:
        return Value(kind="text", key=_bare(fold(text)))
    return read_plain_number(text) or _read_short(text, spellings)


def read_gold_value(value: object, spellings: Spellings, *, typed: bool = False) -> Value:
    """Read one cell of a gold. `0171` is a code. In a `typed` gold, as a database gives, so is the text `1.10`."""
    read = read_value(value, spellings)
    if read.kind != "number" or not isinstance(value, str) or not (typed or read.spelling[0] == "0"):
        return read
    is_code = (_DIGITS_OF_A_CODE if typed else _LEADING_ZERO).fullmatch(read.spelling)
    return read._replace(is_code=True) if is_code else read


def spellings_for(gold: Sequence[Value], given: Spellings) -> Spellings:
    """Return how an answer's values are read against a gold of these types, which was read by `given`."""
    places = [value.places for value in gold if value.kind == "number"]
    if not places:
        return given
    has_numbered_name = any(value.kind == "text" and _starts_with_a_number(str(value.key)) for value in gold)
    with_m = [value for value in gold if value.spelling[-1:] == "m" and _is_attached(value)]
    return Spellings(
        respelt=given.respelt,
        month_first=given.month_first,
        nouns=not has_numbered_name,
        euro_thousands=max(places) <= _MOST_PLACES_OF_MONEY,
        scale=given.scale,
        meaning_of_m=(with_m[0].unit or "mn") if with_m else "",
    )


def _is_attached(value: Value) -> bool:
    return value.unit in ("", "m") and value.spelling[-2:-1].isdigit()


def _starts_with_a_number(text: str) -> bool:
    return read_value(text, Spellings(nouns=True)).kind == "number"
