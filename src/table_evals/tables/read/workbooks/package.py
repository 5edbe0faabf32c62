"""The zip archive around `.xlsx`, `.xlsb` and `.ods` files, and its XML, read as a stream and within the limits."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from table_evals.tables.read.workbooks.sheet import DamagedWorkbook, encrypted
from table_evals.tables.table import MAX_CELLS, TableError, check_cells, check_unpacked

SHEETS_WITHOUT_CELLS = ("chartsheet", "dialogsheet")  # kinds of link

_CHUNK = 2**18
_MAX_DEPTH = 200
_MAX_TAGS = 6 * MAX_CELLS
_MAX_TAG_BYTES = 2**23  # expat scans an unfinished tag again for each chunk
_MAX_CHILDREN = 200_000  # of one cell or one style
_MAX_NAMES = 20_000  # expat remembers each name of an element or attribute
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, ValueError, OverflowError)


@dataclass(frozen=True, slots=True)
class Link:
    kind: str  # such as "worksheet" or "styles"
    part: str


def _key(name: str) -> str:
    # Programs differ in the slashes and the letter case of a part's name, and Excel does not mind.
    return name.replace("\\", "/").lstrip("/").lower()


@lru_cache(maxsize=4096)
def _local(name: str) -> str:
    return name.rpartition(":")[2]


class _Elements:
    """Builds elements from expat's events. Names lose their prefix, so Strict Open XML reads as the usual kind."""

    def __init__(self, whole: Collection[str], skipped: Collection[str]) -> None:
        self.whole = whole
        self.skipped = skipped
        self.found: list[tuple[str, Element]] = []
        self.path = [""]
        self.builder: TreeBuilder | None = None
        self.inner_depth = 0  # within an element that is built whole, or skipped
        self.children = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        name = _local(name)
        if attributes and ":" in "".join(attributes):  # those of a cell seldom have a prefix
            attributes = {_local(key): value for key, value in attributes.items()}
        if self.inner_depth:
            self.inner_depth += 1
        elif name in self.whole:
            self.builder = TreeBuilder()
            self.inner_depth = 1
            self.children = 0
        elif name in self.skipped:
            self.inner_depth = 1
        else:
            self.found.append((self.path[-1], Element(name, attributes)))
            self.path.append(name)
        if self.builder:
            self.builder.start(name, attributes)
            self.children += 1
        if self.children > _MAX_CHILDREN or self.inner_depth + len(self.path) > _MAX_DEPTH:
            raise DamagedWorkbook("its XML is nested too deeply, or has too many elements in one cell")

    def end(self, name: str) -> None:
        if not self.inner_depth:
            self.path.pop()
            return
        self.inner_depth -= 1
        if self.builder:
            element = self.builder.end(_local(name))
            if not self.inner_depth:
                self.found.append((self.path[-1], element))
                self.builder = None

    def text(self, text: str) -> None:
        if self.builder:
            self.builder.data(text)


def _refuse_entities(*_: object) -> None:
    raise DamagedWorkbook("its XML declares entities, which could expand without limit")


class Package:
    """A zip archive of parts."""

    def __init__(self, data: bytes, where: object) -> None:
        self.where = where
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_ERRORS as error:
            raise DamagedWorkbook(f"its zip archive is cut short or broken ({error})") from None
        self._members = {_key(member.filename): member for member in self._archive.infolist()}
        self._unpacked = 0
        check_unpacked(sum(member.file_size for member in self._archive.infolist()), where)

    def __contains__(self, part: str) -> bool:
        return _key(part) in self._members

    def _member(self, part: str) -> zipfile.ZipInfo:
        if part not in self:
            raise DamagedWorkbook(f"its part {part} is missing")
        member = self._members[_key(part)]
        if member.flag_bits & 1:
            raise encrypted(self.where)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DamagedWorkbook(f"its part {part} is packed by a method that workbooks do not use")
        return member

    def chunks(self, part: str) -> Iterator[bytes]:
        """Yield a part's bytes."""
        self._unpacked += self._member(part).file_size  # many sheets can name one part
        check_unpacked(self._unpacked, self.where)
        return self._unpack(part)

    def _check_counts(self, part: str) -> None:
        """Parsing a large part takes a minute, and counting in its bytes only a second."""
        if self._member(part).file_size < 4 * MAX_CELLS:
            return
        cells = 0
        tags = 0
        for chunk in self._unpack(part):
            cells += chunk.count(b"</c>")
            tags += chunk.count(b"<")
        check_cells(cells, self.where)
        if tags > _MAX_TAGS:
            raise TableError(f"{self.where}: more than the limit of {_MAX_TAGS:,} XML tags. Split the workbook.")

    def _unpack(self, part: str) -> Iterator[bytes]:
        member = self._member(part)
        try:
            with self._archive.open(member) as file:
                yield from iter(lambda: file.read(_CHUNK), b"")
        except _ZIP_ERRORS as error:
            raise DamagedWorkbook(f"its part {part} cannot be unpacked ({error})") from None

    def elements(
        self, part: str, whole: Collection[str] = (), skipped: Collection[str] = ()
    ) -> Iterator[tuple[str, Element]]:
        """Yield each element of an XML part, after the name of its parent.

        One that is named in `whole` comes with its text and children. Any other has only its attributes.
        """
        self._check_counts(part)
        elements = _Elements(whole, skipped)
        names: dict[str, str] = {}
        parser = expat.ParserCreate(intern=names)
        parser.buffer_text = True
        parser.StartElementHandler = elements.start
        parser.EndElementHandler = elements.end
        parser.CharacterDataHandler = elements.text
        parser.EntityDeclHandler = _refuse_entities
        parser.SkippedEntityHandler = _refuse_entities
        size = 0
        for chunk in self.chunks(part):
            _feed(parser, chunk if size else chunk.lstrip(b" \t\r\n") or b" ", part)
            size += len(chunk)
            if size - parser.CurrentByteIndex > _MAX_TAG_BYTES or len(names) > _MAX_NAMES:
                raise DamagedWorkbook(
                    f"its part {part} has an XML tag of several megabytes, or thousands of kinds of tags"
                )
            yield from elements.found
            elements.found.clear()
        _feed(parser, b"", part)
        yield from elements.found

    def links(self, part: str) -> dict[str, Link]:
        """Return the parts that a part refers to, by the id of the link. The archive's own are those of ""."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = {}
        for _, element in self.elements(listing) if listing in self else ():
            if element.tag == "Relationship":
                target = posixpath.normpath(posixpath.join(folder, element.get("Target", "").replace("\\", "/")))
                kind = element.get("Type", "").rpartition("/")[2]
                links[element.get("Id", "")] = Link(kind, target if target in self else unquote(target))
        return links

    def linked(self, links: dict[str, Link], kind: str, usual: str) -> str | None:
        """Return the part of some kind: where a link says, or else in its usual place."""
        candidates = [*(link.part for link in links.values() if link.kind == kind), usual]
        return next((part for part in candidates if part in self), None)


def _feed(parser: expat.XMLParserType, chunk: bytes, part: str) -> None:
    try:
        parser.Parse(chunk, not chunk)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two are about the declared encoding
        raise DamagedWorkbook(f"its part {part} is not valid XML ({error})") from None


def integer(element: Element, attribute: str, default: int) -> int:
    """Return an attribute that is a whole number, or the default where it is absent or empty."""
    text = element.get(attribute)
    if not text:
        return default
    try:
        return int(text)
    except ValueError:
        raise DamagedWorkbook(f"it has {attribute}={text[:30]!r} where a whole number belongs") from None
