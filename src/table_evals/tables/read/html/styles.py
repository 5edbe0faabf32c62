"""Gives each element of a page its style: the browser's own, then the page's rules, then its `style` attribute."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from table_evals.tables.read.html.selectors import Place, Step
from table_evals.tables.read.html.sheets import Declaration, Rule, inline_declarations, page_rules
from table_evals.tables.read.html.tree import Element, Style
from table_evals.tables.table import TableError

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
_TRIALS_AT_FIRST = 2_000_000
_TRIALS_AN_ELEMENT = 50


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


@lru_cache(maxsize=4096)
def _computed(tag: str, declarations: tuple[Declaration, ...], parent: Style) -> Style:
    """Return a style from the declarations that apply, of which the weakest comes first."""
    ordered = sorted(declarations, key=lambda declaration: declaration.is_important)
    values = {declaration.name: declaration.value for declaration in ordered}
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


def _browsers_own(element: Element, *, has_doctype: bool) -> tuple[Declaration, ...]:
    is_closed = "popover" in element.attributes or (element.tag == "dialog" and "open" not in element.attributes)
    if is_closed or "hidden" in element.attributes:
        return (Declaration("display", "none", is_important=False),)
    if element.tag == "table" and not has_doctype:
        return (Declaration("white-space", "normal", is_important=False),)
    return ()


@dataclass(slots=True)
class _Cascade:
    """One pass over a page. It remembers which steps of selectors each element's ancestors and siblings met."""

    where: object
    has_doctype: bool
    fold: Callable[[str], str]
    inline: Callable[[str], tuple[Declaration, ...]]
    steps: dict[str, list[Step]] = field(default_factory=lambda: defaultdict(list))
    rules: dict[Step, tuple[int, Rule]] = field(default_factory=dict)  # with the rule's number
    met_above: Counter[Step] = field(default_factory=Counter)
    trials_left: int = _TRIALS_AT_FIRST

    def add(self, rule: Rule) -> None:
        self.rules[rule.selector] = (len(self.rules), rule)
        step: Step | None = rule.selector
        while step:
            rarest = next((key for key in step.keys if key[0] in "#."), step.keys[-1])
            self.steps[rarest].append(step)
            step = step.previous

    def _places(self, elements: Sequence[Element]) -> Iterator[Place]:
        totals = Counter(element.tag for element in elements)
        seen: Counter[str] = Counter()
        for number, element in enumerate(elements, 1):
            seen[element.tag] += 1
            keys = ["*", element.tag, "#" + self.fold(element.attributes.get("id", ""))]
            keys += ("." + name for name in self.fold(element.attributes.get("class", "")).split())
            of_type = seen[element.tag]
            positions = (number, len(elements) - number + 1, of_type, totals[element.tag] - of_type + 1)
            yield Place(element, frozenset(keys), positions)

    def _met(self, place: Place, around: dict[str, set[Step]]) -> set[Step]:
        """Return the steps that an element meets. `around` has those that its parent and its siblings met."""
        candidates = [step for key in place.keys for step in self.steps.get(key, ())]
        self.trials_left += _TRIALS_AN_ELEMENT - len(candidates)
        if self.trials_left < 0:
            raise TableError(
                f"{self.where}: its style sheets are past the limit of {_TRIALS_AN_ELEMENT} rules to try on each "
                "element. Save the table alone."
            )
        met = set()
        for step in candidates:
            if step.previous is None:
                follows = True
            elif step.combinator == " ":
                follows = self.met_above[step.previous] > 0
            else:
                follows = step.previous in around[step.combinator]
            if follows and step.fits(place):
                met.add(step)
        return met

    def style(self, elements: Sequence[Element], parent: Style, met_by_parent: set[Step]) -> None:
        """Set the styles of the children of one element, and of all inside them."""
        around: dict[str, set[Step]] = {">": met_by_parent, "+": set(), "~": set()}
        places = self._places(elements)
        for element in elements:
            declarations = _browsers_own(element, has_doctype=self.has_doctype)
            met = self._met(next(places), around) if self.rules else set()
            if met:
                matched = sorted((step.specificity, *self.rules[step]) for step in met if step in self.rules)
                declarations += tuple(each for _, _, rule in matched for each in rule.declarations)
            if "style" in element.attributes:
                declarations += self.inline(element.attributes["style"])
            element.style = _computed(element.tag, declarations, parent)
            children = element.children()
            if children:
                self.met_above.update(met)
                self.style(children, element.style, met)
                self.met_above.subtract(met)
            around["+"] = met
            around["~"] |= met


def apply_styles(root: Element, where: object, *, has_doctype: bool) -> None:
    """Set the style of every element. Without a doctype, a browser takes classes and ids in any letter case."""
    fold = str if has_doctype else str.lower
    cascade = _Cascade(where, has_doctype, fold, cache(inline_declarations))
    try:
        for rule in page_rules(root, fold, where):
            cascade.add(rule)
    except RecursionError:  # tinycss2 recurses when it writes a media query out
        raise TableError(f"{where}: a style sheet is past the limit on nesting. Save the table alone.") from None
    cascade.style([root], Style(), set())
