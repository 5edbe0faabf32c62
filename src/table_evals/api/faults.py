"""What can go wrong with a reply. Every task counts each of these."""

from collections.abc import Sequence

from table_evals.answers.thinking import without_thinking
from table_evals.api.scores import Answer, Metric
from table_evals.runtime.episode import Reply

LONGER_WINDOW = (
    "Many models can take a longer window than their default, by YaRN scaling: on vLLM, give max_model_len and "
    "hf_overrides, as docs/running.md shows under 'A longer context window'."
)


def fault(name: str) -> Metric:
    """Return a metric that is the share of the items to which something bad happened."""
    return Metric(name, "share", higher_is_better=False)


FAULTS = (fault("too_long"), fault("unfinished"), fault("failed"), fault("refused"), fault("reply_cut"))
UNMARKED = fault("unmarked")  # the reply was prose with no marked answer, though the prompt asked for one


def faults_of(replies: Sequence[Reply]) -> list[str]:
    """Return the names of the faults that any of the replies has."""
    names = [reply.status for reply in replies if reply.status != "ok"]
    return [*names, "reply_cut"] if any(reply.cut for reply in replies) else [*names]


def problem_of(replies: Sequence[Reply]) -> str:
    """Return why the model gave no usable reply, or nothing if it did."""
    for reply in replies:
        if reply.status == "unfinished":
            return "the reasoning never ended"
        if reply.status != "ok":
            return f"{reply.status.replace('_', ' ')}: {reply.error}"
    return ""


def answer_in(replies: Sequence[Reply]) -> Answer:
    """Return the last of a turn's replies as its answer, with the faults of them all."""
    return Answer(without_thinking(replies[-1].text), faults=faults_of(replies), problem=problem_of(replies))
