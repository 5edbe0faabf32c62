"""The checksum of a line in a sample log. It covers all that is scored: the question, the gold and the transcript."""

import json

from table_evals.files import JsonObject, digest
from table_evals.runtime.transcript import FORMAT_VERSION, Recording


def _checksum(doc: JsonObject, transcript: Recording) -> str:
    return digest([doc, {name: value for name, value in transcript.items() if name != "checksum"}], 16)


def with_checksum(doc: JsonObject, transcript: Recording) -> str:
    """Return a transcript as it is logged."""
    outcome = json.loads(json.dumps(transcript["outcome"]))  # as it will be read: JSON's keys are texts
    current = transcript.copy()
    current.update({"format": FORMAT_VERSION, "outcome": outcome})
    return json.dumps({**current, "checksum": _checksum(doc, current)}, ensure_ascii=False)


def is_intact(doc: JsonObject, transcript: Recording) -> bool:
    """Version 1 had no checksum, so it is taken on trust."""
    if transcript["format"] == 1 and "checksum" not in transcript:
        return True
    return bool(transcript.get("checksum") == _checksum(doc, transcript))
