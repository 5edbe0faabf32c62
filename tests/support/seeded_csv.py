"""Random CSV files, made of the cells on which writers of Markdown tables disagree."""

import csv
import io
import random

INTEGERS = ["0", "7", "-12", "+5", "007", "1234567", "100000", "9007199254740993"]
BIG_INTEGERS = [str(2**63), str(2**64), str(-(2**63) - 1), "9" * 30, "9" * 400]
FLOATS = ["1.5", "-0.0", ".5", "5.", "1.50", "3.14159265", "1e5", "1E-7", "2.5e+300", "999999.5", "0.0001", "5e-324"]
NOT_FINITE = ["inf", "-inf", "+inf", "INF", "Infinity", "nan", "nAn", "-nan", " inf", "1e999"]
GAPS = ["", "", "NA", "None", "null"]
BOOLEANS = ["True", "False", "True", "False", "true", "FALSE", " True"]
# pandas reads these as text and Python as numbers, so their whole column reaches the writer as strings.
PYTHON_NUMBERS = ["1_000", "1_0.2_5", "١٢", "１２.５", "\xa012", "3\u2003", "4\x0c", "\x855", "6\n", "\r7.25", "8\r\n"]
THOUSANDS = ["1,000", "-12,345.678", "1,00", "1,000.", ",000"]
WORDS = ["a", "Oslo", "two  words", "a|b", "表", "é", "e", ".", "-", "0x1f", "2020-01-02", "12%", "\\", '"', "\x00"]
SPACES = [" ", "  ", "\t", "\xa0", "\u3000", "\x1f"]
BREAKS = ["\n", "\n", "\r", "\r\n", "\n\n"]
RARE_BREAKS = ["\x0b", "\x0c", "\x1c", "\x1e", "\x85", "\u2028", "\u2029"]
DIVIDERS = ["\x01", "\x01", " \x01", "\x01a"]
LINK_END = "\x1b]8;;\x1b\\"
CONTROLS = ["\x1b[31m", "\x1b[0m", "\x1b[1;2 q", "\x1b[007m", "\x1b[1234567m", "\x1b[1,m", "\x1b[", "\x1b", LINK_END]

NUMBERS = [INTEGERS, BIG_INTEGERS, FLOATS, NOT_FINITE, GAPS, BOOLEANS, PYTHON_NUMBERS]
POOLS = [*NUMBERS, THOUSANDS, WORDS, SPACES, BREAKS, RARE_BREAKS, DIVIDERS, CONTROLS]


def hostile_csv(seed):
    """Return the text of a small CSV file. The same seed gives the same file."""
    chance = random.Random(seed)
    # Each file draws on a few pools. With all of them at once, nearly every column would be text with line breaks.
    pools = chance.sample(chance.choice([NUMBERS, POOLS, POOLS]), chance.randint(1, 5))
    escape_rate = chance.choice([0, 0, 0, 0.3])
    join_rate = chance.choice([0, 0, 0.2, 0.7])
    height = chance.randint(0, 5)
    columns = []
    for _ in range(chance.randint(1, 4)):
        choices = [cell for pool in chance.choices(pools, k=chance.randint(1, 3)) for cell in pool]
        name = _cell(chance, chance.choice([WORDS, WORDS, *pools]), escape_rate, join_rate)
        columns.append([name, *(_cell(chance, choices, escape_rate, join_rate) for _ in range(height))])
    rows = [list(row) for row in zip(*columns, strict=True)]
    if chance.random() < 0.05:
        chance.choice(rows).pop()  # a short header makes pandas take the first column as the index
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def _cell(chance, choices, escape_rate, join_rate):
    cell = chance.choice(choices)
    while chance.random() < join_rate:
        cell += chance.choice(choices)
    while chance.random() < escape_rate:
        cell = _with_escape(chance, cell)
    return cell


def _with_escape(chance, cell):
    if chance.random() < 0.7:
        place = chance.choice([0, len(cell), chance.randint(0, len(cell))])
        return cell[:place] + chance.choice(CONTROLS) + cell[place:]
    options = "".join(chance.choices(["id=1", "a", "=", ":"], k=chance.randint(0, 4)))
    return f"\x1b]8;{options};target\x1b\\{cell}" + chance.choice([LINK_END, LINK_END, ""])
