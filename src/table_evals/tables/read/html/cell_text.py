"""The text that a browser shows for a cell or a caption."""

import re
from collections import Counter

from table_evals.tables.read.html.styles import NOT_CONTENT, Style
from table_evals.tables.read.html.tree import Element
from table_evals.tables.read.superscripts import subscript, superscript

HIDDEN_TEXT = "hidden text fragment"
PICTURE = "picture"
STRUCK_TEXT = "struck-out text fragment"  # counted with those, though it is read

# Stands for white space that merges with its neighbours. The parser lets no NUL through, so it is free.
_GAP = "\x00"
_WHITE_SPACE = re.compile(r"[ \t\n\r\f]+")
_SPACES = re.compile(r"[ \t\r\f]+")
_GAPS = re.compile(r"\x00+")
_SCRIPTS = {
    "msup": ("", "super"),
    "msub": ("", "sub"),
    "msubsup": ("", "sub", "super"),
}
_SHOWS_NO_VALUE = ("hidden", "password", "image", "file", "range", "color")


def row_groups(table: Element) -> list[Element]:
    """Return a table's groups of rows as they are shown: its first head on top, and its first foot at the bottom."""
    groups = table.children("thead", "tbody", "tfoot")
    shown = [group for group in groups if group.style.display != "none"]
    head = [group for group in shown if group.tag == "thead"][:1]
    foot = [group for group in shown if group.tag == "tfoot"][:1]
    return [*head, *(group for group in groups if group not in head and group not in foot), *foot]


def _spaced(text: str, style: Style) -> str:
    text = text.replace("\xad", "")  # a soft hyphen shows only where a line is broken
    if style.white_space == "pre":
        return text
    return (_SPACES if style.white_space == "pre-line" else _WHITE_SPACE).sub(_GAP, text)


def _shifted(text: str, shift: str) -> str:
    if not shift:
        return text
    write = superscript if shift == "super" else subscript
    return "\n".join(write(line.replace(_GAP, " ")).replace(" ", _GAP) for line in text.split("\n"))


def _control(element: Element) -> str:
    """Return what a field of a form shows, with a gap on each side."""
    attributes = element.attributes
    kind = attributes.get("type", "").lower()
    if element.tag == "select":
        options = [inner for inner in element.walk() if inner.tag == "option"]
        selected = [option for option in options if "selected" in option.attributes]
        chosen = selected if "multiple" in attributes else selected[-1:] or options[:1]
        shown = ", ".join(option.source_text().strip() for option in chosen)
    elif kind in _SHOWS_NO_VALUE:
        return ""
    elif kind in ("checkbox", "radio"):
        shown = "☑" if "checked" in attributes else "☐"
    else:
        shown = attributes.get("value", "")
    return _WHITE_SPACE.sub(_GAP, f" {shown} ")


def _formula(tag: str, parts: list[str]) -> str:
    """Join the parts of a MathML power, index or fraction, which would otherwise run together."""
    parts = [part.strip(_GAP) for part in parts if part.strip(_GAP)]
    if tag == "mfrac":
        return _GAP + "/".join(part if part.isalnum() else f"({part})" for part in parts) + _GAP
    shifts = _SCRIPTS[tag]
    return "".join(_shifted(part, shifts[min(number, len(shifts) - 1)]) for number, part in enumerate(parts))


def _shown_content(element: Element, left_out: Counter[str]) -> list[Element | str]:
    if element.tag == "table":
        return [*element.children("caption"), *row_groups(element)]
    if element.tag == "details" and "open" not in element.attributes:
        left_out[HIDDEN_TEXT] += 1
        return [*element.children("summary")[:1]]
    return element.content


def _inner_text(element: Element, left_out: Counter[str], pictures: list[str]) -> str:
    """Return the text inside an element, with a line end around each block and a tab before each inner cell."""
    is_visible = element.style.visibility == "visible"
    if element.tag == "br":
        return "\n"
    if element.tag in ("input", "select"):
        return _control(element) if is_visible else ""
    if element.tag in ("img", "svg") and is_visible and not element.has_content():
        pictures.append(element.attributes.get("alt", ""))
    parts = []
    for item in _shown_content(element, left_out):
        if isinstance(item, str):
            if is_visible:
                parts.append(_spaced(item, element.style))
            elif item.strip():
                left_out[HIDDEN_TEXT] += 1
                parts.append(_GAP)  # it still takes room
        elif item.style.display == "none":
            left_out[HIDDEN_TEXT] += item.tag not in NOT_CONTENT and item.has_content()
        else:
            text = _shifted(_inner_text(item, left_out, pictures), item.style.shift)
            if item.style.display == "block":
                text = f"\n{text}\n"
            elif item.style.display == "cell":
                text = f"\t{text}" if element.tag == "tr" else f"\t{text}\t"
            elif item.tag == "rt":
                text = f"({text})"
            elif item.tag in ("del", "s", "strike"):
                left_out[STRUCK_TEXT] += item.has_content()
            elif item.tag == "ins" and parts and parts[-1][-1:].isdigit() and text[:1].isdigit():
                text = _GAP + text  # or a 5 that was changed to 4 would read 54
            parts.append(text)
    return _formula(element.tag, parts) if element.tag in (*_SCRIPTS, "mfrac") else "".join(parts)


def _tidy(text: str) -> str:
    if _GAP not in text and "\n" not in text:  # as in most cells
        return text.strip()
    text = _GAPS.sub(_GAP, text).replace(_GAP + "\t", "\t").replace("\t" + _GAP, "\t").replace(_GAP, " ")
    return "\n".join(filter(None, (line.strip() for line in text.split("\n"))))


def shown_text(element: Element, left_out: Counter[str]) -> str:
    """Return an element's lines, without blank ones, and count in `left_out` what they do not hold."""
    pictures: list[str] = []
    text = _tidy(_inner_text(element, left_out, pictures))
    if text or not pictures:
        left_out[PICTURE] += len(pictures)
        return text
    # A tick or a flag may be all that a cell says.
    left_out[PICTURE] += sum(not description.strip() for description in pictures)
    return " ".join(" ".join(pictures).split())
