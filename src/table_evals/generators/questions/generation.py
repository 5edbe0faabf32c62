"""Spreads questions evenly over a user's tables and over the kinds, and writes the set."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from textwrap import shorten
from typing import NamedTuple

from tqdm import tqdm

from table_evals.databases.addresses import ServerAddress
from table_evals.databases.parts import DatabasePart
from table_evals.errors import InputError, choose
from table_evals.generators import writer
from table_evals.generators.frames import Frame
from table_evals.generators.links import links_of
from table_evals.generators.long.questions import NoQuestion
from table_evals.generators.own_files import FileParts
from table_evals.generators.questions import saving
from table_evals.generators.questions.confirming import Confirmer
from table_evals.generators.questions.draft import Draft
from table_evals.generators.questions.kind_names import KINDS
from table_evals.generators.questions.kinds import DrawnQuestion
from table_evals.generators.questions.reading import read_frames
from table_evals.generators.questions.subjects import Catalogue, Subject
from table_evals.sandbox.process import scratch_folder
from table_evals.tables.table import MAX_CELLS, TableError

_VERSION = 2  # of these sets. No task generates them, so it is apart from the writer's version
_TRIES = 80  # in a row, before a table is taken to have no more questions of a kind
_FEW_KINDS = 2
_QUERIES = 6  # of those tries that may reach the database, and be turned down there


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

    def __init__(self, subject: Subject, kinds: Sequence[str], seed: int, confirmer: Confirmer) -> None:
        self._confirmer = confirmer
        self._subject = subject
        self._rng = Random(f"questions/{seed}/{subject.frame.name}")
        self._asked: set[str] = set()
        self.left = [kind for kind in kinds if kind != "join" or subject.linked]
        self.counts: Counter[str] = Counter()

    def _draw(self, kind: str) -> _Made | None:
        turned_down = 0
        for _ in range(_TRIES):
            is_joined = bool(self._subject.linked) and self._rng.random() < KINDS[kind].joins
            draft = Draft(self._subject, self._rng, is_joined=is_joined)
            try:
                drawn = KINDS[kind].draw(draft)
            except NoQuestion:
                continue
            gist = drawn.sql.partition(" LIMIT ")[0]  # the top two and the top three are one question
            if not self._asked.isdisjoint((gist, drawn.question)) or _gives_itself_away(drawn):
                continue
            self._asked |= {gist, drawn.question}
            asked = self._confirmer.confirmed(drawn, draft)
            if asked and not _gives_itself_away(asked):
                return _Made(kind, asked, draft.frames)
            turned_down += 1
            if turned_down == _QUERIES:
                break
        return None

    def ask(self, in_all: Counter[str], most: int) -> _Made | None:
        """Ask the kind that this table, and the set, have had least.

        A table with few kinds left, as a list of genres is, would fill the set with those. So it stops at `most`.
        """
        for kind in sorted(self.left, key=lambda kind: self.counts[kind] + in_all[kind]):
            if in_all[kind] >= most and self.counts and len(self.left) <= _FEW_KINDS:
                continue
            made = self._draw(kind)
            if made:
                self.counts[kind] += 1
                return made
            self.left.remove(kind)
        return None


def _spread(askers: list[_TableSampler], count: int, kinds: int) -> Iterator[_Made]:
    """The tables take turns. One that has only kinds of which the set has its share waits until all others do."""
    in_all: Counter[str] = Counter()
    most = math.ceil(count / kinds)
    while askers and in_all.total() < count:
        waiting = []
        while askers and in_all.total() < count:
            asker = askers.pop(0)
            made = asker.ask(in_all, most)
            if made:
                in_all[made.kind] += 1
                askers.append(asker)
                yield made
            elif asker.left:
                waiting.append(asker)
        askers = waiting
        most += 1


def _file_names(frames: Sequence[Frame], notes: list[str]) -> dict[Frame, str]:
    names = {}
    for frame in (frame for frame in frames if not frame.in_database):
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
        if frame in used and not frame.in_database and (frame.size + 1) * len(frame.columns) > MAX_CELLS:
            yield f"{frame.source} is too large for a prompt. Run the set with --method sql or --method python."
    for kind in kinds if askers else ():
        if all(one.kind != kind for one in made) and not any(kind in asker.left for asker in askers.values()):
            yield f"No table supports {kind} questions, which need {KINDS[kind].needs}."
    if any(frame.in_database for frame in used):
        yield "Run the set with --method sql, which shows the whole schema and queries the database as it is."
    if 0 < len(made) < count:
        yield f"The tables give only {len(made):,} different questions, of the {count:,} asked for."


def _write(folder: Path, made: Sequence[_Made], files: dict[Frame, str], catalogue: Catalogue) -> writer.SetWriter:
    """A question shows its whole database, or all the files that are linked to its own, so a model must choose."""
    written = writer.SetWriter(folder)
    subjects = dict.fromkeys(one.frames[0] for one in made)
    related = {frame: sorted(catalogue.related(frame), key=files.__getitem__) for frame in subjects if frame in files}
    used = list(dict.fromkeys(frame for own in related.values() for frame in own))
    for frame in tqdm(used, desc="Writing", unit="table", delay=2, leave=False):
        saving.write_table(frame, folder / "tables" / files[frame])
    if used:
        saving.write_database(used, folder)
    parts = dict.fromkeys(frame.part for frame in subjects if frame.part)
    addresses: dict[DatabasePart | None, str] = {part: saving.keep_database(part, folder) for part in parts}
    for number, (kind, asked, (frame, *_)) in enumerate(made, 1):
        record = {
            "id": f"q{number}",
            "tables": None if frame.part else [files[one] for one in related[frame]],
            "question": asked.question,
            "answer": asked.answer,
            "ordered": asked.ordered,
            "sql": asked.sql,
            "database": addresses.get(frame.part, saving.DATABASE),
            "exclude": (frame.part and frame.part.exclude) or None,
            "question_type": kind,
            "source": frame.source,
        }
        written.question({name: value for name, value in record.items() if value is not None})
    return written


class Wanted(NamedTuple):
    """What `generate questions` was asked for."""

    seed: int
    count_of_questions: int
    types: Sequence[str] = ()
    exclude: Sequence[str] = ()
    parts: FileParts = FileParts()


def generate(folder: Path, source: Path | ServerAddress, wanted: Wanted, *, force: bool) -> list[str]:
    """Write questions about the tables at `source`. Returns notes for the user."""
    seed = wanted.seed
    count = wanted.count_of_questions
    named = {choose("type of question", name.strip().lower(), KINDS) for name in wanted.types}
    kinds = [kind for kind in KINDS if kind in named or not named]
    writer.check_folder(folder, force=force)
    notes: list[str] = []
    with scratch_folder() as scratch:
        read = read_frames(source, wanted.parts, wanted.exclude, (folder, scratch), notes)
        files = _file_names(read, notes)
        frames = [frame for frame in read if frame.in_database or frame in files]
        catalogue = Catalogue({frame: links_of(frame, frames, notes) for frame in frames})
        Random(f"questions/{seed}").shuffle(frames)  # with few questions, the first files would get them all
        with Confirmer() as confirmer:
            askers = {frame: _TableSampler(catalogue.subject(frame), kinds, seed, confirmer) for frame in frames}
            drawn = _spread(list(askers.values()), count, len(kinds))
            made = list(tqdm(drawn, "Questions", count, unit="question", delay=2, leave=False))
        notes = sorted([*notes, *_remarks(askers, made, kinds, count)])
        if not made:
            name = source.public if isinstance(source, ServerAddress) else source
            raise InputError("\n".join([f"{name} supports no question.", *(notes or ["It holds no file."])]))
        writer.claim(folder, force=force)
        written = _write(folder, made, files, catalogue)
    written.finish(generator="questions", generator_version=_VERSION, seed=seed, types=kinds, notes=notes)
    by_kind = Counter(one.kind for one in made)
    spread = ", ".join(f"{kind} {by_kind[kind]:,}" for kind in kinds if by_kind[kind])
    return [
        f"{len(made):,} questions on {len({frame for one in made for frame in one.frames}):,} tables: {spread}.",
        *notes,
    ]
