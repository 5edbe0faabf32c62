"""The main table of LongTableBench's paper, and the scores that it publishes."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from table_evals.answers.averages import mean
from table_evals.api import Means, PaperTable, Published, PublishedScore, Ranking, SignatureFields

RELEASE_SIZE = 6671  # its records in all seven formats
PUBLISHED = Path(__file__).with_name("published.csv")
_SOURCE = "Li et al., Findings of EMNLP 2025, CC BY 4.0"
_ROUGHLY = (
    "Only roughly comparable: table-evals uses its own prompt wording, and the release has 953 records where the paper "
    "used 850. The release has no known checksum, so only its numbers of records are checked."
)


def _columns(by: Means) -> dict[str, float]:
    formats = by["format"].values()
    across = mean(formats)
    return {
        **by["question_type"],
        "avg": mean(by["length"].values()),
        **by["format"],
        "format_avg": across,
        "format_range": 100 * (max(formats) - min(formats)) / across if across else 0.0,
        **by["length"],
        **{f"{label}_turn": value for label, value in by["turns"].items()},
        **{f"{label}_table": value for label, value in by["tables"].items()},
    }


def _obstacle(items: int, signatures: Sequence[Mapping[str, str]]) -> str | None:
    if any("unpinned" in fields.get("data", "") for fields in signatures):
        return "its data is not the official release"
    if items != RELEASE_SIZE:
        return f"it has {items:,} of the {RELEASE_SIZE:,} records of all 21 tasks"
    if any(one.get("rendering", "paper") != "paper" or one.get("history", "own") != "own" for one in signatures):
        return "it does not use the paper's rendering and history"
    if any(not {"method", "shots", "perturb"}.isdisjoint(fields) for fields in signatures):
        return "it has a method, examples or a perturbation that the published runs did not"
    return None


def _averages() -> list[PublishedScore]:
    with PUBLISHED.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [
        PublishedScore("longtablebench", row["model"], "f1", round(float(row["avg"]) / 100, 4), _SOURCE) for row in rows
    ]


def _differences(signed: SignatureFields) -> list[str]:
    is_theirs = signed.get("rendering", "paper") == "paper" and signed.get("history", "own") == "own"
    return [] if is_theirs else ["It does not use the paper's rendering and history."]


PUBLISHED_AVERAGES = Published(
    scores=_averages, items={"longtablebench": RELEASE_SIZE}, differences=_differences, caveat=_ROUGHLY, window=128_000
)
PAPER_TABLE = PaperTable(
    columns=_columns,
    measure="F1",
    grid=("format", "length"),
    percentages=["format_range"],
    ranking=Ranking(
        file=PUBLISHED,
        column="avg",
        obstacle=_obstacle,
        caveat=f"{_ROUGHLY} Published figures: {_SOURCE}.",
    ),
)
