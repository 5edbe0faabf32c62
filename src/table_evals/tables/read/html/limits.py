"""Checks a page's source before it is parsed.

lexbor and css-inline have no limits of their own, and on deep nesting they take quadratic time and memory.
"""

import logging
import re
from collections import Counter
from dataclasses import dataclass, field

from table_evals.tables.table import MAX_CELLS, TableError, check_cells

log = logging.getLogger(__name__)

MAX_DEPTH = 400
MAX_ATTRIBUTES = 500
MAX_ELEMENTS = 2 * MAX_CELLS

_TAG = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z))
    |<(?P<raw>script|style|textarea|title|xmp|iframe|noembed|noframes)(?=[\s>])(?![^<>]*+(?<=/)>).*?(?:</(?P=raw)|\Z)
    |<(?P<end>/?)(?P<name>[a-z][^\s/>]*+)(?P<rest>(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?""")
_NEVER_NEST = {
    *("area", "base", "basefont", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta", "param"),
    *("source", "track", "wbr", "html", "head", "body"),
}
_CELL_STARTS = ("<td>", "<td ", "<TD>", "<TD ")
_TABLE_PARTS = {"td", "th", "tr", "thead", "tbody", "tfoot", "caption", "colgroup"}
# A second one of these ends the first.
_END_THEMSELVES = {"p", "li", "dd", "dt", "option", "optgroup", "rt", "rp", "a", "nobr", "button", "form"}
_LISTS = {"ul", "ol", "dl", "menu"}
_BLOCKS = {"div", "p", "li", "dd", "dt", "section", "article", "center", "blockquote", "select", "svg", "math", *_LISTS}
# The parser opens a copy of each of these in every later paragraph, until its end tag comes.
_FORMATTING = {"b", "big", "code", "em", "font", "i", "s", "small", "strike", "strong", "tt", "u"}
_MOST_EQUAL_COPIES = 3
_SPARE_COPIES = 200_000


@dataclass(slots=True)
class _Scope:
    """What is open in the page's body, or in the current cell of one table."""

    outer_depth: int
    open_tags: list[str] = field(default_factory=list)
    formatting: list[tuple[str, str]] = field(default_factory=list)

    def depth(self) -> int:
        return self.outer_depth + max(len(self.open_tags), len(self.formatting))

    def closed_early(self) -> int:
        """Return how many formatting tags were ended by their paragraph, and will be copied into the next."""
        return max(len(self.formatting) - sum(name in _FORMATTING for name in self.open_tags), 0)

    def start(self, name: str, attributes: str) -> None:
        if name in _END_THEMSELVES and name in self.open_tags:
            position = self._last(name)
            if _LISTS.isdisjoint(self.open_tags[position:]):
                self.end(name)
        is_empty_drawing = attributes.endswith("/") and ("svg" in self.open_tags or name == "svg")
        if not is_empty_drawing:
            self.open_tags.append(name)
        if name in _FORMATTING and self.formatting.count((name, attributes)) < _MOST_EQUAL_COPIES:
            self.formatting.append((name, attributes))

    def end(self, name: str) -> None:
        if name in self.open_tags:
            position = self._last(name)
            inner = self.open_tags[position + 1 :]
            if name in _BLOCKS or _BLOCKS.isdisjoint(inner):
                del self.open_tags[position:]
            else:
                del self.open_tags[position]
        if name in _FORMATTING:
            same = [index for index, (tag, _) in enumerate(self.formatting) if tag == name]
            if same:
                del self.formatting[same[-1]]

    def _last(self, name: str) -> int:
        return len(self.open_tags) - 1 - self.open_tags[::-1].index(name)


def too_deep(place: object) -> TableError:
    """Return the refusal of a page that is nested too deeply."""
    return TableError(
        f"{place}: past the limit on nesting, {MAX_DEPTH} elements inside each other. "
        "Close the tags that are left open, or save the table alone."
    )


def check_source(text: str, where: object) -> None:
    """Refuse a page that is past a limit, and warn of a table that never ends.

    This follows the parser's rules for closing tags only roughly, since it needs no more than the depth.
    """

    def place(tag: re.Match[str]) -> str:
        line = text.count("\n", 0, tag.start()) + 1
        return f"{where}, line {line}"

    # Following the tags of a page that is this large takes many seconds, and counting its plainest cells does not.
    check_cells(sum(map(text.count, _CELL_STARTS)), where)
    scopes = [_Scope(0)]
    started: Counter[str] = Counter()
    elements = 0
    copies = 0
    for tag in _TAG.finditer(text):
        if tag["name"] is None:
            if tag["raw"] and {"svg", "math"} & set(scopes[-1].open_tags) and tag[0].count("<") > MAX_DEPTH:
                raise too_deep(place(tag))  # in a drawing, what stands in <style> or <title> is parsed as tags
            continue
        name = tag["name"].lower()
        scope = scopes[-1]
        if len(tag["rest"]) > MAX_ATTRIBUTES and len(_ATTRIBUTE.findall(tag["rest"])) > MAX_ATTRIBUTES:
            raise TableError(f"{place(tag)}: a tag is past the limit of {MAX_ATTRIBUTES} attributes. Mend that tag.")
        if name in _TABLE_PARTS and len(scopes) > 1:
            scope.open_tags.clear()
            scope.formatting.clear()
        elif name in _TABLE_PARTS and "svg" not in scope.open_tags and "math" not in scope.open_tags:
            continue  # outside a table the parser ignores it
        elif name == "table":
            if not tag["end"]:
                scopes.append(_Scope(scope.depth() + 1))
            elif len(scopes) > 1:
                scopes.pop()
        elif tag["end"]:
            scope.end(name)
        elif name not in _NEVER_NEST:
            scope.start(name, tag["rest"])
        if tag["end"]:
            continue
        started[name] += 1
        if name in ("html", "body") and started[name] > MAX_DEPTH:  # the parser merges all their attributes
            raise TableError(f"{place(tag)}: past the limit of {MAX_DEPTH} <{name}> tags. Save each page alone.")
        elements += 1
        if scope.formatting and name not in _FORMATTING:
            copies += scope.closed_early()
        if scopes[-1].depth() > MAX_DEPTH:
            raise too_deep(place(tag))
        if copies > _SPARE_COPIES + _MOST_EQUAL_COPIES * elements:
            raise TableError(f"{place(tag)}: past the limit on tags such as <b> that are left open. Close them.")
        if elements + copies > MAX_ELEMENTS:
            raise TableError(f"{where}: more than the limit of {MAX_ELEMENTS:,} elements. Save the table alone.")
    check_cells(started["td"] + started["th"], where)
    if len(scopes) > 1:
        log.warning("%s ends inside a table, with no </table>. If the file was cut short, rows are missing.", where)
