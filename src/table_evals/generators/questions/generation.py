"""Spreads questions evenly over a user's tables and over the kinds, and writes the set."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from textwrap import shorten
from typing import NamedTuple

from tqdm import tqdm

from table_evals.errors import InputError, choose
from table_evals.generators import writer
from table_evals.generators.long.questions import NoQuestion
from table_evals.generators.questions import saving
from table_evals.generators.questions.draft import Draft
from table_evals.generators.questions.frames import Frame
from table_evals.generators.questions.kinds import KINDS, DrawnQuestion
from table_evals.generators.questions.links import links_of
from table_evals.generators.questions.reading import read_frames
from table_evals.generators.questions.subjects import Catalogue, Subject
from table_evals.tables.table import MAX_CELLS, TableError

_TRIES = 80  # in a row, before a table is taken to have no more questions of a kind


class _Made(NamedTuple):
    kind: str
    asked: DrawnQuestion
    frames: Sequence[Frame]  # its subject comes first


def _gives_itself_away(asked: DrawnQuestion) -> bool:
    """An answer of 0, or one that stands in the question, could be given with no look at the table."""
    values = [value for row in asked.answer for value in row]
    if len(values) == 1 and not values[0]:
        return True
    patterns = (rf"(?<!\w){re.escape(str(value).lstrip('-'))}(?!\w|\.\d)" for value in values)
    return any(re.search(pattern, asked.question, re.IGNORECASE) for pattern in patterns)


class _TableSampler:
    """Asks about one table."""

    def __init__(self, subject: Subject, kinds: Sequence[str], seed: int) -> None:
        self._subject = subject
        self._rng = Random(f"questions/{seed}/{subject.frame.name}")
        self._asked: set[str] = set()
        self.left = [kind for kind in kinds if kind != "join" or subject.linked]
        self.counts: Counter[str] = Counter()

    def _draw(self, kind: str) -> _Made | None:
        for _ in range(_TRIES):
            draft = Draft(self._subject, self._rng, is_joined=kind == "join")
            try:
                asked = KINDS[kind].draw(draft)
            except NoQuestion:
                continue
            if asked.question not in self._asked and not _gives_itself_away(asked):
                self._asked.add(asked.question)
                return _Made(kind, asked, draft.frames)
        return None

    def ask(self, in_all: Counter[str]) -> _Made | None:
        """Ask the kind that this table, and the set, have had least."""
        while self.left:
            kind = min(self.left, key=lambda kind: self.counts[kind] + in_all[kind])
            made = self._draw(kind)
            if made:
                self.counts[kind] += 1
                return made
            self.left.remove(kind)
        return None


def _spread(askers: list[_TableSampler], count: int) -> Iterator[_Made]:
    """The tables take turns, and one that has no more questions drops out."""
    in_all: Counter[str] = Counter()
    while askers and in_all.total() < count:
        asker = askers.pop(0)
        made = asker.ask(in_all)
        if made:
            in_all[made.kind] += 1
            askers.append(asker)
            yield made


def _file_names(frames: Sequence[Frame], notes: list[str]) -> dict[Frame, str]:
    names = {}
    for frame in frames:
        try:
            names[frame] = saving.file_name(frame)
        except TableError as error:
            notes.append(f"{frame.source} is not used: {error}.")
    return names


def _remarks(
    askers: dict[Frame, _TableSampler], made: Sequence[_Made], kinds: Sequence[str], count: int
) -> Iterator[str]:
    used = {frame for one in made for frame in one.frames}
    for frame, asker in askers.items():
        if frame not in used and asker.left:
            yield f"{frame.source} is not used: there are more tables than questions. Raise --count."
        elif frame not in used:
            needs = KINDS[kinds[0]].needs if len(kinds) == 1 else "a column of measures, categories or dates"
            yield (
                f"{frame.source} is not used: it supports no question with one answer. That needs {needs}. Its columns "
                f"are: {shorten(', '.join(column.name for column in frame.columns), 80)}."
            )
        elif any(column.blanked for column in frame.columns):
            marks = sorted({mark for column in frame.columns for mark in column.blanked})
            yield f"{frame.source}: marks among numbers were written as blank cells: {', '.join(marks)}."
        mixed = [column.name for column in frame.columns if column.kind == "mixed"]
        if mixed:
            yield f"{frame.source}: columns of both numbers and text are not used: {shorten(', '.join(mixed), 80)}."
        if frame in used and (frame.size + 1) * len(frame.columns) > MAX_CELLS:
            yield f"{frame.source} is too large for a prompt. Run the set with --method sql or --method python."
    for kind in kinds if askers else ():
        if all(one.kind != kind for one in made) and not any(kind in asker.left for asker in askers.values()):
            yield f"No table supports {kind} questions, which need {KINDS[kind].needs}."
    if 0 < len(made) < count:
        yield f"The tables give only {len(made):,} different questions, of the {count:,} asked for."


def _write(folder: Path, made: Sequence[_Made], files: dict[Frame, str]) -> writer.SetWriter:
    written = writer.SetWriter(folder)
    used = list(dict.fromkeys(frame for one in made for frame in one.frames))
    for frame in tqdm(used, desc="Writing", unit="table", delay=2, leave=False):
        saving.write_table(frame, folder / "tables" / files[frame])
    saving.write_database(used, folder)
    for number, (kind, asked, frames) in enumerate(made, 1):
        written.question(
            {
                "id": f"q{number}",
                "tables": [files[frame] for frame in frames],
                "question": asked.question,
                "answer": asked.answer,
                "ordered": asked.ordered,
                "sql": asked.sql,
                "database": saving.DATABASE,
                "question_type": kind,
                "source": frames[0].source,
            }
        )
    return written


def generate(folder: Path, source: Path, *, seed: int, count: int, types: Sequence[str], force: bool) -> list[str]:
    """Write up to `count` questions about the tables at `source`. Returns notes for the user."""
    wanted = {choose("type of question", name.strip().lower(), KINDS) for name in types}
    kinds = [kind for kind in KINDS if kind in wanted or not wanted]
    writer.check_folder(folder, force=force)
    notes: list[str] = []
    files = _file_names(read_frames(source, folder, notes), notes)
    frames = list(files)
    catalogue = Catalogue({frame: links_of(frame, frames, notes) for frame in frames})
    Random(f"questions/{seed}").shuffle(frames)  # with few questions, the first files would get them all
    askers = {frame: _TableSampler(Subject(frame, catalogue), kinds, seed) for frame in frames}
    made = list(tqdm(_spread(list(askers.values()), count), "Questions", count, unit="question", delay=2, leave=False))
    notes = sorted([*notes, *_remarks(askers, made, kinds, count)])
    if not made:
        raise InputError("\n".join([f"{source} supports no question.", *(notes or ["It holds no file."])]))
    writer.claim(folder, force=force)
    _write(folder, made, files).finish(generator="questions", seed=seed, types=kinds, notes=notes)
    by_kind = Counter(one.kind for one in made)
    spread = ", ".join(f"{kind} {by_kind[kind]:,}" for kind in kinds if by_kind[kind])
    return [
        f"{len(made):,} questions on {len({frame for one in made for frame in one.frames}):,} tables: {spread}.",
        *notes,
    ]
