"""Reads the rules of a page's own style sheets that bear on its text."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from table_evals.tables.read.html.selectors import NotUnderstood, Step, Token, parse_selector, split_list
from table_evals.tables.read.html.tree import Element
from table_evals.tables.table import TableError, counted

log = logging.getLogger(__name__)

SCREEN_WIDTH = 1280  # in pixels, for media queries
MAX_STYLE_CHARACTERS = 8 * 2**20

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
_WIDTH = re.compile(r"\( ?(min|max)-(?:device-)?width ?: ?([0-9]{1,6}(?:\.[0-9]+)?)(px|r?em)? ?\)")
_OTHER_MEDIA = ("print", "speech", "aural", "handheld", "projection", "tv", "tty", "braille", "embossed")
_DEEPEST_RULE = 10
_EXCESS_DIGITS = re.compile(r"([0-9]{99})[0-9]+")  # tinycss2 raises on a number too long for `int`


@dataclass(frozen=True, slots=True)
class Declaration:
    """One property with its value, such as `display: none`."""

    name: str
    value: str
    is_important: bool


@dataclass(frozen=True, slots=True)
class Rule:
    """One selector with its declarations."""

    selector: Step
    declarations: tuple[Declaration, ...]


def _declarations(items: Sequence[Token]) -> tuple[Declaration, ...]:
    found = {}
    for item in items:
        if item.type == "declaration" and item.lower_name in _VALUES:
            words = [token for token in item.value if token.type not in ("whitespace", "comment")]
            value = " ".join(token.lower_value if token.type == "ident" else "?" for token in words)
            if _VALUES[item.lower_name].fullmatch(value):
                found[item.lower_name, item.important] = Declaration(item.lower_name, value, item.important)
    return tuple(found.values())


def inline_declarations(style: str) -> tuple[Declaration, ...]:
    """Return the declarations of a `style` attribute that bear on text."""
    import tinycss2

    if not _MENTIONS.search(style):
        return ()
    return _declarations(tinycss2.parse_blocks_contents(_EXCESS_DIGITS.sub(r"\1", style)))


def _condition_holds(condition: str) -> bool:
    width = _WIDTH.fullmatch(condition)
    if width:
        pixels = float(width[2]) * (1 if width[3] == "px" else 16)
        return pixels <= SCREEN_WIDTH if width[1] == "min" else pixels >= SCREEN_WIDTH
    if condition not in ("", "all", "screen", *_OTHER_MEDIA):
        raise NotUnderstood
    return condition not in _OTHER_MEDIA


def _on_screen(media: str) -> bool:
    """Say whether a media query holds on a desktop's screen, or raise `NotUnderstood`."""
    for written in media.lower().split(","):
        query = " ".join(written.split()).removeprefix("only ")
        holds = all(_condition_holds(condition) for condition in query.removeprefix("not ").split(" and "))
        if holds != query.startswith("not "):
            return True
    return False


def _hides(declarations: Sequence[Declaration]) -> bool:
    hiding = (("display", "none"), ("visibility", "hidden"), ("visibility", "collapse"))
    return any((declaration.name, declaration.value) in hiding for declaration in declarations)


@dataclass(slots=True)
class _Sheets:
    """Gathers the rules, and counts what could hide text but is not followed."""

    fold: Callable[[str], str]
    rules: list[Rule] = field(default_factory=list)
    not_understood: int = 0
    other_files: int = 0

    def add_under(self, media: str, items: Sequence[Token], depth: int) -> None:
        try:
            applies = _on_screen(media)
        except NotUnderstood:
            self.add(items, depth, is_followed=False)
            return
        if applies:
            self.add(items, depth, is_followed=True)

    def add(self, items: Sequence[Token], depth: int, *, is_followed: bool) -> None:
        import tinycss2

        if depth > _DEEPEST_RULE:
            self.not_understood += 1
            return
        for item in items:
            is_at_rule = item.type == "at-rule"
            if is_at_rule and item.lower_at_keyword == "import":
                self.other_files += 1
            if getattr(item, "content", None) is None or (is_at_rule and item.lower_at_keyword.endswith("keyframes")):
                continue
            inner = tinycss2.parse_blocks_contents(item.content, skip_comments=True, skip_whitespace=True)
            if is_followed and is_at_rule and item.lower_at_keyword == "media":
                self.add_under(tinycss2.serialize(item.prelude), inner, depth + 1)
                continue
            declarations = _declarations(inner)
            if is_followed and not is_at_rule:
                self._add_rule(item.prelude, declarations)
            elif _hides(declarations):
                self.not_understood += 1
            self.add(inner, depth + 1, is_followed=False)  # rules inside a rule, a layer or @supports

    def _add_rule(self, selectors: Sequence[Token], declarations: tuple[Declaration, ...]) -> None:
        for tokens in split_list(selectors) if declarations else ():
            try:
                self.rules.append(Rule(parse_selector(tokens, self.fold), declarations))
            except NotUnderstood:
                self.not_understood += _hides(declarations)


def page_rules(root: Element, fold: Callable[[str], str], where: object) -> list[Rule]:
    """Return the rules of the page's <style> elements, in order, and warn of those that are not followed."""
    import tinycss2

    sheets = _Sheets(fold)
    size = 0
    without_scripts: set[Element] = set()
    for element in root.walk():
        if element.tag == "noscript":
            without_scripts.update(element.children())
        elif element in without_scripts:
            continue
        elif element.tag == "link" and "stylesheet" in element.attributes.get("rel", "").lower().split():
            sheets.other_files += 1
        elif element.tag == "style" and element.attributes.get("type", "").lower() in ("", "text/css"):
            source = _EXCESS_DIGITS.sub(r"\1", element.source_text())
            size += len(source)
            if size > MAX_STYLE_CHARACTERS:
                raise TableError(
                    f"{where}: its style sheets are past the limit of {MAX_STYLE_CHARACTERS >> 20} MiB. "
                    "Save the table alone."
                )
            items = tinycss2.parse_stylesheet(source, skip_comments=True, skip_whitespace=True)
            sheets.add_under(element.attributes.get("media", ""), items, 0)
    unread = []
    if sheets.other_files:
        unread.append(counted(sheets.other_files, "style sheet") + " in other files")
    if sheets.not_understood:
        unread.append(counted(sheets.not_understood, "complex style rule"))
    if unread:
        log.warning("%s: text that is hidden only by its %s is read as if it were shown.", where, " or ".join(unread))
    return sheets.rules
