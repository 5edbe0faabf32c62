"""The zip archive around `.xlsx`, `.xlsb` and `.ods` files, read within the limits."""

import io
import zipfile

from openpyxl.packaging.relationship import Relationship, get_dependents, get_rels_path

from table_evals.tables.read.workbooks.sheet import DamagedWorkbook, parsing
from table_evals.tables.table import MAX_CELLS, TableError, check_unpacked

SHEETS_WITHOUT_CELLS = ("/chartsheet", "/dialogsheet")  # how the type of their relationship ends

_MAX_TAGS = 6 * MAX_CELLS


def _key(name: str) -> str:
    # Programs differ in the slashes and the letter case of a part's name, and Excel does not mind.
    return name.replace("\\", "/").lstrip("/").lower()


class Package:
    """A zip archive of parts."""

    def __init__(self, data: bytes, where: object) -> None:
        self.where = where
        with parsing("its zip archive"):
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members = {_key(member.filename): member for member in self._archive.infolist()}
        check_unpacked(sum(member.file_size for member in self._archive.infolist()), where)

    def __contains__(self, part: str) -> bool:
        return _key(part) in self._members

    def read(self, part: str) -> bytes:
        """Return a part's bytes."""
        if part not in self:
            raise DamagedWorkbook(f"its part {part} is missing")
        member = self._members[_key(part)]
        # Only these methods stop unpacking at the size that the archive declares, which is the one that was checked.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DamagedWorkbook(f"its part {part} is packed by a method that workbooks do not use")
        with parsing(f"its part {part}"), self._archive.open(member) as file:
            return file.read(member.file_size)

    def read_xml(self, part: str) -> bytes:
        """Return the bytes of an XML part, unless it has too many tags to parse."""
        xml = self.read(part)
        if xml.count(b"<") > _MAX_TAGS:
            raise TableError(f"{self.where}: more than the limit of {_MAX_TAGS:,} XML tags. Split the workbook.")
        return xml.lstrip()

    def relationships(self, part: str) -> dict[str, Relationship]:
        """Return the links from a part to others, by their id. The archive's own are those of ""."""
        listing = get_rels_path(part)
        if listing not in self:
            return {}
        with parsing(f"its part {listing}"):
            return get_dependents(self, listing).to_dict()

    def related(self, part: str, kind: str, usual: str) -> str | None:
        """Return the part of some kind, such as "styles": where `part` says it is, or else in its usual place."""
        targets = [link.target for link in self.relationships(part).values() if link.Type.endswith(f"/{kind}")]
        return next((target for target in [*targets, usual] if target in self), None)
