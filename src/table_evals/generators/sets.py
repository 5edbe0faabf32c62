"""The generators' entry points: for the command line, and for the tasks that generate what they need."""

from collections.abc import Sequence
from pathlib import Path

from table_evals.databases.addresses import server_address
from table_evals.errors import InputError
from table_evals.files import cache_folder, digest, once
from table_evals.generators import writer
from table_evals.generators.hct import domain
from table_evals.generators.hct import generation as hct
from table_evals.generators.long import generation as long
from table_evals.generators.own_files import FileParts
from table_evals.runtime.tokens import Tokenizer, load_pretrained, wrap_tokenizer

DEFAULT_COUNTS = {"hct": 1500, "long": 240, "questions": 200}
DEFAULT_TOKENS = 8000
MOST_QUESTIONS = 200_000
_OF_TASKS = 10**20  # is added to a task's seed


def _check_count(count: int) -> None:
    if not 1 <= count <= MOST_QUESTIONS:
        raise InputError(f"count must be from 1 to the limit of {MOST_QUESTIONS:,}, but is {count:,}.")


def _check_apart(source: Path, folder: Path) -> None:
    if source.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"--from {source} lies inside --out, where it could be overwritten. Name another --out.")


def generate_hct(
    folder: Path,
    seed: int,
    count: int,
    *,
    domains: Sequence[Path] = (),
    layout: dict[str, list[str]] | None = None,
    images: bool = False,
    force: bool = False,
) -> list[str]:
    _check_count(count)
    chosen = [found for path in domains for found in domain.load(path)] or domain.load()
    knobs = domain.read_layout(layout or {}, "--layout")
    writer.claim(folder, force=force)
    return hct.generate(folder, seed=seed, count=count, domains=chosen, knobs=knobs, images=images)


def generate_long(
    folder: Path,
    seed: int,
    count: int,
    *,
    tokens: int | None = None,
    source: Path | None = None,
    tokenizer: str | None = None,
    parts: FileParts | None = None,
    force: bool = False,
) -> list[str]:
    _check_count(count)
    if tokens is not None and not long.FEWEST_TOKENS <= tokens <= long.MOST_TOKENS:
        raise InputError(
            f"tokens must be from {long.FEWEST_TOKENS} to the limit of {long.MOST_TOKENS:,}, but is {tokens:,}."
        )
    if source:
        _check_apart(source, folder)
    measure, notes = (wrap_tokenizer(load_pretrained(tokenizer)) if tokenizer else Tokenizer()).count, list[str]()
    own = long.read_own(source, parts or FileParts(), tokens, measure, notes) if source else None
    if own and not any(relation.key for relation in own):
        raise InputError(" ".join(notes))
    writer.claim(folder, force=force)
    tokens = tokens or (None if own else DEFAULT_TOKENS)
    return long.generate(folder, seed=seed, count=count, tokens=tokens, measure=measure, own=own) + notes


def generate_questions(
    folder: Path,
    seed: int,
    count: int,
    *,
    source: Path | str,
    types: Sequence[str] = (),
    exclude: Sequence[str] = (),
    parts: FileParts | None = None,
    force: bool = False,
) -> list[str]:
    from table_evals.generators.questions import generation

    _check_count(count)
    server = server_address(str(source), "--from")
    if server is None:
        _check_apart(Path(source), folder)
    wanted = generation.Wanted(seed, count, types, exclude, parts or FileParts())
    return generation.generate(folder, server or Path(source), wanted, force=force)


def cached_set(kind: str, seed: int, count: int | None, tokens: int | None) -> Path:
    """Return a task's set. No ordinary seed of `generate` gives it, so no model was trained on it by accident.

    Lengths come from the built-in estimate, never from the model's tokenizer, so all models get the same set.
    """
    seed += _OF_TASKS
    count = count or DEFAULT_COUNTS[kind]
    tokens = tokens if kind == "long" else None
    folder = cache_folder() / "generated" / f"{kind}-{digest([writer.GENERATOR_VERSION, seed, count, tokens])}"
    with once(folder) as needed:
        if needed and kind == "hct":
            generate_hct(folder, seed, count, force=True)
        elif needed:
            generate_long(folder, seed, count, tokens=tokens, force=True)
    return folder
