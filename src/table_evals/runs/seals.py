"""The checksum of a line in a sample log. It covers all that is scored: the question, the gold and the transcript."""

import json
from collections.abc import Mapping
from typing import Any

from table_evals.data.files import digest
from table_evals.runtime.transcript import FORMAT_VERSION, Transcript


def _checksum(doc: Mapping[str, Any], transcript: Transcript) -> str:
    return digest([doc, {name: value for name, value in transcript.items() if name != "checksum"}], 16)


def sealed(doc: Mapping[str, Any], transcript: Transcript) -> str:
    """Return a transcript as it is logged."""
    outcome = json.loads(json.dumps(transcript["outcome"]))  # as it will be read: JSON's keys are texts
    current = transcript | {"format": FORMAT_VERSION, "outcome": outcome}
    return json.dumps(current | {"checksum": _checksum(doc, current)}, ensure_ascii=False)


def is_intact(doc: Mapping[str, Any], transcript: Transcript) -> bool:
    """Version 1 had no checksum, so it is taken on trust."""
    if transcript["format"] == 1 and "checksum" not in transcript:
        return True
    return bool(transcript.get("checksum") == _checksum(doc, transcript))
