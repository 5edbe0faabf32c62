"""Finds replies that were cut inside their thinking, where only a run's other replies can show that.

A server may hide its template. If that opens the thinking, a cut reply has no mark at all, and looks like an answer.
"""

from collections.abc import Sequence

from table_evals.runtime.transcript import Recording, replies
from table_evals.scoring.reasoning import lacks_its_opening, split_thinking


def cut_while_thinking(transcripts: Sequence[Recording], closing_tag: str | None) -> list[int]:
    """Return the places of the transcripts with such a reply, if most whole replies close thinking that none opens."""
    if not any(step.get("cut") for transcript in transcripts for step in transcript["steps"]):
        return []
    votes = []
    places = []
    for place, transcript in enumerate(transcripts):
        for reply in replies(transcript):
            if reply.status != "ok" or not reply.raw.strip():
                continue
            parts = split_thinking(reply.raw, closing_tag)
            if not reply.cut:
                votes.append(lacks_its_opening(parts))
            elif not parts.thinking:
                places.append(place)
    return sorted(set(places)) if 2 * sum(votes) > len(votes) else []
