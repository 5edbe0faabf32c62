"""HCT-QA: an answer is a set of values."""

import re
from collections.abc import Hashable, Iterable, Sized
from functools import lru_cache
from typing import NamedTuple

from table_evals.answers.characters import plain_characters, with_line_breaks
from table_evals.answers.clauses import VERB
from table_evals.answers.expected import expect
from table_evals.answers.explanations import as_in, by_keys
from table_evals.answers.finder import find_answer
from table_evals.answers.pairing import Margin, count_value_pairs, same_value
from table_evals.answers.prose import opens_with_prose
from table_evals.answers.structured import read_answer
from table_evals.answers.thinking import visible
from table_evals.answers.units import stated_scale
from table_evals.answers.values import Spellings, Value, read_gold_value, read_plain_number, read_value, spellings_for
from table_evals.answers.writing import texts_of
from table_evals.answers.yes_or_no import VOTES
from table_evals.api import Explanation


class SetScore(NamedTuple):
    f1: float
    cc: float
    precision: float
    recall: float


ZERO = SetScore(0.0, 0.0, 0.0, 0.0)

_MARKERS = "<eos_token>|# ?input|#solution|# solution:|#explanation|# explanation:"
_MAY_HOLD_MARKER = re.compile(r"[\n#<:=]")  # most replies have none of these, and skip the slower patterns
_LABEL = r"answer\s*+[:=]\s*+"
_DIGIT_COMMA = re.compile(r"(?<=\d),(?=\d)")

_PAPER_STOP = re.compile(_MARKERS + "|note:|table:")
_PAPER_LABEL = re.compile(_LABEL)
_ONLY_ZEROS = re.compile(r"(?<!\d)(\d++)\.0++\b")
_FRACTION = re.compile(r"\.\d++\b")
_COMMA_CHAIN = re.compile(r"(?<!\d)\d++(?:,\d++)+")
_LABELLED_NUMBER = re.compile(r"([a-z][a-z\s]*+):\s++(-?\d++(?:\.\d++)?)")

# Most replies are bare values with bars between them, and skip the finder. The others have a mark, or are prose.
_MAY_BE_DRESSED = re.compile(r"[\n#<:：=`\\*_$\[{]|[.!?] |nswer|NSWER|\A[-•] ")
_NAME = re.compile(r"(?!(?:Yes|No) )[A-Z][a-z]++(?: [A-Z][a-z]++)++")
_AS_A_GOLD = re.compile(r"""\{(?!\s*+["'])[^\\\n]*+""")
_ONLY_FIGURES = re.compile(r"(?:[ |]*+-?[0-9][0-9.]*+(?= *+(?:\||\Z)))++[ |]*+")
_FIGURES_WITH_COMMAS = re.compile(r"[0-9]++(?:(?:[.,]|, )[0-9]++)++")
_INTERVAL = re.compile(r"\[[0-9]++,[0-9]++\]")
# The prompt asks for a bare answer. A model that does not stop there may invent the next example, and answer that.
_RUN_ON = re.compile(r"(?<=\S)\s*+(?:# ?input|(?<=\n)question:)", re.IGNORECASE)
_CORRECTED_LABEL = re.compile(r"(?:final )?(?<!no )" + _LABEL, re.IGNORECASE)
_CORRECTED_STOP = re.compile(rf"\n\n|\n```\n|{_MARKERS}|(?<![a-z])(?:note|table):", re.IGNORECASE)
_THOUSANDS_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9]{3})")
_DECIMAL = re.compile(r"([0-9])\.([0-9]+)")
_EDGES = "`\"'“”‘’*()[],; "
_MARGIN = Margin()


# Distinct values, each with its spelling, by their key and unit.
Spelt = dict[tuple[Hashable, str], tuple[Value, str]]


class Values(NamedTuple):
    """The values of a reply and of its gold."""

    ours: Spelt
    wanted: Spelt


def _overlap(shared: int, predicted: Sized, gold: Sized) -> tuple[float, float, float]:
    if not shared:
        return 0.0, 0.0, 0.0
    precision, recall = shared / len(predicted), shared / len(gold)
    return precision, recall, 2 * precision * recall / (precision + recall)


def _trim_zeros(text: str) -> str:
    def shorten(fraction: re.Match[str]) -> str:
        short = fraction[0].rstrip("0")
        return short if short[-1] in "123456789" else fraction[0]

    return _FRACTION.sub(shorten, _ONLY_ZEROS.sub(r"\1", text)) if "." in text else text


def _join_chain(chain: re.Match[str]) -> str:
    # The authors' pattern takes at most 32 groups at a time, so every 32nd comma survives.
    groups = chain[0].split(",")
    return ",".join("".join(groups[start : start + 32]) for start in range(0, len(groups), 32))


