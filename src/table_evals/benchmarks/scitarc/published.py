"""The scores in SciTaRC's paper, and how a run here differs from theirs."""

from functools import partial
from pathlib import Path

from table_evals.api import Published, SignatureFields, read_published

_JUDGE = "Llama-3.3-70B-Instruct"
_GENERATION = {"max_gen_toks=2048", "repetition_penalty=1.05", "temperature=0.1", "top_p=0.95"}


def _of_the_judge(signed: SignatureFields) -> list[str]:
    judge = signed.get("judge", "none")
    if judge == "none":
        return ["It has no judge_acc yet: see `table-evals judge`."]
    found = [] if _JUDGE.lower() in judge.lower() else [f"The paper's judge is {_JUDGE}, and this one {judge}."]
    prompt = signed.get("judge_prompt")  # the authors' own evaluation files name none
    if prompt and not (prompt.startswith("authors-") and prompt.endswith("-raw")):
        found.append("The judge did not get the authors' prompt as a raw completion.")
    return found


def _differences(signed: SignatureFields) -> list[str]:
    found = []
    if "made_by" not in signed:
        if signed.get("protocol") != "authors" or "unpinned" in signed.get("prompts", ""):
            found.append("The prompts were not the authors'. protocol=authors uses theirs.")
        if signed.get("template") == "chat":
            found.append("The authors' script uses no chat template. One can move exact_match by over ten points.")
        if set(signed.get("generation", "").split(",")) != _GENERATION:
            found.append(f"It had other generation settings than the authors': {signed.get('generation')}.")
    return [*found, *_of_the_judge(signed)]


PUBLISHED = Published(
    scores=partial(read_published, Path(__file__).with_name("published.csv")),
    items={"scitarc_none_language": 371},
    differences=_differences,
)
