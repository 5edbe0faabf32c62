"""The scores that LongDA's authors publish, and how a run here differs from theirs."""

from functools import partial
from pathlib import Path

from table_evals.api import Published, SignatureFields, read_published


def _differences(signed: SignatureFields) -> list[str]:
    if "made_by" in signed:
        return []
    if signed.get("protocol") != "authors":
        return [
            "This run had our instructions, and tools without the faults that cost the published runs answers, above "
            "all lists. protocol=authors restores theirs.",
        ]
    found = ["The frame of the task and the tools' descriptions are in our words, and code runs in a sandbox."]
    if signed.get("agent_config") != "authors" or signed.get("max_steps") != "100":
        found.append("The config or the step limit is not the authors'.")
    if "temperature=" in signed.get("generation", "") or "max_gen_toks=" in signed.get("generation", ""):
        found.append(f"The authors left generation to their provider. This run had {signed['generation']}.")
    return found


PUBLISHED = Published(
    scores=partial(read_published, Path(__file__).with_name("published.csv")),
    items={"longda": 505},
    differences=_differences,
    caveat="The published figures were not checked against the paper's text.",
)