def _paper_reply(reply: str) -> list[str]:
    text = reply.lower().strip()
    if _MAY_HOLD_MARKER.search(text):
        stop = _PAPER_STOP.search(text)
        # The stop is found before the labels go, so the cut can come late.
        text = _PAPER_LABEL.sub("", text)[: stop.start() if stop else None]
        text = text.partition("\n\n")[0].partition("\n```\n")[0].replace("\n", "")
    text = text.replace("`", "")
    if "," in text:
        text = _COMMA_CHAIN.sub(_join_chain, text).strip().removeprefix(",").removesuffix(",")
    return [piece.strip() for piece in _trim_zeros(text).split("||")]


def _split_label(value: str) -> list[str]:
    found = _LABELLED_NUMBER.fullmatch(value)
    return [found[1].rstrip(), found[2]] if found and len(found[1].rstrip()) > 1 else [value]


def _paper_values(reply: str, split_labels: bool) -> list[str]:
    values = _paper_reply(reply)
    return [part for value in values for part in _split_label(value)] if split_labels else values


def _paper_gold(gold: str) -> list[str]:
    bare = gold.lower().replace("{", "").replace("}", "")
    bare = _trim_zeros(_DIGIT_COMMA.sub("", bare) if "," in bare else bare)
    return [value.strip() for value in bare.replace("||", "|").split("|")]


def explain_paper(reply: str | None, gold: str, *, split_labels: bool = False) -> Explanation:
    if reply is None or paper(reply, gold) is None:
        return Explanation(notes=["The authors' scorer leaves this reply out of its means."])
    ours = {value: as_in(reply, value) or "(an empty value)" for value in _paper_values(reply, split_labels)}
    return by_keys(ours, {value: as_in(gold, value) for value in _paper_gold(gold)})


def paper(reply: str | None, gold: str, *, split_labels: bool = False) -> SetScore | None:
    """Score as the authors do. None means that they leave the item out of every mean.

    `split_labels` is the extra step that they take for files of models named `gpt`.

    >>> paper("No Answer", "{7}") is None
    True
    >>> paper("{7}", "{7}").f1
    0.0
    """
    if reply is None or reply.strip().lower().startswith(("no answer", "error")):
        return None
    ours = set(_paper_values(reply, split_labels))
    wanted = set(_paper_gold(gold))
    precision, recall, f1 = _overlap(len(ours & wanted), ours, wanted)
    return SetScore(f1, float(recall == 1), precision, recall)


def _bare(piece: str) -> str:
    return plain_characters(piece).replace("{", "").lstrip(_EDGES).rstrip(_EDGES + ".").replace("- ", "-")


@lru_cache(maxsize=2**16)  # a reply mostly repeats its gold's values
def _value(piece: str, spellings: Spellings, is_gold: bool) -> Value | None:
    """Its golds were typed by hand, so the spaces in a text, and the marks around a value, do not count."""
    number = read_plain_number(piece)
    if number:
        return number
    bare = _bare(piece)
    if not bare:
        return None
    value = read_gold_value(bare, spellings) if is_gold else read_value(bare, spellings)
    if value.kind != "text":
        return value
    text = _DECIMAL.sub(lambda found: f"{found[1]}.{found[2].rstrip('0')}".rstrip("."), str(value.key))
    return Value(kind="text", key=_THOUSANDS_COMMA.sub("", text).replace(" ", "").replace(",", "and"))


def _distinct(pieces: Iterable[str], spellings: Spellings, *, is_gold: bool = False) -> Spelt:
    found: Spelt = {}
    for piece in pieces:
        value = _value(piece, spellings, is_gold)
        if value:
            found.setdefault((value.key, value.unit), (value, piece))
    return found


def _pieces(text: str) -> list[str]:
    pieces = [piece.strip(" {") for piece in text.replace("}", "|").replace("\n", "|").split("|") if piece]
    return [piece for piece in pieces if piece]


def _is_bare(reply: str, gold_size: int) -> bool:
    if _MAY_BE_DRESSED.search(reply):
        return reply == "No Answer" or bool(
            _AS_A_GOLD.fullmatch(reply) or (gold_size == 1 and _INTERVAL.fullmatch(reply))
        )
    if "|" in reply:
        return " " not in reply.partition("|")[0].strip() or not VERB.search(reply)
    is_one_word = " " not in reply and (gold_size == 1 or "," not in reply or read_plain_number(reply))
    return bool(is_one_word or _NAME.fullmatch(reply))


