"""A benchmark outside lm-eval: its dataset, its reward, its `evaluate` metrics and its fine-tuning data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from table_evals.answers import golds
from table_evals.api.method import Method
from table_evals.api.tasks import TaskSpec

if TYPE_CHECKING:
    from datasets import Dataset

Columns = Mapping[str, object]  # one row of a dataset
ONE_SPLIT = ("all", "test")  # the names that `load_dataset` takes for a benchmark that has only a test set


class Asked(NamedTuple):
    """The task whose questions a dataset holds."""

    spec: TaskSpec
    options: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Built:
    """What `table-evals build` writes."""

    datasets: Mapping[str, Mapping[str, "Dataset"]]  # by configuration, then by split
    revision: str
    extra_files: Mapping[str, str] = field(default_factory=dict)  # each text by its file's name


@dataclass(frozen=True, slots=True, kw_only=True)
class Datasets:
    """A dataset with its own columns and configurations. Without one, each task is a configuration."""

    configs: Sequence[str]  # the default comes first. With none, the configuration is the user's folder
    ask: Callable[..., Asked]  # gets the configuration, the split, and any of `arguments` by name
    rows: Callable[[Method[Any]], "Dataset"]  # one for each item, with at least `id` and `reference`
    arguments: Sequence[str] = ()  # that `load_dataset` takes
    synonyms: Mapping[str, str] = field(default_factory=dict)  # other names of configurations
    build: Callable[..., Built] | None = None  # gets some configurations, and `format` if it has that parameter
    card: Path | None = None  # Markdown with a YAML header, for the Hub


def _as_text(value: object, columns: Columns) -> str:
    return golds.as_json(value, golds.REWARDS_GOLD)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reward:
    """How `table_evals.reward` gives a completion its `corrected` score."""

    name: str = ""  # by default the benchmark's
    # Turns a user's gold, of any ordinary type, into what `Question.golds` would give. It also gets `columns`.
    gold: Callable[[Any, Columns], Any] = _as_text
    columns: Sequence[str] = ()  # of the dataset, which a trainer passes on
    # Gets a question and a turn's place, where those columns differ by turn. By default they are the item's.
    columns_of_turn: Callable[[Any, int], Columns] | None = None
    # A quicker way to that score, where the scorer does much else. It gets what the scorer gets.
    score: Callable[..., float] | None = None
    metric: str = ""  # the `corrected` metric that it gives. By default the headline
    obstacle: str = ""  # why there is no reward, as where only a whole corpus has a score


@dataclass(frozen=True, slots=True, kw_only=True)
class MetricSpec:
    """An `evaluate` metric with inputs or outputs of its own. Without one, the benchmark's scorers are its metric."""

    name: str
    description: str
    citation: str
    # Gets the predictions and the references as text, and by name the other `inputs` and the user's arguments, such
    # as `rules`. Its docstring is the metric's help. Without it, the metric gives what the scorers give.
    compute: Callable[..., Mapping[str, object]] | None = None
    inputs: Sequence[str] = ("predictions", "references")
    example: tuple[str, str] = ("", "")  # a prediction and a reference, for the page of its Space
    # Writes an input of any ordinary type as text. It also gets the input's name, for an error.
    as_text: Callable[[Any, str], str] = golds.as_json
    write_value: Callable[[Any], str | None] | None = None  # writes a prediction, where that differs from `as_text`
    # If true, users give `judge` and perhaps `judge_prompt`. `compute` gets `get_verdicts`, a function of cases.
    needs_judge: bool = False


class Example(NamedTuple):
    """A solved question, for fine-tuning."""

    split: str
    id: str
    cluster: str
    system: str
    turns: Sequence[tuple[str, str]]  # each user message with its reply
    image: bytes | None = None


class TrainingSet(NamedTuple):
    """One dataset of `table-evals export`. No table of its training split may be in another split."""

    name: str
    examples: Iterable[Example]
    has_dialogues: bool = False
    epochs: int = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Export:
    """What a user asked `table-evals export` for."""

    subsets: Sequence[str]
    folder: Path | None  # of their own data
    format: str | None
    notes: list[str]  # to which a benchmark adds what the user should know
    load: Callable[[TaskSpec, Mapping[str, object]], Method[Any]]  # one of its tasks, under some options


def to_dataset(rows: Sequence[Columns], **kinds: Any) -> "Dataset":
    """Return a dataset with declared features. A column is text unless `kinds` names its type, or a list of one."""
    import datasets

    def feature(kind: Any) -> Any:
        if isinstance(kind, list):
            return [feature(kind[0])]
        return datasets.Image() if kind == "image" else datasets.Value(kind)

    features = datasets.Features({name: feature(kinds.get(name, "string")) for name in rows[0]})
    return datasets.Dataset.from_list(list(rows), features=features)


def question_rows(method: Method[Any], more: Callable[[Any], Columns] | None = None, **kinds: Any) -> "Dataset":
    """Return a row for each item of a task, with its tables as the prompt shows them.

    `question` and `reference` are the first turn's. `more` gives a question's other columns, and `kinds` their types.
    """
    rows = []
    for question in method.corpus.questions:
        image = method.image(question)
        shown = {"image": {"bytes": image}} if image else {"table": method.tables(question)}
        asked = [turn._replace(gold=gold) for turn, gold in zip(question.turns, question.references(), strict=True)]
        for item_id, turns in question.items(asked):
            row = {
                "id": item_id,
                "question": turns[0].text,
                "reference": turns[0].gold,
                "questions": [turn.text for turn in turns],
                "references": [turn.gold for turn in turns],
            }
            rows.append({**row, **(more(question) if more else {}), **shown})
    return to_dataset(rows, questions=["string"], references=["string"], image="image", **kinds)
