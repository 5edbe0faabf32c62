"""The folder from which sandboxed programs read their tables."""

import weakref
from contextlib import ExitStack

from table_evals.databases.from_tables import Databases
from table_evals.sandbox.process import scratch_folder

_in_use: "weakref.WeakSet[Databases]" = weakref.WeakSet()


def own_databases() -> Databases:
    """Return an empty store of typed tables. Its files are removed when nothing holds it."""
    ending = ExitStack()
    databases = Databases(ending.enter_context(scratch_folder()))
    weakref.finalize(databases, ending.close)
    return databases


def shared_databases() -> Databases:
    """Return the store that all tasks share."""
    databases = next(iter(_in_use), None) or own_databases()
    _in_use.add(databases)
    return databases
