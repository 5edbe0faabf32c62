"""Checks that a file's predictions still belong to their ids, where its records say which question each answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from table_evals.api import Question
from table_evals.errors import InputError, first_few


def _plain(text: str) -> str:
    return " ".join(text.split()).casefold()


def _wordings(questions: Sequence[Question]) -> dict[str, set[str]]:
    """Return what each item asks, by its id: each of its turns, and the first as a prompt asks it."""
    found = {}
    for question in questions:
        for place, (item_id, turns) in enumerate(question.items(question.turns)):
            found[item_id] = {_plain(turn.text) for turn in turns}
            if place == 0:
                found[item_id].add(_plain(question.asked()))
    return found


def reworded_ids(path: Path, stated: Mapping[str, str], questions: Sequence[Question]) -> list[str]:
    """Return the ids whose `stated` question is not the task's. Refuse the file if any question has changed its id.

    A record may hold a whole prompt, so one that contains its item's question is in order.
    """
    wordings = _wordings(questions)
    id_in_task = {text: item_id for item_id, texts in wordings.items() for text in texts}
    in_file = {item_id: _plain(text) for item_id, text in stated.items()}
    id_in_file = {text: item_id for item_id, text in in_file.items() if text not in wordings.get(item_id, ())}
    moved = {}  # from its id in the file to its id in the task
    reworded = []
    for item_id, text in in_file.items():
        own = wordings.get(item_id)
        if own is None or text in own:
            continue
        elsewhere = next((id_in_file[wording] for wording in sorted(own) if wording in id_in_file), None)
        if text in id_in_task:
            moved[item_id] = id_in_task[text]
        elif elsewhere:
            moved[elsewhere] = item_id
        elif not any(wording in text for wording in own):
            reworded.append(item_id)
    if moved:
        old, new = next(iter(moved.items()))
        raise InputError(
            f"{path}: the `question` of some records now has another id ({first_few(list(moved))}). "
            f"{stated[old][:80]!r} has the id {old} in the file, and {new} in the task. A question with no `id` is "
            "numbered by its place, so its id changes when its set is reordered, or a question is added or removed. "
            "Score against the set as it was, or give each question the `id` that it has in this file."
        )
    return reworded
