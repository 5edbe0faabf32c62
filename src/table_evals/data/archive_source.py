"""A benchmark whose upstream files are too many to ask for one by one."""

from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from table_evals.data.archives import members
from table_evals.data.download import download
from table_evals.data.source import Source
from table_evals.errors import DataError, first_few
from table_evals.files import blob_id, write_bytes


def read_blobs(listing: Path) -> dict[str, str]:
    """Read a file in which each line has a git blob id, a space and a path."""
    pairs = (line.split(" ", 1) for line in listing.read_text(encoding="utf-8").splitlines())
    return {name: blob for blob, name in pairs}


class ArchiveSource(Source):
    """Downloads the commit as one archive, and keeps the pinned files.

    GitHub does not promise an archive's bytes, so each file is checked, and the archive is not.
    """

    def __init__(
        self,
        benchmark: str,
        repository: str,
        commit: str,
        blobs: Mapping[str, str],
        *,
        megabytes: int,
        unlisted_folder: str | None = None,
    ) -> None:
        """`megabytes` is about the size of the archive, which GitHub does not tell before it has sent it.

        The files in `unlisted_folder` are kept too. They have no known checksums, so only the commit pins them.
        """
        self._unlisted_folder = unlisted_folder
        super().__init__(benchmark, repository, commit, blobs)
        self._title = f"{benchmark} (about {megabytes} MB)"

    def _is_kept(self, name: str) -> bool:
        return name in self.blobs or bool(self._unlisted_folder and name.startswith(self._unlisted_folder))

    def _is_pinned(self, name: str) -> bool:
        path = self.root / name
        return self._is_kept(name) and path.is_file() and (name not in self.blobs or blob_id(path) == self.blobs[name])

    def _unpack(self, archive: Path) -> None:
        def name_of(member: PurePosixPath) -> str:
            return "/".join(member.parts[1:])  # all is in one folder, named after the commit

        for member, content in members(archive, lambda member: self._is_kept(name_of(member))):
            write_bytes(self.root / name_of(member), content)

    def _fetch(self, also: Iterable[str] = ()) -> None:
        from filelock import FileLock

        name = f"{self.commit}.zip"
        url = self.url(name, f"https://github.com/{self.repository}/archive/{name}")
        advice = (
            f"Unpack https://github.com/{self.repository} at commit {self.commit[:7]} into "
            f"$TABLE_EVALS_DATA/{self.benchmark}."
        )
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / ".lock"):
            needed = [*self.blobs, *filter(self._is_kept, also)]
            if all(map(self._is_pinned, needed)):  # another process has done it
                return
            try:
                download(url, self.root / name, None, advice, title=self._title)
                self._unpack(self.root / name)
            finally:
                (self.root / name).unlink(missing_ok=True)
            wrong = [pinned for pinned in dict.fromkeys(needed) if not self._is_pinned(pinned)]
            if wrong:
                raise DataError(
                    f"{url} lacks these pinned files, or has others in their place: {first_few(sorted(wrong))}. "
                    + advice
                )

    def find(self, name: str) -> Path | None:
        if self.may_download and not self._is_pinned(name):
            self._fetch()
        return super().find(name)

    def tables_at_hand(self, names: Iterable[str]) -> list[str]:
        """Return those of these files that are here. One warning names the changed ones, and one the missing."""
        wanted = list(dict.fromkeys(names))
        doubtful = [name for name in wanted if not self._is_pinned(name)]
        if doubtful and self.may_download:
            self._fetch(doubtful)
            doubtful = [name for name in doubtful if not self._is_kept(name)]
        missing = {name for name in doubtful if not (self.root / name).is_file()}
        if wanted and len(missing) == len(wanted):
            raise self.missing(wanted[0])
        if missing:
            self.mark(
                f"partial-{len(wanted) - len(missing)}of{len(wanted)}",
                f"{self.root} lacks {len(missing):,} of {len(wanted):,} tables: {first_few(sorted(missing))}. "
                f"Their questions are left out, so scores are for a part of the set. {self.advice(min(missing))}",
            )
        changed = [name for name in doubtful if name not in missing]
        named = first_few(sorted(changed))
        warning = f"Tables in {self.root} differ from the pinned ones: {named}. Scores may not be comparable."
        for name in changed:
            self.differs(blob_id(self.root / name), warning)
        return [name for name in wanted if name not in missing]
