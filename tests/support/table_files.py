"""Writes a table file and reads it back."""

from table_evals.tables.read.files import read_tables


def read_all(folder, name, content, **arguments):
    """Return the tables of a file with this content, which is bytes or text to save as UTF-8."""
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_tables(path, **arguments)


def read_one(folder, name, content, **arguments):
    """Return the table of a file that must hold exactly one."""
    (table,) = read_all(folder, name, content, **arguments)
    return table


def short(value):
    """Return a test's id for a long parameter."""
    return ascii(value)[:40]
