"""The contract that every benchmark keeps. A plug-in's own tests call `check_benchmark`.

It needs no model and no network beyond the benchmark's own data.
"""

import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from table_evals.api import Answer, Definition, Question
from table_evals.api.datasets import Columns
from table_evals.core import registry
from table_evals.core.grading import aggregate, checked_score, given_to, score_answers
from table_evals.core.task import Task
from table_evals.errors import TableEvalsError, first_few
from table_evals.hub.datasets import datasets_of, with_messages
from table_evals.hub.rewards import reward
from table_evals.results.reading import read
from table_evals.results.summary import summarise

_WRONG = "zzz"  # a reply that answers no question


class BrokenContract(TableEvalsError, AssertionError):
    """A benchmark does not keep the contract. The message lists each way."""


def _close(first: float | None, second: float | None) -> bool:
    return first is not None and second is not None and math.isclose(first, second, abs_tol=1e-9)


def _gold_replies(task: Task, question: Question) -> list[str]:
    return [task.definition.write_gold(turn.gold) for turn in question.turns]


def _gold_answers(task: Task, question: Question) -> list[Answer]:
    answers = map(Answer, _gold_replies(task, question))
    return [task.definition.executed(*pair, task.options) for pair in zip(answers, question.golds(), strict=True)]


def _golds_score_one(task: Task) -> Iterator[str]:
    definition = task.definition
    headline = definition.headline[1]
    right = []
    wrong = []
    for question in task.questions:
        right += score_answers(definition, question, _gold_answers(task, question))
        wrong += score_answers(definition, question, [Answer("")] * len(question.turns))
    lost = [item for item in right if not _close(item.scores[headline], 1)]
    if lost:
        yield (
            f"the gold does not score 1 in {headline} for {len(lost):,} of {len(right):,} items "
            f"({first_few([item.id for item in lost])}). The first got {lost[0].scores[headline]} for the reply "
            f"{lost[0].turns[0].reply[:80]!r}. Mend the scorer, or give the definition a `write_gold`"
        )
    left_out = [item.id for item in wrong if item.scores[headline] is None]
    if left_out:
        yield f"an empty reply is left out of {headline}, where it must count as wrong ({first_few(left_out)})"
    has_gold = {item.id for item in right if all(turn.reply.strip() for turn in item.turns)}
    lucky = [item.id for item in wrong if item.scores[headline] and item.id in has_gold]
    if lucky:
        yield f"an empty reply scores above 0 in {headline} for {len(lucky):,} items ({first_few(lucky)})"
    unread = [item.id for item in right if item.id in has_gold and not item.scores[definition.answered]]
    if len(unread) == len(right):
        yield "no right reply counts as answered. Give `Score` the answer that was read, as its second value"
    metric = definition.scorers["corrected"].metrics[0]
    if not lost and not _close(aggregate(right, metric), 1):
        yield f"the golds' total in {headline} is {aggregate(right, metric)}, and not 1. Check `from_sums`"


def _reward_differs(definition: Definition, row: Columns, gold: object, reply: str) -> str | None:
    """Return how the reward differs from the task's score on one reply, if it does."""
    scorer = definition.scorers["corrected"]
    answer = given_to("corrected", scorer, definition.executed(Answer(reply), gold))
    scored = checked_score(definition, "corrected", answer, gold).values[definition.reward_metric] or 0
    columns = {name: [row[name]] for name in definition.reward.columns}
    (rewarded,) = reward(definition.reward_name)(completions=[reply], reference=[row["reference"]], **columns)
    if _close(rewarded, scored):
        return None
    return f"the reward is {rewarded} and the task's score {scored} for {row['id']} and the reply {reply!r}"


def _metric_differs(definition: Definition, row: Columns, gold: object, reply: str) -> str | None:
    """Return how the derived metric differs from the task's scorers on one reply, if it does."""
    columns = {name: row[name] for name in definition.reward.columns}
    rebuilt = definition.reward.gold(row["reference"], columns)
    for rules, scorer in definition.scorers.items():
        answer = scorer.read(reply, rules)
        ours, its = (checked_score(definition, rules, answer, one).values for one in (gold, rebuilt))
        if ours != its:
            return f"the metric gives {dict(its)} and the task {dict(ours)} for {row['id']} and the reply {reply!r}"
    return None


