"""Writes a number into one section of a format: as decimals, in scientific notation, or as a fraction."""

from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from table_evals.tables.read.workbooks.codes import FormatToken, TokenKind, UnsupportedFormat

# Gets a number that is not negative. Returns its text, and whether that is other than zero and so may bear a sign.
Writer = Callable[[float], tuple[str, bool]]

_EXACT = Context(prec=2000, rounding=ROUND_HALF_UP)
_PADDING = {"0": "0", "?": " ", "#": ""}
_LARGEST_EXACT_INTEGER = 2**53


def _decimal(value: float) -> Decimal:
    """Spreadsheets keep 15 digits, so 1.005 rounds up although the nearest float is below it."""
    if value.is_integer() and abs(value) < _LARGEST_EXACT_INTEGER:
        return Decimal(int(value))
    return Decimal(f"{value:.15g}")


def _rounded(number: Decimal, places: int) -> Decimal:
    return _EXACT.quantize(number, Decimal((0, (1,), -places)))


def general(value: float) -> str:
    """Return a number as a cell with no format shows it, in a column that is wide enough.

    >>> general(0.1 + 0.2), general(1200.0), general(0.00001), general(1.5e20)
    ('0.3', '1200', '0.00001', '1.5E+20')
    """
    if value.is_integer() and abs(value) < _LARGEST_EXACT_INTEGER:
        return str(int(value))
    text = f"{value:.15G}"
    if "E" in text and 1e-9 <= abs(value) < 1:
        spelled_out = f"{Decimal(text):f}"
        if len(spelled_out.partition(".")[2]) <= 16:
            return spelled_out
    return text


def _places(tokens: Sequence[FormatToken]) -> list[int]:
    return [index for index, token in enumerate(tokens) if token.kind is TokenKind.DIGIT]


def _first(tokens: Sequence[FormatToken], kind: TokenKind) -> int:
    return next((index for index, token in enumerate(tokens) if token.kind is kind), len(tokens))


def _literal(tokens: Sequence[FormatToken]) -> str:
    return "".join(token.text for token in tokens)


class _Whole:
    """Places that are filled from the right. The first takes all the digits that are left."""

    def __init__(self, tokens: Sequence[FormatToken], grouped: bool = False) -> None:
        self.texts = [token.text for token in tokens]
        self.places = _places(tokens)
        self.grouped = grouped
        start = min(self.places, default=0)
        stop = max(self.places, default=0) + 1
        self.before = _literal(tokens[:start])
        self.after = _literal(tokens[stop:])
        self.is_unbroken = stop - start == len(self.places)

    def write(self, digits: str) -> str:
        if not self.places:
            return "".join(self.texts) + digits
        if self.is_unbroken and len(digits) >= len(self.places) and not digits.startswith("0"):
            # Most numbers need no padding, and this is several times as fast as the loop below.
            return self.before + (f"{int(digits):,}" if self.grouped else digits) + self.after
        texts = self.texts.copy()
        for power in range(max(len(digits), len(self.places))):
            place = self.places[max(len(self.places) - 1 - power, 0)]
            shown = digits[-1 - power] if power < len(digits) else _PADDING[self.texts[place]]
            if self.grouped and power and power % 3 == 0:
                shown += "," if shown.isdigit() else shown
            texts[place] = shown if power < len(self.places) else shown + texts[place]
        return "".join(texts)


class _Decimals:
    """Places on both sides of a decimal point."""

    def __init__(self, tokens: Sequence[FormatToken], grouped: bool) -> None:
        point = _first(tokens, TokenKind.POINT)
        self.whole = _Whole(tokens[:point], grouped)
        self.texts = [token.text for token in tokens[point + 1 :]]
        self.places = _places(tokens[point + 1 :])

    def write(self, rounded: Decimal) -> str:
        whole, _, fraction = f"{rounded:f}".partition(".")
        fraction = fraction.rstrip("0")
        texts = self.texts.copy()
        point = ""
        for index, place in enumerate(self.places):
            texts[place] = fraction[index] if index < len(fraction) else _PADDING[texts[place]]
            if texts[place]:
                point = "."
        return self.whole.write(whole.lstrip("0")) + point + "".join(texts)


def _fixed(tokens: Sequence[FormatToken], grouped: bool, shift: int) -> Writer:
    decimals = _Decimals(tokens, grouped)

    def write(value: float) -> tuple[str, bool]:
        rounded = _rounded(_EXACT.scaleb(_decimal(value), shift), len(decimals.places))
        return decimals.write(rounded), bool(rounded)

    return write


