"""Guesses the encoding of text that is not Unicode. Firefox's detector, chardetng, does most of the work."""

import codecs
import logging
import re

from table_evals.tables.table import TableError

log = logging.getLogger(__name__)

SETTLE = "To settle it, save the file as UTF-8, or name a table's encoding in the question's `encoding` field."

# Programs write the name on the left, and use the extra characters of the encoding on the right.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
}
_LATIN = ("cp1252", "cp1250", "cp1254", "cp1257", "cp1258", "iso8859-2", "iso8859-4", "iso8859-13")
# Excel's "CSV (Macintosh)" and "CSV (MS-DOS)", which the detector does not know.
_OLD_WESTERN = ("mac_roman", "cp850")
_WESTERN_ALPHABETS = (
    "àâæçéèêëîïôœùûüÿ",  # French
    "äöüßé",  # German
    "áéíñóúü",  # Spanish
    "áàâãçéêíóôõú",  # Portuguese
    "àèéìíòóùú",  # Italian
    "åäæöøé",  # Nordic
    "áæðéíóöúýþ",  # Icelandic
)
# What Western text does not look like. Other code pages, read as Windows-1252, are full of it.
_NOT_WESTERN = re.compile(
    r"[^\x00-\x7f]{4}|[À-ÿ]{3}|[a-z][À-ÞŒ]|[ŠšŽžŸƒˆ˜†‡‹›¤¦¨¬¯¸¶]|[ÂÃ][^\x00-\x7f]"
    r"|[A-Za-z][‚„…‰•‘“”™¡-¿][a-z]|[a-z][‚„]"
)
# Western letters where Western languages do not put them, as in `Plzeò`, `Pøerov`, `Gdañsk` and `Muðla`.
_OUT_OF_PLACE = re.compile(
    r"""ì[a-z]|[eá]ò|[èÈ][aeiouáí]|\bè[a-z]|[eiíoa]è[kn]|[PpTtKkZz]ø[eií]|øí|[áaíe]ø[eiío]|[nkv]ý\b|ù[a-z]  # Czech
    |£[a-zó]|[a-z]³[óê]|[a-z][¹¿]\b|ñ(?![aeiouáéíóú])|œ[^\Wuidl]|[iœ]æ\b|ê(?:[dk]|st[oe])  # Polish
    |õ(?!e)|û\b  # Hungarian
    |Ý[a-z]|[a-z]þ|þ[ei]h|ý.?ý|[kr]ý[rkm]|[uaýi]ð[lýd]  # Turkish
    |\b[À-ÿ]{2}\b  # a short word in another script
    """,
    re.VERBOSE,
)
_UTF8_AS_WESTERN = re.compile(r"[ÂÃ][\xa0-\xbf]|â€")
_UNPRINTABLE = re.compile(r"[\x01-\x08\x80-\x9f]")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_IN_A_WORD = re.compile(r"[A-Za-z][^\x00-\x7f]|[^\x00-\x7f][A-Za-z]")
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
# Kana and the common kanji, which Shift-JIS starts with a byte that is seldom a letter in a Latin code page
_JAPANESE_WORD = re.compile(rb"(?<![A-Za-z])(?:[\x81-\x83\x88-\x98][\x40-\x7e\x80-\xfc]){2,}+(?![A-Za-z])")
_SAMPLE_BYTES = 2**20


def superset(encoding: str) -> str:
    """Return the encoding that programs mean by this one, such as cp932 for Shift-JIS."""
    return _SUPERSETS.get(codecs.lookup(encoding).name, codecs.lookup(encoding).name)


def line_at(text: str, position: int) -> int:
    """Return the number of the line that holds a position, whichever line ends the text has."""
    return (text.count("\n", 0, position) or text.count("\r", 0, position)) + 1


def _example(text: str) -> str:
    """Return the text around the first character that is not ASCII, so that a person can check the guess."""
    first = _NOT_ASCII.search(text)
    position = first.start() if first else 0
    before = re.split(r"[\r\n]", text[max(position - 12, 0) : position])[-1]
    after = re.split(r"[\r\n]", text[position : position + 20])[0]
    return repr(before + after)


