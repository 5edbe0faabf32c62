"""TableBench's answers in words: exact, within a tenth, or by ROUGE-L, as each kind of question says."""

import re
import string
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext

from table_evals.answers.amounts import Amount
from table_evals.answers.cells import read_figure, read_items
from table_evals.answers.finder import find_answer
from table_evals.answers.markers import MarkerKind
from table_evals.answers.rouge import rouge
from table_evals.answers.thinking import visible
from table_evals.dataset_builders.tablebench import BenchGold

LABEL = "Final Answer:"
_WITHIN_A_TENTH = ("CorrelationAnalysis", "TrendForecasting", "StatisticalAnalysis")
_BY_ROUGE = ("CausalAnalysis", "DescriptiveAnalysis", "AnomalyDetection")
_PAPERS_ANSWER = re.compile(rf"{LABEL} (.+)")
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_COMMA = re.compile(r"(?<![0-9]),|,(?![0-9]{3}(?![0-9]))")  # other than one of thousands
_AROUND_A_NUMBER = "*`#()[]\"'"
_QUIET = Context(traps=[], rounding=ROUND_HALF_UP, prec=60)  # a text that is no number gives NaN, and equals nothing

Word = str | Amount


def is_prose(gold: BenchGold) -> bool:
    return gold.qsubtype in _BY_ROUGE


def _normalised(text: str) -> str:
    return " ".join(_ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split())


def paper_answer(text: str) -> str:
    """Return the rest of the line after the first label, or nothing."""
    found = _PAPERS_ANSWER.search(text)
    return found[1] if found else ""


def paper(answer: str, gold: BenchGold) -> float:
    """Score as the authors do. Points and signs are deleted, so 4.25 is 425."""
    ours = _normalised(answer)
    wanted = _normalised(gold.answer)
    if is_prose(gold):
        return rouge(ours, wanted).rouge_l
    if not wanted.isdigit():
        return float(ours == wanted)
    with localcontext(_QUIET):
        allowed = Decimal(wanted) / 10 if gold.qsubtype in _WITHIN_A_TENTH else 0
        return float(abs(Decimal(ours) - Decimal(wanted)) <= allowed)


def _parts(text: str) -> list[str]:
    return [part.strip() for part in _COMMA.split(text) if part.strip()]


def read(reply: str, gold: BenchGold, question: str = "") -> list[str]:
    """Return the items of a reply's answer. An answer in prose is one item: its marked line, or else all of it."""
    if not is_prose(gold):
        return read_items(reply, _parts(gold.answer), question)
    text = visible(reply).strip()
    found = find_answer(text)
    if found.marker and found.marker.kind is not MarkerKind.EMPHASIS:
        text = text[found.marker.content].strip(f"*{string.whitespace}").partition("\n")[0]
    return [text] if text else []


def _words(part: str) -> list[Word]:
    found: list[Word] = []
    for word in part.split():
        number = read_figure(word.strip(_AROUND_A_NUMBER)) if not re.search("[a-df-z]", word.lower()) else None
        found.append(number or _normalised(word).replace("negtive", "negative"))  # as some golds spell it
    return [word for word in found if word]


def _amount_or_words(part: str) -> list[Word]:
    amount = read_figure(part)
    return [amount] if amount else _words(part)


def _same_word(ours: Word, wanted: Word, gold: BenchGold) -> bool:
    if isinstance(ours, str) or isinstance(wanted, str):
        return ours == wanted
    numbers = [ours.figure, ours.number]
    if wanted.unit == "%" and ours.unit != "%":
        numbers.append(100 * ours.figure)
    target = wanted.figure
    with localcontext(_QUIET):
        if gold.qsubtype in _WITHIN_A_TENTH:
            return any(abs(number - target) <= abs(target) / 10 for number in numbers)
        has_decimals = int(target.as_tuple().exponent) < 0
        return any((number.quantize(target) if has_decimals else number) == target for number in numbers)


def _all_same(ours: Sequence[Word], wanted: Sequence[Word], gold: BenchGold) -> bool:
    return len(ours) == len(wanted) and all(_same_word(*pair, gold) for pair in zip(ours, wanted, strict=True))


def corrected(items: Sequence[str], gold: BenchGold) -> float:
    """Compare word by word, in order. A number may have a unit, and more decimals that round to the gold's."""
    if not items or is_prose(gold):
        return paper(" ".join(items), gold) if items else 0.0
    parts = [part for item in items for part in _parts(item)]
    wanted = [word for part in _parts(gold.answer) for word in _words(part)]
    by_word = [word for part in parts for word in _words(part)]
    without_units = [word for part in parts for word in _amount_or_words(part)]
    return float(_all_same(by_word, wanted, gold) or _all_same(without_units, wanted, gold))