def _scientific(tokens: Sequence[FormatToken], grouped: bool, shift: int) -> Writer:
    at = _first(tokens, TokenKind.EXPONENT)
    mantissa = _Decimals(tokens[:at], grouped)
    power = _Whole(tokens[at + 1 :])
    if shift or not power.places or not _places(tokens[:at]):
        raise UnsupportedFormat("its exponent lacks digits, or is mixed with a percent sign or a scaling comma")
    letter = tokens[at].text[0]
    plus = "+" if tokens[at].text.endswith("+") else ""
    step = max(len(mantissa.whole.places), 1)  # `##0.0E+0` keeps to powers of a thousand

    def write(value: float) -> tuple[str, bool]:
        number = _decimal(value)
        exponent = number.adjusted() // step * step
        rounded = _rounded(_EXACT.scaleb(number, -exponent), len(mantissa.places))
        if rounded >= 10**step:
            exponent += step
            rounded = _rounded(_EXACT.scaleb(number, -exponent), len(mantissa.places))
        sign = "-" if exponent < 0 else plus
        digits = mantissa.write(rounded)
        if not value and "0" not in digits:
            digits += "0"
        return digits + letter + sign + power.write(str(abs(exponent))), bool(value)

    return write


def _fraction(tokens: Sequence[FormatToken], grouped: bool, shift: int) -> Writer:
    slash = _first(tokens, TokenKind.SLASH)
    start = slash
    while start and tokens[start - 1].text == " ":
        start -= 1
    while start and tokens[start - 1].kind is TokenKind.DIGIT:
        start -= 1
    below = slash + 1
    while below < len(tokens) and tokens[below].text == " ":
        below += 1
    end = below
    while end < len(tokens) and (tokens[end].kind is TokenKind.DIGIT or tokens[end].text in tuple("123456789")):
        end += 1
    pattern = _literal(tokens[below:end])
    given = int(pattern) if pattern.isdigit() else 0
    numerator = _Whole(tokens[start:slash])
    is_mixed = _first(tokens, TokenKind.POINT) < end or _places(tokens[end:]) or shift
    if is_mixed or not numerator.places or not pattern or (pattern.strip("0#?") and not given):
        raise UnsupportedFormat("its fraction is not of the form # ?/? or # ?/8")
    whole_end = max(_places(tokens[:start]), default=-1) + 1
    whole = _Whole(tokens[:whole_end], grouped)
    between = _literal(tokens[whole_end:start])
    bar = _literal(tokens[slash:below])
    after = _literal(tokens[end:])

    def write(value: float) -> tuple[str, bool]:
        exact = Fraction(_decimal(value))
        bottom = given or exact.limit_denominator(10 ** len(pattern) - 1).denominator
        top = int(exact * bottom + Fraction(1, 2))
        is_signed = bool(top)
        before = between
        if whole.places:
            units, top = divmod(top, bottom)
            if not top and tokens[slash - 1].text != "0":
                return whole.write(str(units)) + " " * (end - whole_end) + after, is_signed
            before = whole.write(str(units or ""))
            if units or "0" in whole.texts or between.isspace():
                before += between
        if pattern.startswith("0"):
            denominator = str(bottom).zfill(len(pattern))
        else:
            denominator = str(bottom).ljust(pattern.count("?"))
        return before + numerator.write(str(top)) + bar + denominator + after, is_signed

    return write


def number_writer(tokens: Sequence[FormatToken]) -> Writer:
    """Return the function that writes numbers into these tokens, of which at least one is a digit's place."""
    kept: list[FormatToken] = []
    grouped = False
    shift = 2 if any(token.kind is TokenKind.PERCENT for token in tokens) else 0
    point = _first(tokens, TokenKind.POINT)
    for index, token in enumerate(tokens):
        if token.kind is not TokenKind.COMMA or not kept or kept[-1].kind not in (TokenKind.DIGIT, TokenKind.POINT):
            kept.append(token)
        elif index + 1 < len(tokens) and tokens[index + 1].kind is TokenKind.DIGIT:
            grouped |= index < point
        else:
            shift -= 3  # a comma after the digits counts in thousands
    if _first(kept, TokenKind.EXPONENT) < len(kept):
        return _scientific(kept, grouped, shift)
    places = _places(kept)
    slash = _first(kept, TokenKind.SLASH)
    has_denominator = slash < places[-1] or _literal(kept[slash + 1 : slash + 2]).isdigit()
    if places[0] < slash and has_denominator:
        return _fraction(kept, grouped, shift)
    return _fixed(kept, grouped, shift)