def _reply_pieces(reply: str | None, gold: list[str], question: str) -> list[str]:
    if reply and _ONLY_FIGURES.fullmatch(reply):
        return _pieces(reply)
    if reply and _FIGURES_WITH_COMMAS.fullmatch(reply) and reply.count(", ") + 1 == len(gold):
        return reply.split(", ")
    text = visible(reply).partition("<eos_token>")[0].strip()
    if _is_bare(text, len(gold)) and (text in ("Yes", "No") or text.lower() not in VOTES):
        return _pieces(text)
    run_on = _RUN_ON.search(text) if _MAY_HOLD_MARKER.search(text) else None
    text = text[: run_on.start()] if run_on and not opens_with_prose(text) else text
    found = find_answer(text)
    if found.hedged:
        return [found.text]
    stop = _CORRECTED_STOP.search(text) if _MAY_HOLD_MARKER.search(text) else None
    if stop and stop[0].strip("\n`") and not (found.marker or opens_with_prose(text)):
        text = text[: stop.start()]
    items = texts_of(read_answer(text, expect(gold, question)) or [])
    if len(items) >= 2 * len(gold) and len(found.parts) == 1:
        return [" ".join(items)] if items else []  # a JSON list of candidates. Only the asked form may be so long
    listed = " | ".join(items)
    if not _MAY_HOLD_MARKER.search(listed):
        return _pieces(listed)
    listed = _CORRECTED_LABEL.sub("", listed).strip()
    stop = _CORRECTED_STOP.search(listed)
    return _pieces(listed[: stop.start()] if stop else listed)


class _Gold(NamedTuple):
    pieces: list[str]
    values: Spelt
    spellings: Spellings  # by which a reply is read


@lru_cache(maxsize=2**14)  # several models, or several samples, are scored against each
def _read_gold(gold: str, scale: str) -> _Gold:
    spellings = Spellings(scale=scale)
    pieces = _pieces(with_line_breaks(gold))
    values = _distinct(pieces, spellings, is_gold=True)
    spaced = [
        read_value(_bare(piece), spellings) if value.kind == "text" else value for value, piece in values.values()
    ]
    return _Gold(pieces, values, spellings_for(spaced, spellings))


def read_pair(reply: str | None, gold: str, question: str = "") -> Values:
    """Return the values of a reply and of its gold.

    >>> [piece for _, piece in read_pair("Answer: {Oslo | $1,250.00} || OSLO", "{Oslo | 1250}").ours.values()]
    ['Oslo', '$1,250.00']
    """
    wanted = _read_gold(gold, stated_scale(question))
    pieces = _reply_pieces(reply, wanted.pieces, question)
    return Values(wanted.values if pieces == wanted.pieces else _distinct(pieces, wanted.spellings), wanted.values)


_YES_AND_NO = {("yes", ""), ("no", "")}


def count_shared(values: Values) -> int:
    """Return how many of the gold's values the reply has. Saying both yes and no gives neither."""
    ours, wanted = values
    if ours is wanted:
        return len(wanted)
    if len(wanted) == 1 and wanted.keys() < _YES_AND_NO <= ours.keys():
        return 0
    same = {key for key in ours if key in wanted and not wanted[key][0].is_code}
    if len(same) in (len(ours), len(wanted)):
        return len(same)
    others = [value for key, (value, _) in ours.items() if value.kind == "number" and key not in same]
    missing = [value for key, (value, _) in wanted.items() if value.kind == "number" and key not in same]
    return len(same) + (count_value_pairs(others, missing, _MARGIN) if others and missing else 0)


def compare(shared: int, values: Values) -> SetScore:
    precision, recall, f1 = _overlap(shared, *values)
    return SetScore(f1, float(f1 == 1), precision, recall)


def corrected(reply: str | None, gold: str, question: str = "") -> SetScore:
    values = read_pair(reply, gold, question)
    return compare(count_shared(values), values)


def explain(reply: str | None, gold: str, question: str = "") -> Explanation:
    """Explain the `corrected` rule.

    >>> explain("Oslo || 1,200.0 || Old Town", "{1200 | Lund}")[:3]
    (['1200'], ['Lund'], ['Oslo', 'Old Town'])
    """
    values = read_pair(reply, gold, question)
    wanted = dict(values.wanted.values())
    ours = {}
    for value, spelling in values.ours.values() if answered(values) else ():
        unpaired = (one for one in wanted if one not in ours)
        ours[next((one for one in unpaired if same_value(value, one, _MARGIN)), value)] = spelling
    found = by_keys(ours, wanted)
    is_a_hedge = found.matched and not count_shared(values)
    return found._replace(notes=["Saying both yes and no earns nothing."]) if is_a_hedge else found


def answered(values: Values) -> bool:
    return any(not (isinstance(key, str) and key.startswith("noanswer")) for key, _ in values.ours)


def answer_format(gold: str) -> str:
    """Write a gold as the prompt asks a model to write it.

    >>> answer_format("{Oslo | 12} || {Turku | 7}")
    'Oslo || 12 || Turku || 7'
    """
    pieces = (piece.replace("{", "").strip() for piece in re.split(r"[|}]", gold))
    return " || ".join(filter(None, pieces))
