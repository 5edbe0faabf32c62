"""Removes the Markdown emphasis and the LaTeX in which models dress an answer."""

import re

from table_evals.answers.characters import with_line_breaks
from table_evals.answers.values import unquoted

# A closed pair around a word or a figure. Stars of significance (`0.45**`), ratings (`(***)`) and `a_b_c` are not.
EMPHASIS = re.compile(
    r"(?<![\w*\\])(?:(?P<stars>\*{1,3}+)(?=[^\s*),;|])(?P<starred>[^*\n]++)(?<!\s)(?P=stars)"
    r"|(?P<bars>_{1,3}+)(?=[^\s_),;|])(?P<barred>[^_\n]++)(?<!\s)(?P=bars))(?![\w*])"
)
_CODE = re.compile(r"(?<!`)`([^`\n]++)`(?!`)")
_MAY_BE_MARKED_UP = re.compile(r"[*_`\\{]|\$.*\$", re.DOTALL)
_BOLD = re.compile(r"(?<=\d)(\*\*)(?=\d)|\*\*")

_BRACES = re.compile(r"(\\(?:boxed|fbox|text|textbf|textit|textrm|texttt|mathrm|mathbf|emph|underline)\{|[{}])")
_ESCAPED = re.compile(r"\\([%_&$#])")
_SPACING = re.compile(r"\\[,;: ]|\\q?quad\b")
_INLINE_MATH = re.compile(r"\\\( ?([^()\n]{1,80}?) ?\\\)")
_MATH = (("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]"))


def unbold(text: str) -> str:
    """Remove every `**`, paired or not, but that of a power.

    >>> unbold("**2**3**")
    '2**3'
    """
    return _BOLD.sub(lambda found: found[1] or "", text)


def without_emphasis(text: str) -> str:
    """
    >>> without_emphasis("**Oslo**, _12_ and `7`, but 0.45** and a_b_c")
    'Oslo, 12 and 7, but 0.45** and a_b_c'
    """
    for _ in range(2):  # `**_Oslo_**`
        text = EMPHASIS.sub(lambda found: found["starred"] or found["barred"], text)
    return _CODE.sub(r"\1", text)


def _without_commands(text: str) -> str:
    """Remove each formatting command whose argument, once its own are removed, holds no brace."""
    pieces = _BRACES.split(text)
    removable: list[int] = []  # the open commands since the last brace that stays
    for index in range(1, len(pieces), 2):
        if pieces[index].startswith("\\"):
            removable.append(index)
        elif pieces[index] == "}" and removable:
            pieces[removable.pop()] = ""
            pieces[index] = ""
        else:
            removable.clear()
    return "".join(pieces)


def _without_math_mode(text: str) -> str:
    sentence = text.strip().removesuffix(".")
    if not sentence.startswith(("$", "\\")):
        return text
    for opening, closing in _MATH:
        inside = sentence[len(opening) : -len(closing)]
        is_one_formula = inside.strip("$ ") and closing not in inside.replace("\\$", "")
        if sentence.startswith(opening) and sentence.endswith(closing) and is_one_formula:
            return inside.strip()
    return text


def without_latex(text: str) -> str:
    r"""Remove LaTeX that only sets the look of a value. Formulas, such as `\frac{1}{2}`, stay.

    >>> without_latex(r"$\textbf{1{,}250.0}\,\%$")
    '1,250.0 %'
    """
    text = _without_math_mode(text).replace("{,}", ",")
    if "\\" not in text:
        return text
    text = _INLINE_MATH.sub(r"\1", text)
    text = _SPACING.sub(" ", text.replace("\\!", ""))
    return _ESCAPED.sub(r"\1", _without_commands(text))


def without_markup(text: str) -> str:
    """Return text without Markdown emphasis, and without LaTeX that only sets its look."""
    return (without_latex(without_emphasis(text)) if _MAY_BE_MARKED_UP.search(text) else text).strip()


def plain(text: str) -> str:
    """Return a value without its emphasis, its LaTeX and its quotes."""
    if text.count("**") == 1 and (text.startswith("**") or text.endswith(".**")):  # a sentence of a bold paragraph
        text = unbold(text)
    return unquoted(with_line_breaks(without_markup(text)).replace("\\|", "|"))
