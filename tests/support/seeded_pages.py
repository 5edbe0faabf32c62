"""Seeded pages of sloppy tables, with spans, styles and hidden parts. Each cell starts with a word of its own."""

from itertools import count
from random import Random

_RULES = (
    ".a {display: none}",
    ".B {display: none}",
    "span.a {display: inline}",
    "td .b {display: none !important}",
    "td > .c {display: block}",
    "div .c, #x {display: none}",
    ".b + .c {display: none}",
    ".a ~ span {display: none}",
    "tr > :nth-child(3) {display: none}",
    "tr:nth-of-type(2n + 3) {display: none}",
    "td:last-child i {display: none}",
    "span:not(.a, [title]) {display: none}",
    "[title^=t] {display: none}",
    "span[hidden] {display: inline}",
    "td:hover, b::after {display: none}",
    "i {display: nothing}",
    "/* b {display: none} */ b {white-space: pre-line}",
    "@media print {td {display: none}}",
    "@media screen and (min-width: 700px) {b.c {display: none}}",
    "@media (max-width: 30em) {span {display: none}}",
)
_MARKS = (
    " class=a",
    " class=b",
    " class='c b'",
    " class=c",
    " id=x",
    " title=tea",
    " hidden",
    " style='DISPLAY : None'",
)
_STYLES = ("display:block", "float:left", "display:none;display:inline", "white-space:pre", "display:flex")
_TEXTS = ("12", " 3.5 ", "a\n  b", "&amp;", "&lt;x", "&euro", "&#8722;4", "x&nbsp;y", "é", "1 < 2", "<br>", "<hr>")
_UNSEEN = ("<!-- c -->", "<script>1</script>", "<template>t</template>", "<noscript>n</noscript>", "</span>", "</u>")
_TAGS = ("span", "span", "b", "i", "div", "p", "h4", "li", "pre", "center", "font", "o:p")
_SPANS = ("2", "2", "3", "0", "9", "' 2px'", "x", "-1", "+2", "''")


def _mark(rng, share):
    return rng.choice(_MARKS) if rng.random() < share else ""


def _end(rng, tag):
    return rng.choice(["", f"</{tag}>", f"</{tag.upper()}>\n"])


def _content(rng, depth):
    parts = []
    for _ in range(rng.randrange(4)):
        kind = rng.random()
        if kind < 0.45 or depth > 2:
            parts.append(rng.choice(_TEXTS))
        elif kind < 0.55:
            parts.append(rng.choice(_UNSEEN))
        elif kind < 0.6:
            parts.append(f"<table><tr><td>{_content(rng, 3)}<td>7<tr><td>8<td>{_content(rng, 3)}</table>")
        else:
            tag = rng.choice(_TAGS)
            style = f" style='{rng.choice(_STYLES)}'" if rng.random() < 0.15 else ""
            parts.append(f"<{tag}{_mark(rng, 0.5)}{style}>{_content(rng, depth + 1)}{_end(rng, tag)}")
    return "".join(parts)


def _row(rng, numbers):
    cells = []
    for _ in range(rng.randrange(5)):
        tag = rng.choice(["td", "td", "th"])
        spans = "".join(f" {name}={rng.choice(_SPANS)}" for name in ("rowspan", "colspan") if rng.random() < 0.2)
        cells.append(f"<{tag}{spans}{_mark(rng, 0.1)}>cell{next(numbers)} {_content(rng, 0)}{_end(rng, tag)}")
    return f"<tr{_mark(rng, 0.1)}>{''.join(cells)}{_end(rng, 'tr')}"


def _table(rng, numbers):
    groups = []
    for tag in rng.choices(["thead", "tbody", "tbody", "tfoot", ""], k=rng.randint(1, 4)):
        rows = "".join(_row(rng, numbers) for _ in range(rng.randint(1, 4)))
        groups.append(f"<{tag}{_mark(rng, 0.1)}>{rows}{_end(rng, tag)}" if tag else rows)
    stray = rng.choice(["", "stray", "<form>"])
    return f"<div{_mark(rng, 0.1)}><table{_mark(rng, 0.1)}>{stray}{''.join(groups)}</table></div>"


def seeded_page(seed):
    """Return a page with a plain table, and then three others."""
    rng = Random(seed)
    numbers = count()
    tables = "".join(_table(rng, numbers) for _ in range(3))
    return f"<!DOCTYPE html><style>{' '.join(rng.sample(_RULES, 4))}</style><table><td>plain</table>{tables}"
