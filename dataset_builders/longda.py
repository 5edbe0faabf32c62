"""LongDA: 505 queries about 17 U.S. federal surveys. A survey's files are fetched only when a task needs them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from table_evals.answers.units import stated_scale
from table_evals.api import Built, Corpus, DataError, Facet, Question, Turn, choose, to_dataset
from table_evals.data.source import Source
from table_evals.dataset_builders.longda_files import SurveyFiles
from table_evals.files import digest, once
from table_evals.records import read_text
from table_evals.tables.read.csv.tables import read_plain

if TYPE_CHECKING:
    from datasets import Dataset

REPOSITORY = "Yiyang-Ian-Li/LongDA"
COMMIT = "bd03018c5ef3b94abe5f9c7620d9f61be3253b77"
HUB_DATASET = "Yiyang-Ian-Li/LongDA"
HUB_REVISION = "1365b6ab65bba290c83c7bcbb2c9bcb70a79ddd4"
QUERIES = "benchmark.csv"
_BLOB = "ac089f8ab57297dd42c4e8b383043d50c1112f00"
_COLUMNS = ("survey", "source", "internal_id", "query", "answer_structure", "additional_info", "answer")

# The fewest data files and documents that each survey has. Upstream's history leaves out its CSV and
# fixed-width data, so for those surveys only "at least one" is known.
INVENTORY = {
    "ASFIN": (1, 5), "ASPEP": (1, 4), "ASPP": (1, 4), "ATUS": (1, 13), "CPS-ASEC": (2, 3), "GSS": (1, 4),
    "HERD": (1, 1), "NHANES": (72, 80), "NHIS": (1, 4), "NSCG": (1, 14), "NSDUH": (1, 2), "NSFG": (1, 19),
    "NTEWS": (1, 19), "RHFS": (1, 1), "SDR": (1, 12), "SSERF": (1, 1), "STC": (1, 6),
}  # fmt: skip
SURVEYS = {name.lower().replace("-", "_"): name for name in INVENTORY}
CONFIGS = ("all", *SURVEYS)

_PENSIONS = "ASPP_Annual Survey of Public Pensions: 2019"
_INCOME, _POVERTY = (f"CPS-ASEC_{subject} in the United States: 2024" for subject in ("Income", "Poverty"))
# Only ASPP, STC and part of NHANES were recomputed from the data, so there may be more.
GOLD_PROBLEMS = {
    f"{block}_q{number}": problem
    for block, numbers, problem in (
        (_PENSIONS, (4, 6, 7), "asked in millions, but the gold is in billions"),
        (_PENSIONS, (5, 8), "asked in dollars, but the gold is in thousands"),
        (_PENSIONS, (11,), "cannot be computed from the file"),
        (_INCOME, (5,), "the item for White householders is 97030; the publication has 88,010"),
        (_INCOME, (6,), "items 1, 2 and 5 differ from the publication's 60,310, 90,100 and 91,620"),
        (_POVERTY, (17, 18), "shares of a whole that do not add up to 100"),
        ("NSCG_NSF 25-331", (21,), "11091 is a harmless slip for 11,081"),
        ("NTEWS_NSF 25-352", (2, 5, 6, 7), "queries 2 and 5 to 7 contradict each other"),
        (
            "STC_State Government Tax Collections Summary Report: 2020",
            (9,),
            '"other" taxes are undefined; not reproduced',
        ),
    )
    for number in numbers
}
TOLERANCE = 0.05


@dataclass(frozen=True, slots=True, kw_only=True)
class LongdaQuery:
    """What a block knows of a turn, beyond its text and its gold."""

    id: str
    internal_id: str
    answer_structure: str
    additional_info: str
    gold_problem: str | None  # why the gold is doubtful


class LongdaGold(NamedTuple):
    text: str
    tolerance: float = TOLERANCE
    scale: str | None = None  # that its numbers are in, such as "million". None where that is not known


@dataclass(frozen=True, slots=True, kw_only=True)
class Block(Question):
    """One publication's queries, which one agent answers. Each is an item of its own."""

    queries: Sequence[LongdaQuery]
    tolerance: float

    @property
    def survey(self) -> str:
        return str(self.facets["survey"])

    def golds(self) -> list[LongdaGold]:
        return [
            LongdaGold(turn.gold, self.tolerance, stated_scale(f"{query.additional_info} {turn.text}"))
            for query, turn in zip(self.queries, self.turns, strict=True)
        ]

    def gold_for_judge(self, turn: int, written: str) -> str:
        structure = self.queries[turn].answer_structure.strip()
        order = "" if structure == "single_number" else f", in the order {structure}"
        return f"{written}{order}. A number within {100 * self.tolerance:g}% of its value here is right too."

    def item_facets(self, place: int) -> Mapping[str, Facet]:
        is_single = self.queries[place].answer_structure.strip() == "single_number"
        return {**self.facets, "answer_structure": "single_number" if is_single else "list"}

    def item_ids(self) -> list[str]:
        return [query.id for query in self.queries]


