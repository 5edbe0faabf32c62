"""Walks the XML of an OpenDocument spreadsheet, with names that lack their namespace."""

import io
from collections.abc import Collection, Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse

from table_evals.tables.read.workbooks.package import Package
from table_evals.tables.read.workbooks.sheet import parsing

_SKIPPED = ("shapes", "tracked-changes", "dde-links", "master-styles")  # these can hold tables that are not sheets


@lru_cache(maxsize=4096)
def _local(name: str) -> str:
    return name.rpartition("}")[2]


def elements(package: Package, part: str, whole: Collection[str]) -> Iterator[Element]:
    """Yield a part's elements. Of one that is not named in `whole`, only the tag and attributes are ready."""
    parents: list[Element] = []
    outer: Element | None = None  # the open element that is to come whole, or is skipped
    with parsing(f"its part {part}"):
        for event, element in iterparse(io.BytesIO(package.read_xml(part)), ("start", "end")):
            if event == "start":
                element.tag = _local(element.tag)
                element.attrib = {_local(name): value for name, value in element.items()}
                parents.append(element)
                if outer is None and (element.tag in whole or element.tag in _SKIPPED):
                    outer = element
                elif outer is None:
                    yield element
                continue
            parents.pop()
            if outer is not None and element is outer:
                if outer.tag in whole:
                    yield outer
                outer = None
            if outer is None and parents:
                parents[-1].remove(element)  # or the whole sheet would stay in memory


def integer(element: Element, attribute: str, default: int) -> int:
    """Return an attribute that is a whole number, or the default where it is absent or empty."""
    return int(element.get(attribute) or default)
