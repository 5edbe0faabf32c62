"""The files that an agent may see: one survey's `data/` and `docs/`, and nothing else."""

import posixpath
from collections.abc import Iterator
from pathlib import Path

PARTS = ("data", "docs")


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda entry: (entry.name.lower(), entry.name)) if folder.is_dir() else ():
        if not path.name.startswith("."):
            yield from _walk(path) if path.is_dir() else [path] if path.is_file() else []


class SurveyFiles:
    def __init__(self, root: Path, survey: str) -> None:
        self.survey, self._folder = survey, root / survey
        self._prefix = f"benchmark/{survey}/"  # as the authors' prompts name them
        self.paths = {
            self._prefix + path.relative_to(self._folder).as_posix(): path
            for part in PARTS
            for path in _walk(self._folder / part)
        }

    def listed(self, part: str) -> list[str]:
        return [name for name in self.paths if name.startswith(f"{self._prefix}{part}/")]

    def sizes(self) -> list[int]:
        return [path.stat().st_size for path in self.paths.values()]

    def find(self, name: str) -> str | None:
        """Return the listed name that a path stands for. The tools run outside the sandbox, so they open no other."""
        name = posixpath.normpath(name.strip().replace("\\", "/"))
        _, found, rest = name.partition(self._prefix)
        candidates = (
            [found + rest] if found else [f"benchmark/{name}", self._prefix + name, f"{self._prefix}docs/{name}"]
        )
        return next((candidate for candidate in candidates if candidate in self.paths), None)

    def link_into(self, scratch: Path) -> list[Path]:
        """Make the listed names work from `scratch`, and return what the sandbox must let the agent read."""
        (scratch / self._prefix).mkdir(parents=True)
        folders = {part: (self._folder / part).resolve() for part in PARTS if (self._folder / part).is_dir()}
        for part, folder in folders.items():
            (scratch / self._prefix / part).symlink_to(folder)
        # A Hub snapshot holds links to files that lie elsewhere.
        targets = (path.resolve() for path in self.paths.values())
        return [*folders.values(), *(t for t in targets if not any(map(t.is_relative_to, folders.values())))]