class HubSource(Source):
    """The queries come from GitHub, since the Hub's copy of them differs. The surveys are only on the Hub."""

    def url(self, name: str, usual: str | None = None) -> str:
        return super().url(name, f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}/benchmark/{name}")

    def advice(self, name: str) -> str:
        place = self.url(name) if name == QUERIES else f"https://huggingface.co/datasets/{HUB_DATASET}"
        return f"Get it from {place} and put it at $TABLE_EVALS_DATA/longda/{name}" + (
            ", or unset TABLE_EVALS_DATA to download it." if self.local else "."
        )

    def fetch(self, name: str) -> None:
        """Download one survey's folder. huggingface_hub checks sizes, retries and resumes."""
        if not self.may_download:
            return
        from huggingface_hub import HfApi, snapshot_download

        with once(self.root / f".fetched-{HUB_REVISION[:12]}" / name) as needed:
            if not needed:
                return
            try:
                listed = HfApi().list_repo_files(HUB_DATASET, repo_type="dataset", revision=HUB_REVISION)
                wanted = [file for file in listed if file.split("/")[0] == name]
                snapshot_download(
                    HUB_DATASET,
                    repo_type="dataset",
                    revision=HUB_REVISION,
                    allow_patterns=[f"{name}/*"],
                    local_dir=self.root,
                )
            except Exception as error:  # huggingface_hub has many ways to say that the Hub is out of reach
                raise DataError(f"Could not download LongDA's {name}: {error} {self.advice(name)}") from None
            if not wanted or not all((self.root / file).is_file() for file in wanted):
                raise DataError(f"The download of LongDA's {name} is incomplete. Run again. {self.advice(name)}")


def _is_gold(text: str) -> bool:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    items = value if isinstance(value, list) else [value]
    return bool(items) and all(type(item) is int or (type(item) is float and math.isfinite(item)) for item in items)


def block_id(record: Mapping[str, str]) -> str:
    """Return the block of a row of `benchmark.csv`."""
    return f"{record['survey']}_{record['source']}"


def _block(name: str, records: Sequence[Mapping[str, str]], tolerance: float) -> Block:
    queries = []
    for number, record in enumerate(records, 1):
        identifier = record.get("q_id") or f"{name}_q{number}"
        query = LongdaQuery(
            id=identifier,
            internal_id=record["internal_id"],
            answer_structure=record["answer_structure"],
            additional_info=record["additional_info"],
            gold_problem=GOLD_PROBLEMS.get(identifier),
        )
        queries.append(query)
    return Block(
        id=name,
        cluster=name,
        turns=[Turn(record["query"], record["answer"]) for record in records],
        facets={"survey": records[0]["survey"], "source": records[0]["source"]},
        queries=queries,
        tolerance=tolerance,
    )


