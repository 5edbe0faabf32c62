"""What may stand beside a number: currencies, scale words and units of measure. All are in lower case."""

import re

CURRENCY_SIGNS = "$¢£¤¥֏؋৳฿៛\u20a0-\u20c0"  # for a character class
_SIGN_OF_CODE = {
    **dict.fromkeys(("usd", "us$", "dollars", "dollar"), "$"),
    **dict.fromkeys(("jpy", "cny", "rmb", "yen"), "¥"),
    **dict.fromkeys(("eur", "euros", "euro"), "€"),
    "gbp": "£",
    "inr": "₹",
    "krw": "₩",
    **dict.fromkeys(("percent", "per cent"), "%"),
}
_OTHER_CODES = ("aud", "brl", "cad", "chf", "czk", "dkk", "hkd", "mxn", "nok", "nzd", "pln", "sek", "sgd", "zar")
_LOCAL_SIGNS = ("r$", "a$", "c$", "hk$", "nz$", "kr", "zł", "kč")
_CURRENCIES = [name for name in (*_SIGN_OF_CODE, *_OTHER_CODES, *_LOCAL_SIGNS) if not name.startswith("per")]
CURRENCY = "|".join([*map(re.escape, _CURRENCIES), f"[{CURRENCY_SIGNS}]"])  # a pattern

POWERS = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}  # of ten
SCALE = "|".join(POWERS)  # a pattern
SHORT_SCALES = {
    "k": "thousand",
    **dict.fromkeys(("mln", "mil", "mio", "mn", "m"), "million"),
    **dict.fromkeys(("bln", "bn", "b"), "billion"),
}
_SCALE_WORD = re.compile(rf"\b({SCALE})s?\b")
_COUNTS_IT = re.compile(r"[0-9.,]*[0-9]|a|per|one|two|three|four|five|six|seven|eight|nine|ten|hundred|\w+ty")

_MEASURES = (
    "mg milligram", "g gram", "kg kilogram kilo", "t tonne ton", "lb pound", "oz ounce", "mm millimetre millimeter",
    "cm centimetre centimeter", "m metre meter", "km kilometre kilometer", "ft foot feet", "mi mile", "m2", "km2",
    "ha hectare", "m3", "ml", "l litre liter", "ms millisecond", "s second sec", "min minute", "h hour hr", "day",
    "week", "month", "year yr", "km/h kph", "mph", "°c", "°f", "w watt", "kw", "mw", "kwh", "mwh", "gwh", "kcal", "kb",
    "mb", "gb", "tb",
)  # fmt: skip
_MEASURE_OF_NAME = {
    name + ending: names.split()[0]
    for names in _MEASURES
    for name in names.split()
    for ending in (("", "s") if len(name) > 2 or name in ("lb", "hr", "yr", "kg") else ("",))
}


def sign_of(currency: str) -> str:
    """Return the one spelling of a currency, or of percent."""
    return _SIGN_OF_CODE.get(currency, currency)


def measure_of(word: str) -> str:
    """Return the one spelling of a unit of measure, or nothing if the word is none.

    >>> measure_of("kilograms"), measure_of("employees")
    ('kg', '')
    """
    return _MEASURE_OF_NAME.get(word, "")


def units_agree(first: str, second: str) -> bool:
    """A unit may be left out, as our prompts ask. Two that differ make two values."""
    return not first or not second or first == second


def stated_scale(question: str) -> str:
    """Return the scale in which a question asks for its figures, or nothing.

    >>> stated_scale("How many adults, in millions?"), stated_scale("Which have over 5 million?")
    ('million', '')
    """
    lowered = question.lower()
    if not any(map(lowered.__contains__, POWERS)):
        return ""
    words = _SCALE_WORD.split(lowered)
    for before, scale in zip(words[::2], words[1::2], strict=False):
        if not _COUNTS_IT.fullmatch(before.rstrip().rpartition(" ")[2].lstrip("$€£(")):
            return str(scale)
    return ""
