"""Splits a question set by table, so that no table of the training data is asked about in a test."""

import logging
from collections.abc import Sequence

from table_evals.api import InputError, first_few
from table_evals.files import blob_id, digest
from table_evals.own_data.question_set import QuestionSet, SetEntry
from table_evals.own_data.table_files import View

log = logging.getLogger(__name__)

SPLITS = ("train", "validation", "test")
_NAMES = {split: split for split in SPLITS} | dict.fromkeys(("dev", "val", "valid"), "validation")
_FEWEST_GROUPS = len(SPLITS)


def _given(entry: SetEntry) -> str | None:
    said = next((value for name, value in entry.facets.items() if name.lower() == "split"), None)
    return _NAMES.get(said.lower()) if isinstance(said, str) else None


def _tables(found: QuestionSet) -> dict[View, tuple[str, str]]:
    """Return each view's file and sheet. A sheet is a table of its own if no question shows its whole file."""
    views = {view for entry in found.rows for view in entry.sources}
    whole = {view.name for view in views if view.sheet is None}
    return {view: (view.name, "" if view.name in whole else str(view.sheet).casefold()) for view in views}


def _by_table(found: QuestionSet) -> dict[str, str]:
    """Keep together the tables that one question shows, and files with the same bytes.

    The order depends on names alone, so a generated set and its obfuscated twin are split alike.
    """
    from scipy.cluster.hierarchy import DisjointSet

    table_of = _tables(found)
    tables = sorted(set(table_of.values()))
    groups = DisjointSet(tables)
    files = {name for entry in found.rows for name in entry.tables}
    content = {name: blob_id(found.folder / "tables" / name) if name in files else name for name, _ in tables}
    shown_whole = {content[name] for name, sheet in tables if not sheet}
    first_with: dict[tuple[str, str], tuple[str, str]] = {}
    for name, sheet in tables:
        same = (content[name], "" if content[name] in shown_whole else sheet)
        groups.merge((name, sheet), first_with.setdefault(same, (name, sheet)))
        original = (name.replace("_respelt.", "."), sheet)
        if original in groups:
            groups.merge((name, sheet), original)
    for entry in found.rows:
        for view in entry.sources:
            groups.merge(table_of[view], table_of[entry.sources[0]])
    ordered = sorted(groups.subsets(), key=lambda group: digest("".join(min(group))))
    tenth = max(len(ordered) // 10, 1) if len(ordered) >= _FEWEST_GROUPS else 0
    splits = {
        table: "test" if index < tenth else "validation" if index < 2 * tenth else "train"
        for index, group in enumerate(ordered)
        for table in group
    }
    return {entry.id: splits[table_of[entry.sources[0]]] for entry in found.rows}


def _warn_of_shared_tables(found: QuestionSet, splits: dict[str, str]) -> None:
    table_of = _tables(found)
    trained = {table_of[view] for entry in found.rows if splits[entry.id] == "train" for view in entry.sources}
    held_out = {table_of[view] for entry in found.rows if splits[entry.id] != "train" for view in entry.sources}
    shared = sorted({name for name, _ in trained & held_out})
    if shared:
        log.warning(
            "%s: by its `split` field, training and held-out questions share %s.", found.folder, first_few(shared)
        )


def assign(found: QuestionSet) -> dict[str, str]:
    """Return each question's split by its id: what its field `split` says, or else 8 to 1 to 1 by table."""
    given = {entry.id: split for entry in found.rows if (split := _given(entry))}
    if not given:
        return _by_table(found)
    lacking = [entry.id for entry in found.rows if entry.id not in given]
    if lacking:
        raise InputError(
            f"{found.folder}: `split` must be one of {', '.join(SPLITS)} for every question or for none, and is not "
            f"for {first_few(lacking)}."
        )
    _warn_of_shared_tables(found, given)
    return given


def chosen(found: QuestionSet, split: str) -> Sequence[SetEntry]:
    """Return the questions of a split. A set that cannot be split is all a test set."""
    if split == "all":
        return found.rows
    splits = assign(found)
    if _given(found.rows[0]) or "test" in splits.values():
        rows = [entry for entry in found.rows if splits[entry.id] == split]
        if not rows:
            raise InputError(f"{found.folder} has no question whose `split` is {split}.")
        return rows
    reason = f"{found.folder} has fewer than {_FEWEST_GROUPS} independent tables, so it cannot be split by table"
    if split != "test":
        raise InputError(
            f"{reason}. Use split=all, or give each question a `split` field. Joins tie "
            "tables together, so a set that is generated without `join` among its --types may have enough."
        )
    log.warning("%s. All of it is the test set.", reason)
    return found.rows
