"""The folder from which sandboxed programs read their tables."""

import weakref
from contextlib import ExitStack

from table_evals.databases.from_tables import Databases
from table_evals.sandbox.process import scratch_folder

_in_use: "weakref.WeakSet[Databases]" = weakref.WeakSet()


def shared_databases() -> Databases:
    """Return the files that all tasks share. They are removed when no task holds them."""
    databases = next(iter(_in_use), None)
    if databases is None:
        ending = ExitStack()
        databases = Databases(ending.enter_context(scratch_folder()))
        weakref.finalize(databases, ending.close)
        _in_use.add(databases)
    return databases
