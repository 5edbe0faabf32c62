"""Moves the rules of a page's own style sheets into `style` attributes, with css-inline."""

import logging
import re

from table_evals.tables.table import TableError, counted

log = logging.getLogger(__name__)

SCREEN_WIDTH = 1280  # in pixels, for media queries
MAX_STYLE_CHARACTERS = 8 * 2**20

_SHEET = re.compile(r"<style[\s>].*?(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
_LINK = re.compile(r"""<link\s[^<>]*?\brel\s*+=\s*+["']?stylesheet""", re.IGNORECASE)
_WIDTH = re.compile(r"(and\s*+)?\(\s*+(min|max)-(?:device-)?width\s*+:\s*+(\d++(?:\.\d++)?)(px|r?em)?\s*+\)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_UP_TO_BRACE = re.compile(r"([^{}]*+)([{}]|\Z)")
# The blocks whose inner rules are judged, once their widths are taken out, or are not about an element
_KNOWN_BLOCK = re.compile(r"@(?:media[^(@]*+$|layer|[a-z-]*keyframes)", re.IGNORECASE)
_HIDES = re.compile(r"display\s*+:\s*+none|visibility\s*+:\s*+(?:hidden|collapse)", re.IGNORECASE)


def _without_met_width(condition: re.Match[str]) -> str:
    """Take a condition such as `(min-width: 768px)` out of its media query, if our screen meets it."""
    conjunction, bound, number, unit = condition.groups()
    pixels = float(number) * (1 if unit == "px" else 16)
    is_met = pixels <= SCREEN_WIDTH if bound == "min" else pixels >= SCREEN_WIDTH
    if not is_met:
        return condition[0]
    return "" if conjunction else " all "


def _unfollowed_rules(sheet: str) -> int:
    """Count the hiding rules that css-inline skips with no word: those in another rule, or under a condition."""
    count = 0
    skips_inner = [False, False]  # for each open block, whether the blocks inside it are skipped
    for piece in _UP_TO_BRACE.finditer(_COMMENT.sub("", sheet)):
        text, brace = piece.groups()
        if skips_inner[-2] and _HIDES.search(text):
            count += 1
        if brace == "{":
            prelude = _WIDTH.sub("", text.rpartition(";")[2])
            skips_inner.append(skips_inner[-1] or not _KNOWN_BLOCK.search(prelude))
        elif len(skips_inner) > 2:
            skips_inner.pop()
    return count


def _warn_of_unread(text: str, sheets: list[str], where: object) -> None:
    unread = []
    other_files = len(_LINK.findall(text)) + sum(sheet.count("@import") for sheet in sheets)
    if other_files:
        unread.append(counted(other_files, "style sheet") + " in other files")
    unfollowed = sum(map(_unfollowed_rules, sheets))
    if unfollowed:
        unread.append(counted(unfollowed, "nested or conditional style rule"))
    if unread:
        log.warning("%s: text that is hidden only by its %s is read as if it were shown.", where, " or ".join(unread))


def inline_style_sheets(text: str, where: object) -> str:
    """Return the page with its <style> elements applied, and warn of styles that are not. Nothing is fetched."""
    import css_inline

    sheets = _SHEET.findall(text)
    if sum(map(len, sheets)) > MAX_STYLE_CHARACTERS:
        raise TableError(
            f"{where}: its style sheets are past the limit of {MAX_STYLE_CHARACTERS >> 20} MiB. Save the table alone."
        )
    _warn_of_unread(text, sheets, where)
    if not sheets:
        return text
    # css-inline follows no rule under a width, so it would drop the columns that Bootstrap hides only on a phone.
    text = _SHEET.sub(lambda sheet: _WIDTH.sub(_without_met_width, sheet[0]), text)
    try:
        return css_inline.inline(text, load_remote_stylesheets=False, media_type="screen")
    except css_inline.InlineError as error:
        raise TableError(f"{where}: its styles cannot be read ({error}). Save the table alone.") from None
