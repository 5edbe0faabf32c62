"""Reads the name, the date or the words that a clause gives as its answer."""

import re

from table_evals.answers.characters import fold
from table_evals.answers.clauses import COPULA, VERB, WORD, offers_a_rival, question_words
from table_evals.answers.dates import WRITTEN_DATE
from table_evals.answers.expected import Expected
from table_evals.answers.values import unquoted

_TOKEN = re.compile(r""""[^"]++"|“[^”]++”|\([^()]*+\)|[^\s,;:]++|[,;:]""")
_IN_A_NAME = frozenset(("of", "the", "de", "del", "la", "le", "da", "di", "van", "von", "der", "den", "al", "&", "-"))
_DESCRIPTION = re.compile(
    r"(?:[Tt]he|[Aa]n?|[Hh]is|[Hh]er|[Ii]ts|[Tt]heir|[Yy]our|[Oo]ur|[Mm]y|(?:[A-Z]\S*+ )*[A-Z]\w*+['’]s) [a-z]"
    r"|(?i:it|this|that|they|these) \Z"
)
_NO_NAME = frozenset((
    "the", "a", "an", "it", "this", "that", "these", "they", "there", "he", "she", "i", "we", "in", "on", "at", "only",
    "both", "his", "her", "its", "their", "your", "answer",
))  # fmt: skip
_LEAD = re.compile(r"(?:(?:the|an?|in|on|at|from|indeed|therefore|clearly|likely|probably|named|called|titled) )*+")
_DETAIL = re.compile(r",? (?:with|which|who|whose|where|when|as|at|in|on|from|for|by|having|scoring|during) ")
_SURELY_A_DETAIL = re.compile(r"[0-9]|\A (?:which|who|whose|where|when|as (?:it|he|she|they)) ")
_COMPARISON = re.compile(r",? (?:than|compared (?:to|with)|ahead of|followed by|excluding|besides|apart from) [^,]*+")
_FIGURE_AFTER = re.compile(r" \((?:[$€£][0-9][^()]*+|[0-9][0-9,.]*+(?:%| [a-z]++))\)\Z")  # as in `Oslo ($2.4M)`
_RELATIVE = re.compile(
    r"\A(?:the|an?) [a-z ]+ (?:that|who|which|before|after|above|below) "
    r"|\b(?:near|outside|\w+th of|suburb of) "
)
_COMPARES = re.compile(r"(?:[a-z]++ ){1,3}?than ")
_ANOTHER_NAME = re.compile(r"\b(?:and|or|but|while|whereas) (?:the )?[A-Z]")
_CHOICE = re.compile(r"\b(?:or|either|but|while|whereas)\b|\band (?:the|its?) .* (?:is|was|has|had) ")
_FEWEST_ASKED = 0.5  # the share of its words that a subject has from the question, if it restates that


def _is_part_of_a_name(token: str) -> bool:
    return token[0] in '"“' or token[0].isupper() or (token[0].isdigit() and not token.rstrip("%").isdigit())


def _names(clause: str, expected: Expected) -> list[str]:
    """Return the runs of words in capitals or quotes, such as `Alicia de la Cruz` and `Argentina F8`."""
    runs: list[list[re.Match[str]]] = []
    is_open = False
    for token in _TOKEN.finditer(clause):
        word = token[0]
        if _is_part_of_a_name(word) and (token.start() > 0 or word.lower() not in _NO_NAME):
            if not is_open:
                runs.append([])
            runs[-1].append(token)
            is_open = True
        elif is_open and word.isdigit() and runs[-1][-1].end() + 1 == token.start():
            runs[-1].append(token)
        else:
            is_open = is_open and (word in _IN_A_NAME or (word == "," and expected.has_commas))
    return [clause[run[0].start() : run[-1].end()] for run in runs]


def _is_in_a_list(name: str, names: list[str], clause: str) -> bool:
    pairs = (pair for other in names for pair in ((name, other), (other, name)))
    return any(f"{first}{joint}{second}" in clause for first, second in pairs for joint in (", ", " and ", ", and "))


def _only_name(clause: str, expected: Expected) -> str | None:
    """Return the one name in a clause that the question does not have."""
    clause = _COMPARISON.sub("", clause)
    asked = question_words(expected.question)
    names = list(dict.fromkeys(_names(clause, expected)))
    new = [name for name in names if not asked.has(name)]
    if not new and len(names) == 1 and asked.options and clause.removeprefix("The ").startswith(names[0]):
        new = names  # an option whose words are not next to the question's "or"
    if len(new) != 1 or _CHOICE.search(clause) or offers_a_rival(clause) or _is_in_a_list(new[0], names, clause):
        return None
    return unquoted(new[0].removesuffix("'s"))


