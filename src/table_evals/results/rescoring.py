"""Scores sample logs again, under today's rules, and says what a result lacks."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from table_evals.api import Definition, Item, Transcript
from table_evals.api.judging import DISAGREES, UNSCORED
from table_evals.core.grading import cautions, grade
from table_evals.results import checksums, signature, usage
from table_evals.results.early_stop import EarlyStop
from table_evals.results.logs import Log
from table_evals.results.result import AS_RUN, Rescored, Result
from table_evals.results.shards import ShardLog, Sweep, sweeps_of


@dataclass(frozen=True, slots=True, kw_only=True)
class _Graded:
    definition: Definition
    items: list[Item]
    transcript: Transcript[Any]
    is_intact: bool
    is_rescored: bool  # under another value of an option than its run's


def _without_texts(transcript: Transcript[Any]) -> Transcript[Any]:
    """Keep what `cautions` needs of each reply: whether it is blank, and whether two are alike."""
    replies = [replace(reply, text=reply.text.strip()[:1], raw=str(hash(reply.raw))) for reply in transcript.replies]
    return replace(transcript, replies=replies, repeats=list(map(_without_texts, transcript.repeats)))


def _graded(found: Log, rescored: Rescored) -> Iterator[_Graded]:
    for sample in found.samples():
        question = sample.definition.rescored(sample.question, rescored)
        yield _Graded(
            definition=sample.definition,
            items=grade(sample.definition, question, sample.transcript),
            transcript=_without_texts(sample.transcript),
            is_intact=checksums.is_intact(sample.line["doc"], sample.recording),
            is_rescored=question is not sample.question and question != sample.question,
        )


def _note_gaps(result: Result, logs: Sequence[Log], ids: Sequence[str], fields: dict[str, str]) -> None:
    first = logs[0]
    if first.shard:
        total = first.shard[1]
        have = {found.shard for found in logs}
        if missing := [f"{n}/{total}" for n in range(1, total + 1) if (n, total) not in have]:
            place = os.path.relpath(result.place)
            result.gaps.append(f"missing shard {', '.join(missing)}")
            result.warn(f"{first.task}: {result.gaps[-1]}. The scores are for the shards in {place} only.")
    if first.results_lost:  # which alone says how many items and shards there should be
        result.gaps.append("its results file is lost, so it may not be whole")
    expected = int((fields.get(signature.ESTIMATE_FROM) or fields.get("items", "0")).partition("-")[0])
    if len(ids) < expected:
        result.gaps.append(f"only {len(ids):,} of {expected:,} items")
        result.warn(f"{first.task}: only {len(ids):,} of the run's {expected:,} items are here.")
        fields["items"] = f"{signature.items(ids)}-of-{expected}"


def _note_stop(result: Result, stop: EarlyStop) -> None:
    result.stops = [stop]
    result.notes.append(stop.describe(result.task))
    for item in result.items:
        item.weight = stop.planned / stop.items


def _note_rules(result: Result, fields: dict[str, str]) -> None:
    applied = signature.rule_sets(result.definition)["scorers"]
    if fields and fields.get("scorers") != applied:
        result.notes.append(
            f"The run used earlier scorers. These figures are by today's ({applied}), so lm-eval's results file may "
            "have others."
        )
    fields["scorers"] = applied


def _lacks_a_verdict(graded: _Graded) -> bool:
    """Say whether a reply is unscored though the judge gave every verdict that it was asked for."""
    judging = graded.definition.judging
    assert judging
    verdicts = (verdict for sample in graded.transcript.samples for verdict in sample.verdicts)
    return any(item.scores.get(UNSCORED) for item in graded.items) and not any(map(judging.is_unreadable, verdicts))


def _drop_verdicts(result: Result, fields: dict[str, str]) -> None:
    assert result.definition.judging
    judged = {DISAGREES, *(metric.name for metric in result.definition.judging.metrics)}
    for item in result.items:
        item.scores = {name: value for name, value in item.scores.items() if name not in judged}
    fields.pop("judge_prompt", None)
    if result.definition.judge:
        fields["judge"] = "none"
    else:
        fields.pop("judge", None)


def _note_verdicts(result: Result, graded: Sequence[_Graded], fields: dict[str, str]) -> None:
    transcripts = [one.transcript for one in graded]
    judges = {(one.verdicts[0].judge, one.verdicts[0].prompt) if one.verdicts else None for one in transcripts}
    if len(judges) > 1 and result.definition.judging:
        cause = "only some items are judged" if None in judges else "its items had different judges"
        result.warn(f"{result.task}: {cause}, so no judge metric is shown. Run `table-evals judge`.")
        _drop_verdicts(result, fields)
    elif result.is_judged_beside and any(one.is_rescored for one in graded):
        result.notes.append("Its verdicts were given under the run's own options, so no judge metric is shown.")
        _drop_verdicts(result, fields)
    elif result.is_judged_beside and any(map(_lacks_a_verdict, graded)):
        result.warn(
            f"{result.task}: today's rules fail replies that passed when the run was judged. They have no verdict, "
            f"and count in `{UNSCORED}`. Run `table-evals judge` again."
        )


def _result(sweep: Sweep, rescored: Rescored) -> Result | None:
    """Score one task's log, or merge its shards."""
    logs = [found.log for found in sweep]
    first = logs[0]
    graded = {one.items[0].id: one for found in logs for one in _graded(found, rescored)}
    if not graded:
        return None
    transcripts = [one.transcript for one in graded.values()]
    definition = next(iter(graded.values())).definition
    result = Result(
        source=sweep[0].source,
        place=os.path.commonpath([found.path.absolute().parent for found in logs]),
        model=first.model,
        task=first.task,
        definition=definition,
        items=[item for one in graded.values() for item in one.items],
        step=first.step,
        notes=cautions(definition, transcripts),
        spec=first.spec,
        options=first.options,
        estimated_tokens=any(reply.estimated for one in transcripts if one.has_tokens for reply in one.replies),
        usage=usage.of_shards([found.usage for found in logs]),
        absent=list(dict.fromkeys(task for found in logs for task in found.absent)),
        has_old_weights=any(found.has_old_weights for found in logs),
        altered=sum(not one.is_intact for one in graded.values()),
    )
    if first.stop:
        _note_stop(result, first.stop)
    fields = signature.read(first.signature)
    fields.pop("shard", None)
    _note_gaps(result, logs, list(graded), fields)
    if not first.signature:
        result.warn(f"{first.task}: there is no readable results file beside the samples, so its settings are unknown.")
    if result.altered:
        result.warn(
            f"{first.task}: samples that fail their checksum, so were changed after the run: {result.altered:,}."
        )
    result.note_data(fields.get("data", ""))
    _note_rules(result, fields)
    _note_verdicts(result, list(graded.values()), fields)
    result.identity = replace(first.identity, signature=signature.write(fields))
    return result


def read_logs(found: Sequence[tuple[str, Log]], rescored: Rescored = AS_RUN) -> list[Result]:
    """Return a result per task. Each log comes with the path that the user gave for it."""
    results = []
    empty = []  # an empty shard is in order, but an empty log of a whole task is one that was never filled
    for sweep in sweeps_of([ShardLog(*pair) for pair in found]):
        if result := _result(sweep, rescored):
            results.append(result)
        elif not sweep[0].log.shard:
            empty.append(sweep[0].log)
    told = set()
    for result in results:
        result.absent += (one.task for one in empty if str(one.path.absolute().parent) == result.place)
        if note := result.absent and f"The run did not finish. These tasks are missing: {', '.join(result.absent)}.":
            if (result.place, note) in told:
                result.notes.append(note)
            else:
                result.warn(note)
            told.add((result.place, note))
    return results