def to_blocks(records: Sequence[Mapping[str, str]], where: object, tolerance: float = TOLERANCE) -> list[Block]:
    """Check, number and group the rows of `benchmark.csv`, or of a run's `answers_progress.csv`."""
    missing = [name for name in _COLUMNS if records and name not in records[0]]
    if missing:
        raise DataError(f"{where} lacks the column {missing[0]}. It needs: {', '.join(_COLUMNS)}.")
    grouped: dict[str, list[Mapping[str, str]]] = {}
    for line, record in enumerate(records, 2):
        if not _is_gold(record["answer"]):
            raise DataError(f"{where}, row {line}: the gold {record['answer']!r} is not a number or a list of numbers.")
        grouped.setdefault(block_id(record), []).append(record)
    return [_block(name, members, tolerance) for name, members in grouped.items()]


def _survey_files(source: HubSource, survey: str) -> SurveyFiles:
    if survey in INVENTORY:
        source.fetch(survey)
    files = SurveyFiles(source.root, survey)
    if "/" in survey or ".." in survey or not files.paths:
        raise DataError(f"LongDA's survey {survey} is missing from {source.root}. {source.advice(survey)}")
    have, least = (len(files.listed("data")), len(files.listed("docs"))), INVENTORY.get(survey, (1, 0))
    if have[0] < least[0] or have[1] < least[1]:
        source.mark(
            f"partial-{survey}",
            f"LongDA's survey {survey} is only partly present in {source.root}: {have[0]} data files and {have[1]} "
            f"documents, of at least {least[0]} and {least[1]}. Queries that need the rest will score 0.",
        )
    return files


class Surveys:
    """Fetches each survey's files when they are first needed."""

    def __init__(self, source: HubSource) -> None:
        self._source = source
        self._files: dict[str, SurveyFiles] = {}
        self._sizes: dict[str, list[int]] = {}

    def files(self, survey: str) -> SurveyFiles:
        if survey not in self._files:
            self._files[survey] = _survey_files(self._source, survey)
            self._sizes[survey] = self._files[survey].sizes()
        return self._files[survey]

    @property
    def revision(self) -> str:
        """The queries' revision, with a checksum of the files that have been used."""
        return f"{self._source.revision}+{digest(self._sizes, 8)}" if self._sizes else self._source.revision


@dataclass(frozen=True, kw_only=True)
class SurveyCorpus(Corpus[Block]):
    surveys: Surveys


def _of_survey(blocks: Sequence[Block], config: str) -> list[Block]:
    return [block for block in blocks if config == "all" or block.survey == SURVEYS[config]]


def load(survey: str = "all", tolerance: float = TOLERANCE) -> SurveyCorpus:
    """Return the blocks of one survey, or of all."""
    config = choose("survey", survey.lower().replace("-", "_"), CONFIGS)
    source = HubSource("longda", REPOSITORY, COMMIT, {QUERIES: _BLOB})
    path = source.get(QUERIES)
    header, *lines = read_plain(read_text(path), QUERIES, path).rows
    blocks = to_blocks([dict(zip(header, line, strict=True)) for line in lines], path, tolerance)
    blocks = _of_survey(blocks, config)
    if not blocks:
        raise DataError(f"{path} has no query for the survey {survey}. {source.advice(QUERIES)}")
    return SurveyCorpus(questions=blocks, revision=source.revision, pinned=True, surveys=Surveys(source))


def rows(blocks: Sequence[Block]) -> "Dataset":
    """Return a dataset with a row for each query."""
    found = [
        {
            "id": query.id,
            "block": block.id,
            "reference": turn.gold,
            **block.facets,
            "internal_id": query.internal_id,
            "query": turn.text,
            "answer_structure": query.answer_structure,
            "additional_info": query.additional_info,
            "gold_problem": query.gold_problem,
        }
        for block in blocks
        for query, turn in zip(block.queries, block.turns, strict=True)
    ]
    return to_dataset(found)


def build(configs: Sequence[str]) -> Built:
    """Return the queries of each survey that has any. The surveys' files are not copied."""
    corpus = load()
    parts = {name: _of_survey(corpus.questions, name) for name in configs}
    return Built({name: {"test": rows(blocks)} for name, blocks in parts.items() if blocks}, corpus.revision)