def _without_details(words: str, expected: Expected) -> str | None:
    """Return `Oslo` for `Oslo with 12 wins`. `Trade in goods` stays whole."""
    lead = _LEAD.match(words)
    words = words[lead.end() :] if lead else words
    figure = _FIGURE_AFTER.search(words)
    words = words[: figure.start()] if figure and len(words.split()) > expected.words else words
    for detail in _DETAIL.finditer(words):
        kept = words[: detail.start()]
        rest = words[detail.start() :]
        is_set_off = rest.startswith(",") or kept.endswith(('"', "”"))
        if is_set_off or (len(kept.split()) >= expected.words and _SURELY_A_DETAIL.search(rest)):
            return None if offers_a_rival(rest) or _ANOTHER_NAME.search(rest) else kept
    return words


def stated_side(clause: str, expected: Expected) -> str | None:
    """Return the side of "is" that gives the answer, where the other side describes it or restates the question."""
    copulas = list(COPULA.finditer(clause))
    if not copulas:
        return None
    asked = question_words(expected.question)
    subject = clause[: copulas[-1].start()]
    predicate = clause[copulas[-1].end() :]
    first_subject = clause[: copulas[0].start()]
    first_predicate = clause[copulas[0].end() :]
    if _DESCRIPTION.match(subject):
        is_two_clauses = len(copulas) > 1 and re.search(r"\b(?:and|but|while|or)\b|;", subject[len(first_subject) :])
        return None if is_two_clauses else predicate
    if _COMPARES.match(first_predicate):
        return first_subject.strip()
    if asked.has(first_subject) and not asked.has(first_predicate):
        return first_predicate
    describes_it = _DESCRIPTION.match(first_predicate) or asked.share_of(first_predicate) >= _FEWEST_ASKED
    if describes_it and not offers_a_rival(first_predicate) and not _ANOTHER_NAME.search(first_predicate):
        return first_subject.strip()
    return None


def _option(clause: str, expected: Expected) -> str | None:
    """Return the one of a question's two options that a clause names."""
    options = question_words(expected.question).options
    named = {word for word in WORD.findall(clause) if fold(word) in options}
    has_rival = _CHOICE.search(clause) or " and " in clause or offers_a_rival(clause)
    return named.pop() if len(named) == 1 and len(options) == 2 and not has_rival else None


def _without_the_questions_noun(words: str, expected: Expected) -> str:
    """Return `1996/97` for `1996/97 season`, where the question asks for a season."""
    kept = words.split()
    asked = question_words(expected.question)
    while len(kept) > expected.words and kept[-1].islower() and asked.has(kept[-1]) and kept[-1].isalpha():
        kept.pop()
    return " ".join(kept)


def date_in(clause: str, expected: Expected) -> str | None:
    """Return the one date in a clause that the question does not have."""
    asked = fold(expected.question)
    dates = {date for date in WRITTEN_DATE.findall(clause) if fold(date) not in asked}
    is_a_bound = re.search(r"\b(?:before|after|or|between) (?:\w++ )?(?=[0-9])", clause) and not asked
    return dates.pop() if len(dates) == 1 and not is_a_bound and not offers_a_rival(clause) else None


def name_in(clause: str, expected: Expected) -> str | None:
    """Return the one value in words that a clause states, or None if it states none, or several.

    >>> name_in("The city that was founded first is Bern", Expected())
    'Bern'
    >>> name_in("Oslo beat Lund", Expected(question="Who beat Lund?")), name_in("Oslo beat Lund", Expected())
    ('Oslo', None)
    """
    side = stated_side(clause, expected)
    words = _without_details(side, expected) if side else clause
    if not words:
        return None
    words = _without_the_questions_noun(unquoted(words), expected)
    option = _option(_COMPARISON.sub("", clause), expected) if expected.words == 1 else None
    if option or len(words.split()) <= expected.words:
        return option or words
    is_a_statement = words[:1].islower() if side else VERB.search(clause)  # and not a name, such as `Oslo airport`
    only_points = side and _RELATIVE.search(side)  # "the city that beat Bern"
    name = _only_name(side or clause, expected) if is_a_statement and not only_points else None
    if name or side:
        return name or words
    words = _without_details(clause, expected)
    return words if words and len(words.split()) <= expected.words else None