def _dataset_agrees(task: Task, limit: int) -> Iterator[str]:
    """Check the reward and the messages on rows from all over the dataset."""
    definition = task.definition
    dataset = datasets_of(definition).rows(task.method)
    ids = [item_id for question in task.questions for item_id in question.item_ids()]
    if "reference" not in dataset.column_names or "id" not in dataset.column_names or list(dataset["id"]) != ids:
        yield "the dataset must have a row for each item, in order, with its `id` and `reference`"
        return
    rows = with_messages(dataset.select(range(0, len(ids), math.ceil(len(ids) / limit))), task).flatten_indices()
    first_turns = {
        item_id: (question, question.golds()[places[0]], question.turns[places[0]].gold)
        for question in task.questions
        for item_id, places in question.items(range(len(question.turns)))
    }
    other = _WRONG
    for row in rows:
        question, gold, text = first_turns[row["id"]]
        own = definition.write_gold(text)
        for reply in (own, other, "", f"{own} {_WRONG}"):
            difference = None if definition.reward.obstacle else _reward_differs(definition, row, gold, reply)
            if difference:
                yield difference
                return
            difference = None if definition.evaluate_metrics else _metric_differs(definition, row, gold, reply)
            if difference:
                yield f"{difference}. `Reward.gold` must build all that `Question.golds` gives"
                return
        other = own
        if definition.method.shows_tables and not _shows_tables(task, question, row["messages"]):
            yield f"the `messages` of {row['id']} hold neither its tables nor their image. Check the templates"
            return


def _shows_tables(task: Task, question: Question, messages: Sequence[Mapping[str, object]]) -> bool:
    contents = [message["content"] for message in messages]
    if task.method.image(question):
        parts = [part for content in contents if isinstance(content, list) for part in content]
        return any(part["type"] == "image" and part["url"] for part in parts)
    tables = task.method.tables(question)
    return bool(tables.strip()) and any(tables in str(content) for content in contents)


def _log_scores_again(task: Task, options: Mapping[str, object], limit: int) -> Iterator[str]:
    """Run the task in lm-eval, with every second question answered wrongly, so that the figures could differ."""
    from table_evals.harness.scripted import run_scripted

    wrong = {question.id for question in task.questions[1::2]}

    def script(question: Question) -> Sequence[str]:
        answers = _gold_replies(task, question)
        return task.method.perfect_replies(question, [repr(_WRONG)] * len(answers) if question.id in wrong else answers)

    with tempfile.TemporaryDirectory(prefix="table-evals-contract-") as folder:
        figures = run_scripted(task.spec.name, options, script, limit, Path(folder))
        (result,) = read([folder])
    again = {name: figure.value for name, figure in summarise(result).overall.metrics.items()}
    for name in dict.fromkeys([*figures, *again]):
        if not _close(figures.get(name), again.get(name)):
            yield f"lm-eval gave {figures.get(name)} for {name}, and its log scores {again.get(name)}"
    judged = task.definition.judge.metrics if task.definition.judge else ()
    absent = [metric.name for metric in task.definition.metrics if metric not in judged and metric.name not in figures]
    if absent:
        yield f"the run lacks the metrics {', '.join(absent)}"
    right = {item_id for one in task.questions if one.id not in wrong for item_id in one.item_ids()}
    lost = [item for item in result.items if item.id in right and not _close(item.scores[result.headline[1]], 1)]
    if lost:
        yield f"a run that replies with the gold does not score 1 for {lost[0].id}: {lost[0].reason}"


def check_benchmark(
    benchmark: Definition | str,
    *,
    tasks: Sequence[str] = (),
    options: Mapping[str, object] | None = None,
    limit: int = 20,
) -> None:
    """Raise `BrokenContract`, an `AssertionError`, unless each of these holds for each task, or for those in `tasks`.

    - Its ids are unique.
    - Each gold, written as a reply, scores 1 under the `corrected` rules, and an empty reply counts as wrong.
    - The reward and the metric equal the task's score.
    - A run's log scores again to the figures that lm-eval gave.
    - The dataset's `messages` hold the table, or its image.

    The first two are checked on every question, and the others on `limit` of them. `benchmark` is a name, or a
    definition, which need not be installed. `options` are for every task.
    """
    definition = registry.definition(benchmark) if isinstance(benchmark, str) else benchmark
    specs = {spec.name: spec for spec in definition.tasks}
    faults = []
    with registry.registered(definition):
        for name in tasks or specs:
            spec = specs[registry.known(f"task of {definition.name}", name, specs)]
            try:
                task = Task(definition, spec, options)
                task.check(task.questions)
                if not task.questions:
                    raise TableEvalsError("it has no question")
                found = [*_golds_score_one(task), *_dataset_agrees(task, limit)]
                found += _log_scores_again(task, options or {}, limit)
            except TableEvalsError as error:
                found = [str(error).rstrip(".")]
            faults += [f"- {name}: {fault}." for fault in found]
    if faults:
        raise BrokenContract("\n".join([f"{definition.name} does not keep the contract:", *faults]))
