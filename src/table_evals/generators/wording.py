"""Turns the names of columns and tables into the words of a question."""

import re

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W_]+|[#%]")
_PLAIN = re.compile(r"[A-Za-z]+(?:[ _][A-Za-z]+){0,2}")
_CAPITALS = re.compile("(?!ID)[A-Z]{2}")
_VOWEL = re.compile("[aeiouy]")
# In a sentence, these would be read as part of the question.
_MISLEADING = frozenset(
    "total sum average avg mean median min max minimum maximum count number percent percentage share change "  # noqa: SIM905
    "and or not no with for against from to in of by is has above below between highest lowest".split()
)
_SHORTEST_WORD = 3
_UNCOUNTED = ("status", "class", "address", "business", "species", "series")


def words_of(name: str) -> list[str]:
    """Cut a name into words.

    >>> words_of("unitPrice_USD"), words_of("Pop. (%)")
    (['unit', 'price', 'usd'], ['pop', '%'])
    """
    return _WORD.findall(_CAMEL.sub(" ", name).lower())


def quoted(text: str) -> str:
    return f"“{text}”" if '"' in text else f'"{text}"'


def plain_phrase(name: str) -> str | None:
    """Return a name as words of a sentence, or None if it must be quoted.

    >>> plain_phrase("unit_price"), plain_phrase("GF"), plain_phrase("Total"), plain_phrase("Area (km2)")
    ('unit price', None, None, None)
    """
    words = words_of(name)
    are_words = all(word == "id" or (len(word) >= _SHORTEST_WORD and _VOWEL.search(word)) for word in words)
    is_short_form = len(name) <= _SHORTEST_WORD + 1 if name.isupper() else bool(_CAPITALS.search(name))
    is_a_verb = bool(words) and words[-1].endswith("ed") and not words[-1].endswith("eed")  # such as `hired`
    if not _PLAIN.fullmatch(name) or not are_words or is_a_verb or is_short_form or not _MISLEADING.isdisjoint(words):
        return None
    return " ".join("ID" if word == "id" else word for word in words)


def is_plural(phrase: str) -> bool:
    return phrase.endswith("s") and not phrase.endswith(("ss", "us", "is"))


def plural(phrase: str) -> str:
    """Return the plural of a phrase. A quoted name has none.

    >>> plural("ship country"), plural("status"), plural("goals"), plural('"GF"')
    ('ship countries', 'statuses', 'goals', 'values of "GF"')
    """
    if phrase.endswith(('"', "”", "ing")):
        return f"values of {phrase}"
    if is_plural(phrase):
        return phrase
    if re.search("[^aeiou]y$", phrase):
        return phrase[:-1] + "ies"
    return phrase + ("es" if phrase.endswith(("s", "x", "ch", "sh")) else "s")


def singular(phrase: str) -> str:
    """Return the singular, by rule.

    >>> singular("categories"), singular("addresses"), singular("orders"), singular("status")
    ('category', 'address', 'order', 'status')
    """
    if not is_plural(phrase) or phrase.endswith(_UNCOUNTED):
        return phrase
    if phrase.endswith("ies"):
        return phrase[:-3] + "y"
    return phrase[:-2] if phrase.endswith(("sses", "xes", "ches", "shes", "tuses")) else phrase[:-1]


def figure(number: float) -> str:
    """Write a number for a question and for its query.

    >>> figure(1200.0), figure(0.00005)
    ('1200', '0.00005')
    """
    return f"{number:.12f}".rstrip("0").rstrip(".") if number else "0"
