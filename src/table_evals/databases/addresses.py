"""The address of a server. What is shown or stored of it never holds a password."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from table_evals.errors import InputError

_SCHEME = re.compile(r"\s*([a-z][a-z0-9]+)(?:\+\w+)?://", re.IGNORECASE)  # SQLAlchemy's names its driver too
_SECRET_SETTINGS = ("password", "sslpassword", "oauth_client_secret", "scram_client_key", "scram_server_key")


@dataclass(frozen=True, slots=True)
class ServerAddress:
    public: str
    with_password: str = field(repr=False)


def server_address(given: str, where: object) -> ServerAddress | None:
    """Return a server's address, or None for a file's path.

    >>> server_address("postgres://ada:pw@db:5432/shop?password=pw&sslmode=require", "").public
    'postgresql://ada@db:5432/shop?sslmode=require'
    """
    scheme = _SCHEME.match(given)
    if not scheme:
        return None
    if scheme[1].lower() not in ("postgresql", "postgres"):
        raise InputError(
            f"{where}: {scheme[1]}:// is not read. A database is the path of a SQLite or DuckDB file, or a "
            "postgresql:// address."
        )
    rest = given[scheme.end() :].strip()
    login, _, place = rest.rpartition("@")
    if re.search("[@/?]", login) or re.search("%(?![0-9a-fA-F]{2})| ", rest):
        raise InputError(
            f"{where}: the database's address has a character that must be escaped, such as @ as %40. If it is in a "
            "password, leave that out, and put it in ~/.pgpass or in the variable PGPASSWORD."
        )
    place, _, query = place.partition("?")
    user = login.partition(":")[0]
    settings = [one for one in query.split("&") if one and unquote(one.partition("=")[0]) not in _SECRET_SETTINGS]
    public = f"postgresql://{user}{'@' if user else ''}{place}{'?' if settings else ''}{'&'.join(settings)}"
    return ServerAddress(public, f"postgresql://{rest}")
