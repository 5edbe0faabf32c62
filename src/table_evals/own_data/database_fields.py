"""The database that a question is about: its field `database`, or the one such file that its `tables` names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from table_evals.databases.addresses import ServerAddress, server_address
from table_evals.databases.database import Database
from table_evals.databases.opening import engine_of, open_database
from table_evals.databases.parts import DatabasePart
from table_evals.errors import DatabaseError, InputError
from table_evals.files import inside
from table_evals.own_data.table_files import View


@dataclass(frozen=True, slots=True, kw_only=True)
class DatabaseView:
    """A part of a database, as a sample log names it."""

    address: str  # a path in the set's folder, or a server's address with no password
    tables: tuple[str, ...] = ()  # none means all
    exclude: tuple[str, ...] = ()


def names_in(given: object, field: str, place: str) -> tuple[str, ...]:
    """Read a field that holds one name, or a list of them."""
    names = [] if given is None else given if isinstance(given, list) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{place}: `{field}` must be a name, or a list of names.")
    return tuple(str(name).strip() for name in names)


class SetDatabases:
    """Opens each database of a set once, when it is first needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sources: dict[str, Path | ServerAddress] = {}
        self._open: dict[str, Database] = {}
        self._parts: dict[DatabaseView, DatabasePart] = {}

    def address(self, given: object, place: str) -> str:
        """Read the field `database`. A name may lack `tables/`, as those in the field `tables` do."""
        if not isinstance(given, str):
            raise InputError(f"{place}: `database` must be the path of a file, or a postgresql:// address.")
        server = server_address(given, place)
        if server:
            self._sources.setdefault(server.public, server)
            return server.public
        path = inside(self._folder, given.strip(), place)
        if not path.exists() and (self._folder / "tables" / given.strip()).exists():
            path = inside(self._folder / "tables", given.strip(), place)
        return path.resolve().relative_to(self._folder.resolve()).as_posix()

    def is_server(self, address: str) -> bool:
        return address in self._sources

    def address_of(self, views: Sequence[View]) -> str | None:
        """Return the address of the database that these are all parts of, if they are."""
        names = {view.name for view in views}
        return (
            f"tables/{views[0].name}"
            if len(names) == 1 and engine_of(self._folder / "tables" / views[0].name)
            else None
        )

    def part(self, view: DatabaseView, place: object) -> DatabasePart:
        """Open a part. Any fault of its address, its role or its names is found now."""
        if view not in self._parts:
            try:
                if view.address not in self._open:
                    source = self._sources.get(view.address) or inside(self._folder, view.address, place)
                    self._open[view.address] = open_database(source)
                self._parts[view] = DatabasePart(self._open[view.address], view.tables, view.exclude)
                assert self._parts[view].relations
            except InputError as error:
                raise (DatabaseError if isinstance(error, DatabaseError) else InputError)(f"{place}: {error}") from None
        return self._parts[view]
