"""DABench: an answer is a value for each of some names, written `@name[value]`."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from table_evals.answers.values import Spellings, Value, read_value
from table_evals.dataset_builders.dabench import Labels

_NEAR = 1e-6
_OPENING = re.compile(r"@(\w++)\[")
_MARKS = str.maketrans("", "", "\"'[{}*`")
_PLAIN = Spellings(euro_thousands=False)


def _tags(text: str) -> Iterator[tuple[str, str]]:
    """Yield each name with its value, which runs to the first closing bracket."""
    start = 0
    while (opening := _OPENING.search(text, start)) and (end := text.find("]", opening.end())) >= 0:
        yield opening[1], text[opening.end() : end]
        start = end + 1


def _paper_match(ours: str, gold: str) -> bool:
    try:
        return ours == gold or abs(float(ours) - float(gold)) < _NEAR
    except ValueError:
        return False


def paper(reply: str, labels: Labels) -> list[bool]:
    """Say of each of the gold's names whether it is right. Where a name repeats, on either side, its last value stands.

    >>> paper("@mean[2.50] @trend[Falling]", [("mean", "2.5"), ("trend", "falling")])
    [True, False]
    """
    given = dict(tag for line in reply.split("\n") for tag in _tags(line))
    return [name in given and _paper_match(given[name], value) for name, value in dict(labels).items()]


def read(reply: str) -> Labels:
    """Return a reply's names and values. A value may span lines."""
    return list(_tags(reply.replace("\\_", "_")))


def _same_piece(ours: Value, gold: Value) -> bool:
    """The question says how to round, so more digits are wrong."""
    if ours.kind == gold.kind == "number":
        return abs(ours.number - gold.number) < Decimal(_NEAR)
    return ours == gold


def _pieces(value: str) -> list[Value]:
    return [read_value(piece, _PLAIN) for piece in re.split("[,:]", value) if piece.strip()]


def same_value(ours: str, gold: str) -> bool:
    """Compare two values, each of which may be a list or a dict."""
    ours = ours.translate(_MARKS)
    wanted = _pieces(gold.translate(_MARKS))
    if len(wanted) == 1 and wanted[0].kind == "number":  # so a comma parts its thousands
        return _same_piece(read_value(ours, _PLAIN), wanted[0])
    given = _pieces(ours)
    return len(given) == len(wanted) and all(map(_same_piece, given, wanted))


def corrected(tags: Labels, labels: Labels) -> list[bool]:
    """Say of each label whether it is right. A name's last value counts, unless the gold repeats the name.

    >>> corrected([("r", "2"), ("r", "1")], [("r", "2")]), corrected([("r", "2"), ("r", "1")], [("r", "1"), ("r", "2")])
    ([False], [True, True])
    """
    counts = Counter(name for name, _ in labels)
    given = {name: [value for other, value in tags if other == name] for name in counts}
    unused = {name: values if counts[name] > 1 else values[-1:] for name, values in given.items()}
    right = []
    for name, wanted in labels:
        match = next((value for value in unused[name] if same_value(value, wanted)), None)
        if match is not None:
            unused[name].remove(match)
        right.append(match is not None)
    return right