def _in_one_alphabet(text: str) -> bool:
    letters = {letter.lower() for letter in set(text) if not letter.isascii() and letter.isalpha()} - set("µºª")
    return any(letters <= set(alphabet) for alphabet in _WESTERN_ALPHABETS)


def _looks_western(text: str) -> bool:
    return "\ufffd" not in text and not _NOT_WESTERN.search(text) and not _UNPRINTABLE.search(text)


def _is_japanese(sample: bytes) -> bool:
    """Say whether all that is not ASCII is whole words in Shift-JIS."""
    return _JAPANESE_WORD.sub(b"", sample).isascii() and "\ufffd" not in sample.decode("cp932", "replace")


def _detect(sample: bytes, *, is_whole: bool) -> str:
    from chardetng_py.detector import EncodingDetector

    detector = EncodingDetector()
    detector.feed(sample, last=is_whole)
    detected = superset(detector.guess(tld=None, allow_utf8=False))
    # A word or two of Japanese can pass for Latin letters and punctuation, with the detector and below.
    if detected in (*_LATIN, "cp932") and _is_japanese(sample):
        return "cp932"
    # The detector expects one language, and takes a list such as `München, Tromsø, £5` for Baltic or Polish.
    western = sample.decode("cp1252", "replace")
    return "cp1252" if _looks_western(western) and not _OUT_OF_PLACE.search(western) else detected


def _rival(sample: bytes, encoding: str) -> str | None:
    """Return an encoding of old Macs or of DOS in which the text is as likely as in the detected one."""
    if _looks_western(sample.decode("cp1252", "replace")):
        return None
    # Their accented letters stand alone between ASCII ones, which those of other scripts do not.
    high_bytes = len(_HIGH_BYTE.findall(sample))
    if encoding not in _LATIN and high_bytes * 3 > len(re.findall(rb"[A-Za-z]", sample)):
        return None
    for rival in _OLD_WESTERN:
        text = sample.decode(rival)
        only_letters = all(letter.isalpha() or letter in "£€°–—‘’“”" for letter in set(_NOT_ASCII.findall(text)))
        if only_letters and _IN_A_WORD.search(text) and _looks_western(text) and _in_one_alphabet(text):
            return rival
    return None


def _refuse_damaged_utf8(data: bytes, where: object, encoding: str) -> None:
    """In any other encoding, every accented letter of such a file would be wrong."""
    text = data.decode("utf-8", "replace")
    invalid = text.count("\ufffd")
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    is_mixed = encoding in _LATIN and _UTF8_AS_WESTERN.search(data.decode("cp1252", "replace"))
    if valid > 2 * invalid or (valid and is_mixed):
        line = line_at(text, text.index("\ufffd"))
        raise TableError(
            f"{where}, line {line}: this line is not valid UTF-8, though other text in the file is. The file was cut "
            "short, or joined from files in two encodings. Mend that line, and save the file as UTF-8."
        )


def guess_legacy(data: bytes, where: object) -> str:
    """Return the text of bytes that are not UTF-8, with a warning, or refuse if no one guess is likely."""
    first = _HIGH_BYTE.search(data)
    position = first.start() if first else 0
    start = max(position - 100, 0)
    sample = data[start : start + _SAMPLE_BYTES]
    place = f"{where}, line {line_at(data[:position].decode('ascii'), position)}"
    encoding = _detect(sample, is_whole=start + _SAMPLE_BYTES >= len(data))
    _refuse_damaged_utf8(data, where, encoding)
    text = data.decode(encoding, "replace")
    rival = _rival(sample, encoding)
    if rival:
        raise TableError(
            f"{place}: the text is not valid UTF-8, and its encoding cannot be told. It reads "
            f"{_example(sample.decode(rival))} in {rival}, and {_example(text)} in {encoding}. {SETTLE}"
        )
    if "\ufffd" in text or _UNPRINTABLE.search(text):
        raise TableError(f"{place}: the text is not valid UTF-8, and its encoding cannot be told. {SETTLE}")
    name = re.sub(r"^cp(?=125)", "Windows-", encoding).replace("cp932", "Shift-JIS (cp932)")
    log.warning("%s is not UTF-8. It was read as %s, a guess: check %s. %s", where, name, _example(text), SETTLE)
    return text
