"""HCT-QA: an answer is a set of values."""

import re
from functools import lru_cache
from typing import NamedTuple

from table_evals.answers.explanations import as_in, by_keys
from table_evals.answers.finder import find_answer
from table_evals.answers.prose import opens_with_prose, without_explanation
from table_evals.answers.thinking import after_thinking
from table_evals.answers.values import plain_characters, read_amount, units_agree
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

_MAY_BE_DRESSED = re.compile(r"[\n#<:：=`\\*_$]")
# The prompt asks for a bare answer. A model that does not stop there may invent the next example, and answer that.
_RUN_ON = re.compile(r"(?<=\S)\s*+(?:# ?input|(?<=\n)question:)", re.IGNORECASE)
_CORRECTED_LABEL = re.compile(r"(?:final )?(?<!no )" + _LABEL)
_CORRECTED_STOP = re.compile(rf"\n\n|\n```\n|{_MARKERS}|(?<![a-z])(?:note|table):")
_ASCII_DIGIT_COMMA = re.compile(r"(?<=[0-9]),(?=[0-9])")
_DECIMAL = re.compile(r"([0-9])\.([0-9]+)")
_NEEDS_NO_CHANGE = re.compile(r"[a-z]++|(?:0|[1-9][0-9]*+)(?:\.[0-9]*[1-9])?")  # as most values
_LONGEST_NUMBER = 100  # digits. `1e99999` is not written out
_EDGES = "`\"'“”‘’*()[],;"


def _overlap(predicted: set[str], gold: set[str]) -> tuple[float, float, float]:
    shared = len(predicted & gold)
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
    precision, recall, f1 = _overlap(set(_paper_values(reply, split_labels)), set(_paper_gold(gold)))
    return SetScore(f1, float(recall == 1), precision, recall)


@lru_cache(maxsize=2**12)  # a reply mostly repeats its gold's values
def _normalise(piece: str) -> tuple[str, str]:
    """Return a value in its one spelling, and the currency or percent sign that it had."""
    if "," in piece:
        piece = _ASCII_DIGIT_COMMA.sub("", piece)
    if _NEEDS_NO_CHANGE.fullmatch(piece):
        return piece, ""
    if "." in piece:
        piece = _DECIMAL.sub(lambda found: f"{found[1]}.{found[2].rstrip('0')}".rstrip("."), piece)
    piece = "".join(piece.split()).replace("{", "").lstrip(_EDGES).rstrip(_EDGES + ".")
    amount = None if "," in piece else read_amount(piece)  # a comma that is left had a space by it: `1, 250`
    if not amount or abs(amount.number.adjusted()) > _LONGEST_NUMBER:
        return piece, ""
    digits = f"{amount.number:f}" if amount.number else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits, amount.unit


def _answer_text(reply: str) -> str:
    """Return the part of a reply that lists its values, in lower case and plain characters."""
    if not _MAY_BE_DRESSED.search(reply):
        return plain_characters(reply).casefold()
    reply = reply.partition("<eos_token>")[0]
    run_on = None if opens_with_prose(reply) else _RUN_ON.search(reply)
    found = find_answer(reply[: run_on.start()] if run_on else reply)
    text = plain_characters(" || ".join(found.plain_parts)).casefold()
    if found.hedged:
        return re.sub(r"[|{}\n]", " ", text)  # one value, which matches nothing
    if found.marker:
        text = without_explanation(text).replace("\\|", "|")
    text = _CORRECTED_LABEL.sub("", text).strip()
    stop = _CORRECTED_STOP.search(text)
    return text[: stop.start()] if stop else text


def _pieces(text: str | None) -> list[str]:
    answer = _answer_text(after_thinking(text or "") or "")
    return [piece.strip(" {") for piece in answer.replace("}", "|").replace("\n", "|").split("|") if piece]


def _units(text: str | None) -> dict[str, str]:
    """Map each value to its unit."""
    units = dict(map(_normalise, _pieces(text)))
    units.pop("", None)
    return units


def values(text: str | None) -> set[str]:
    """Return the values of a reply or a gold under the `corrected` rule, without their units.

    >>> sorted(values("Answer: {Oslo | $1,250.00} ||"))
    ['1250', 'oslo']
    """
    return set(_units(text))


def read_pair(reply: str | None, gold: str) -> tuple[set[str], set[str]]:
    """Return the values of both. One of the reply's keeps its unit where the gold has it in another.

    >>> read_pair("€5", "{$5}")
    ({'5 €'}, {'5'})
    """
    wanted = _units(gold)
    ours = {
        value if not unit or units_agree(unit, wanted.get(value, "")) else f"{value} {unit}"
        for value, unit in _units(reply).items()
    }
    return ours, set(wanted)


def compare(predicted: set[str], gold: set[str]) -> SetScore:
    """Score the two sets from `read_pair`. Saying both yes and no earns nothing."""
    if not predicted & gold or (gold in ({"yes"}, {"no"}) and {"yes", "no"} <= predicted):
        return ZERO
    precision, recall, f1 = _overlap(predicted, gold)
    return SetScore(f1, float(predicted == gold), precision, recall)


def corrected(reply: str | None, gold: str) -> SetScore:
    return compare(*read_pair(reply, gold))


def explain(reply: str | None, gold: str) -> Explanation:
    """Explain the `corrected` rule.

    >>> explain("Oslo || 1,200.0 || Old Town", "{1200 | Lund}")[:3]
    (['1200'], ['Lund'], ['Oslo', 'Old Town'])
    """

    def spellings(text: str, kept: set[str]) -> dict[str, str]:
        found = {}
        for piece in _pieces(text):
            value, unit = _normalise(piece)
            found[value if value in kept else f"{value} {unit}"] = as_in(text, piece)
        return {value: spelling for value, spelling in found.items() if value in kept}

    ours, wanted = read_pair(reply, gold)
    found = by_keys(spellings(reply or "", ours) if answered(ours) else {}, spellings(gold, wanted))
    is_a_hedge = found.matched and compare(ours, wanted) == ZERO
    return found._replace(notes=["Saying both yes and no earns nothing."]) if is_a_hedge else found


def answered(predicted: set[str]) -> bool:
    return any(not value.startswith("noanswer") for value in predicted)


def answer_format(gold: str) -> str:
    """Write a gold as the prompt asks a model to write it.

    >>> answer_format("{Oslo | 12} || {Turku | 7}")
    'Oslo || 12 || Turku || 7'
    """
    pieces = (piece.replace("{", "").strip() for piece in re.split(r"[|}]", gold))
    return " || ".join(filter(None, pieces))
