"""Parses a page by the rules of HTML5, so that sloppy markup gives the tree that a browser builds."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from table_evals.tables.read.html.limits import MAX_DEPTH, check_source, too_deep
from table_evals.tables.read.html.style_sheets import inline_style_sheets
from table_evals.tables.read.html.styles import Style, computed_style

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode


@dataclass(slots=True, eq=False)
class Element:
    """An element of the page, with its style."""

    tag: str
    attributes: Mapping[str, str]
    content: list[Element | str]
    style: Style

    def children(self, *tags: str) -> list[Element]:
        """Return the child elements: all of them, or those with these tags."""
        return [item for item in self.content if isinstance(item, Element) and (not tags or item.tag in tags)]

    def walk(self) -> Iterator[Element]:
        """Yield this element and all inside it, in the order of the source."""
        waiting = [self]
        while waiting:
            element = waiting.pop()
            yield element
            waiting += reversed(element.children())

    def source_text(self) -> str:
        """Return the text directly inside, as it was written."""
        return "".join(item for item in self.content if isinstance(item, str))

    def has_content(self) -> bool:
        """Say whether there is any text inside, shown or not."""
        return any(inner.source_text().strip() for inner in self.walk())


@lru_cache(maxsize=1024)
def _shared(attributes: tuple[tuple[str, str | None], ...]) -> Mapping[str, str]:
    """Most cells of a large table have the same attributes, and need no mapping each."""
    return {name: value or "" for name, value in attributes}


def _copy(node: LexborNode, parent: Style, depth: int, where: object) -> Element:
    if depth > MAX_DEPTH:
        raise too_deep(where)
    tag = sys.intern(node.tag or "")
    attributes = _shared(tuple(node.attributes.items()))
    style = computed_style(tag, attributes, parent)
    content: list[Element | str] = []
    child = node.first_child
    while child is not None:
        if child.is_text_node:
            content.append(child.text_content or "")
        elif child.is_element_node:
            content.append(_copy(child, style, depth + 1, where))
        child = child.next
    return Element(tag, attributes, content, style)


def parse_page(text: str, where: object) -> Element:
    """Return the page's root element, without comments and the content of templates."""
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    check_source(text, where)
    # With events, each new <option> would make the parser look at all those before it.
    page = LexborHTMLParser(inline_style_sheets(text, where), options=LexborDocumentOptions.WO_EVENTS)
    return Element("html", {}, [], Style()) if page.root is None else _copy(page.root, Style(), 0, where)
