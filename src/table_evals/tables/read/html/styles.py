"""Gives an element its style: the browser's own for its tag, and then its `style` attribute."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

# No style shows these. They hold code, or what a browser shows only when it lacks a feature.
NOT_CONTENT = {
    *("head", "script", "style", "template", "title", "noscript", "noembed", "noframes", "datalist", "rp"),
    *("iframe", "video", "audio", "canvas", "desc", "metadata", "defs", "annotation", "annotation-xml"),
}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "dialog", "dir"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("header", "hgroup", "hr", "html", "legend", "li", "listing", "main", "menu", "nav", "ol", "p", "plaintext"),
    *("pre", "search", "section", "summary", "table", "tbody", "text", "tfoot", "thead", "tr", "ul", "xmp"),
}
_PREFORMATTED = ("pre", "listing", "plaintext", "textarea", "xmp")
_WHITE_SPACE = {"nowrap": "normal", "initial": "normal", "pre-wrap": "pre", "break-spaces": "pre"}
_SHIFTS = {"sup": "super", "sub": "sub"}
_DISPLAYS = re.compile(
    r"none|contents|initial|unset|list-item|flow-root|ruby[a-z-]*|table-[a-z-]+|-webkit-(?:inline-)?(?:box|flex)"
    r"|(?:inline[ -]|block )?(?:block|inline|flex|grid|table|flow|flow-root)"
)
# A browser ignores a declaration whose value is not valid, and an earlier one then holds.
_VALUES = {
    "display": _DISPLAYS,
    "visibility": re.compile("visible|hidden|collapse|initial|inherit|unset"),
    "white-space": re.compile("normal|nowrap|pre|pre-wrap|pre-line|break-spaces|initial|inherit|unset"),
    "vertical-align": re.compile(".+"),
    "float": re.compile("none|left|right"),
    "position": re.compile("static|relative|sticky|absolute|fixed"),
}
_MENTIONS = re.compile("|".join(_VALUES), re.IGNORECASE)
_EXCESS_DIGITS = re.compile(r"([0-9]{99})[0-9]+")  # tinycss2 raises on a number too long for `int`


@dataclass(frozen=True, slots=True, kw_only=True)
class Style:
    """As much of an element's computed style as decides its text."""

    display: str = "inline"  # or "none", "block", "cell"
    visibility: str = "visible"  # or "hidden", "collapse"
    white_space: str = "normal"  # or "pre", "pre-line"
    shift: str = ""  # or "super", "sub"
    stacks_children: bool = False  # as a flex box or a grid does


def _display(tag: str, value: str | None, *, is_set_apart: bool) -> str:
    if value is None:
        value = "table-cell" if tag in ("td", "th") else "block" if tag in _BLOCKS else "inline"
    if value == "none":
        return "none"
    if is_set_apart or tag == "p":  # a browser copies even an inline paragraph as a line
        return "block"
    if value == "table-cell":
        return "cell"
    is_inline = value.startswith(("inline", "ruby", "-webkit-inline")) or value in ("contents", "initial", "unset")
    return "inline" if is_inline else "block"


def _declared(style: str) -> dict[str, str]:
    """Return the valid values that a `style` attribute gives to the properties that bear on text."""
    import tinycss2

    if not _MENTIONS.search(style):
        return {}
    items = tinycss2.parse_blocks_contents(_EXCESS_DIGITS.sub(r"\1", style))
    declarations = [item for item in items if item.type == "declaration" and item.lower_name in _VALUES]
    values = {}
    for declaration in sorted(declarations, key=lambda declaration: declaration.important):
        words = [token for token in declaration.value if token.type not in ("whitespace", "comment")]
        value = " ".join(token.lower_value if token.type == "ident" else "?" for token in words)
        if _VALUES[declaration.lower_name].fullmatch(value):
            values[declaration.lower_name] = value
    return values


@lru_cache(maxsize=4096)
def _computed(tag: str, style: str, parent: Style, *, is_hidden: bool) -> Style:
    values = _declared(style)
    if is_hidden:
        values.setdefault("display", "none")
    is_set_apart = (
        parent.stacks_children
        or values.get("float") in ("left", "right")
        or values.get("position") in ("absolute", "fixed")
    )
    display = _display(tag, values.get("display"), is_set_apart=is_set_apart and tag not in _SHIFTS)
    visibility = values.get("visibility", "inherit").replace("initial", "visible")
    white_space = values.get("white-space", "pre" if tag in _PREFORMATTED else "inherit")
    alignment = values.get("vertical-align", "") if display == "inline" else ""
    return Style(
        display="none" if tag in NOT_CONTENT else display,
        visibility=parent.visibility if visibility in ("inherit", "unset") else visibility,
        white_space=(
            parent.white_space if white_space in ("inherit", "unset") else _WHITE_SPACE.get(white_space, white_space)
        ),
        # Many pages set <sup> on the baseline and raise it by other means, so the tag itself counts.
        shift=alignment if alignment in ("super", "sub") else _SHIFTS.get(tag, ""),
        stacks_children=values.get("display", "").endswith(("flex", "grid")),
    )


def computed_style(tag: str, attributes: Mapping[str, str], parent: Style) -> Style:
    """Return the style of an element, given its parent's."""
    is_closed = "popover" in attributes or (tag == "dialog" and "open" not in attributes)
    return _computed(tag, attributes.get("style", ""), parent, is_hidden=is_closed or "hidden" in attributes)
