"""From answers to scored items. Runs, logs, files of predictions and the authors' files are all scored here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from table_evals.answers.averages import covered_time, mean, mean_if_any, sums
from table_evals.answers.finder import without_steps
from table_evals.answers.markers import find_markers
from table_evals.answers.structured import is_unmarked
from table_evals.answers.thinking import after_thinking
from table_evals.api.definition import Definition
from table_evals.api.faults import FAULTS, LONGER_WINDOW, UNMARKED, answer_in, faults_of
from table_evals.api.judging import UNSCORED, JudgeCase
from table_evals.api.optional_metrics import LATENCY
from table_evals.api.questions import Question, Turn
from table_evals.api.scores import Answer, Item, Metric, RuleScore, Score, ScoredTurn, Scorer, Step, TurnScoring
from table_evals.api.transcripts import Transcript, Verdict
from table_evals.core import repeats
from table_evals.core.messages import message_text
from table_evals.errors import DefinitionError, InputError
from table_evals.runtime.episode import Reply

_CAUTIONS = {
    "too_long": "had a prompt too long for the context window. It was not cut or answered (`too_long`).",
    "unfinished": "had reasoning that never ended, and so no answer. For more room, raise the context window or the "
    "option `reasoning` (`unfinished`). If a server's model does not think, name its `tokenizer`, which shows that.",
    "failed": "had a request that got no reply. It counts as unanswered, and a rerun asks again (`failed`).",
    "refused": "had a request that the model or its content filter refused. It counts as unanswered (`refused`).",
    "reply_cut": "had a reply that used its whole budget. See --gen_kwargs max_gen_toks=N (`reply_cut`).",
    "truncated": f"had the middle of their tables cut out, to fit the context window (`truncated`). {LONGER_WINDOW}",
    "first_rows": "were shown only the first rows of their tables. Programs ran on all of them (`truncated`).",
    "guessed_header": "had a table whose header was taken to have several rows, from its merged or empty cells.",
    "changed_golds": "had a gold that changed during the run, with the data or the clock. Both results count as right.",
    "shortened": "had their oldest steps or outputs dropped, to fit the context window (`shortened`).",
    "out_of_steps": "used all their tool calls, and gave no answer. `max_steps` allows more (`out_of_steps`).",
    UNSCORED: "got no readable verdict, and count as wrong in the judge's scores. Its requests failed, or it is too "
    "weak (`judge_unscored`).",
    "blank": "had a blank reply, which counts as unanswered.",
}
_ALL_ALIKE = "Each item's samples are all the same. Check that the model samples, and that no cache answers for it."


class _GradedTurn(NamedTuple):
    """One turn under all rule sets."""

    values: dict[str, float | None]
    statistics: dict[str, Sequence[float]]
    shown: ScoredTurn
    scoring: TurnScoring


def given_to(rules: str, scorer: Scorer, answer: Answer) -> Any:
    if rules in answer.extracted:
        return answer.extracted[rules]
    reads_sentences = scorer.takes_question and not scorer.extract
    if reads_sentences and "reply_cut" in answer.faults and is_unmarked(answer.reply):
        return ""  # the sentence at which prose was cut is not its closing one
    needs_the_bare_answer = answer.has_steps and not scorer.finds_answer
    return scorer.read(without_steps(answer.reply) if needs_the_bare_answer else answer.reply, rules)


def checked_score(definition: Definition, rules: str, answer: Any, gold: Any, question: str = "") -> Score:
    """Call a scorer, and refuse a score that would leave an item out of a total, or spoil it, unseen."""
    scorer = definition.scorers[rules]
    score = scorer.score(*scorer.arguments(answer, gold, question))
    try:
        for metric in scorer.metrics:
            value = score.values[metric.name]
            if value is not None and not metric.admits(value):
                raise ValueError(metric.name)
            if value is not None and metric.from_sums and not score.statistics[metric.name]:
                raise ValueError(metric.name)
        if len(score.values) == len(scorer.metrics) and (score.answer is None or isinstance(score.answer, str)):
            return score
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise DefinitionError(
        f"The `{rules}` scorer of {definition.name} returned {score!r}. It must return a Score with a number or None "
        f"for exactly these metrics: {', '.join(metric.name for metric in scorer.metrics)}. A score runs from 0 to 1, "
        "the answer must be text or None, and a metric with `from_sums` needs its statistics."
    )


def case_of(definition: Definition, turn: Turn, answer: Answer) -> JudgeCase:
    """Return a turn as a benchmark's own judge is asked about it."""
    given = {rules: given_to(rules, scorer, answer) for rules, scorer in definition.scorers.items()}
    has_paper_rule = definition.judge and definition.judge.read_as_paper and "paper" in given
    return JudgeCase(turn.text, turn.gold, given["paper" if has_paper_rule else "corrected"], given["corrected"])


def _as_wrong(scorer: Scorer, score: Score) -> dict[str, float]:
    counted = [metric for metric in scorer.metrics if not (metric.by_gold and score.values[metric.name] is None)]
    return {metric.name: 0.0 for metric in counted if metric.kind == "score"}


def _is_unmarked(definition: Definition, answer: Answer) -> bool:
    was_asked = answer.has_steps or definition.answering.asks_for_mark
    is_a_programs = answer.extracted or answer.said
    return was_asked and not is_a_programs and is_unmarked(answer.reply)


def _score_turn(definition: Definition, turn: Turn, gold: Any, answer: Answer, verdict: Verdict | None) -> _GradedTurn:
    values: dict[str, float | None] = {}
    statistics: dict[str, Sequence[float]] = {}
    reasons = []
    by_rules = {}
    for rules, scorer in definition.scorers.items():
        given = given_to(rules, scorer, answer)
        if scorer.for_a_lost_reply and answer.problem and not answer.reply:
            given = scorer.for_a_lost_reply
        score = checked_score(definition, rules, given, gold, turn.text)
        values.update(score.values)
        if score.statistics:
            statistics.update(score.statistics)
        if rules == "corrected":
            read = score.answer
            if answer.problem and not answer.reply:  # a scorer may take silence for an answer, such as "false"
                values.update(_as_wrong(scorer, score))
        by_rules[rules] = RuleScore(given, values[scorer.headline], score.reason)
        if score.reason:
            reasons.append(score.reason)
    values.setdefault(definition.answered, float(read is not None))
    values.setdefault(UNMARKED.name, float(_is_unmarked(definition, answer)))
    if answer.problem:
        reasons = [answer.problem]
    if verdict and definition.judging:
        if definition.judge:
            values.update(definition.judge.scores(case_of(definition, turn, answer), verdict))
        else:
            values.update(definition.judging.scores_beside(_is_right(definition, values), answer, verdict))
        reasons += (f"the judge: {said.strip() or '(nothing)'}" for said in verdict.replies)
    shown = ScoredTurn(turn.text, turn.gold, answer.said or answer.reply, read or "")
    scoring = TurnScoring(gold, by_rules, answer.problem, verdict.replies if verdict else (), "; ".join(reasons))
    return _GradedTurn(values, statistics, shown, scoring)


def _is_right(definition: Definition, values: Mapping[str, float | None]) -> bool | None:
    scorer = definition.scorers["corrected"]
    value = values[scorer.right or scorer.headline]
    return None if value is None else value > 1 - 1e-9


def _as_one(turns: Sequence[_GradedTurn]) -> _GradedTurn:
    """Return a dialogue's scores: the mean of its turns'."""
    values = {name: mean_if_any([turn.values[name] for turn in turns]) for name in turns[0].values}
    names = dict.fromkeys(name for turn in turns for name in turn.statistics)
    statistics: dict[str, Sequence[float]] = {
        name: sums(turn.statistics[name] for turn in turns if turn.values[name] is not None) for name in names
    }
    reason = "; ".join(turn.scoring.reason for turn in turns if turn.scoring.reason)
    return _GradedTurn(values, statistics, turns[0].shown, turns[0].scoring._replace(reason=reason))


def score_answers(
    definition: Definition, question: Question, answers: Sequence[Answer], verdicts: Sequence[Verdict] = ()
) -> list[Item]:
    """Score a question's answers, one for each turn, under each rule set and by any verdicts."""
    turns = []
    for index, (turn, gold, answer) in enumerate(zip(question.turns, question.golds(), answers, strict=True)):
        turns.append(_score_turn(definition, turn, gold, answer, verdicts[index] if verdicts else None))
    items = []
    for place, (item_id, mine) in enumerate(question.items(turns)):
        whole = mine[0] if len(mine) == 1 else _as_one(mine)
        item = Item(
            id=item_id,
            cluster=question.cluster,
            scores=whole.values,
            turns=[turn.shown for turn in mine],
            reason=whole.scoring.reason,
            scorings=[turn.scoring for turn in mine],
            facets=question.item_facets(place),
            statistics=whole.statistics,
            right=[_is_right(definition, turn.values) for turn in mine],
        )
        items.append(item)
    return items


def _is_cut_short(definition: Definition, answer: Answer, shown: ScoredTurn, is_right: bool | None) -> bool:
    """Say whether a reply was cut before an answer. Where none had to be marked, a right one did not need more."""
    if "reply_cut" not in answer.faults or "unfinished" in answer.faults:
        return False
    if not shown.answer:
        return True
    is_marked = bool(answer.extracted) or any(marker.is_sure for marker in find_markers(answer.reply))
    return not is_marked and (bool(definition.answering.label) or not is_right)


def _count_faults(definition: Definition, items: Sequence[Item], question: Question, answers: Sequence[Answer]) -> None:
    for item, (_, mine) in zip(items, question.items(answers), strict=True):
        found = [name for answer in mine for name in set(answer.faults)]
        for metric in FAULTS:
            item.scores[metric.name] = found.count(metric.name) / len(mine)
        if "reply_cut" in found:
            turns = zip(mine, item.turns, item.right, strict=True)
            item.cut_short = sum(_is_cut_short(definition, *turn) for turn in turns) / len(mine)


def _with_every_fault(answers: Sequence[Answer], transcript: Transcript[Any]) -> Sequence[Answer]:
    """A fault that a method's own `answers` gave to no turn is every turn's."""
    told = {name for answer in answers for name in answer.faults}
    if transcript.outcome.shortened:  # a shorter history got past the refusal
        told.add("too_long")
    untold = [name for name in faults_of(transcript.outcome.that_count(transcript.replies)) if name not in told]
    return [answer._replace(faults=[*answer.faults, *untold]) for answer in answers] if untold else answers


def _extracting(definition: Definition) -> list[str]:
    return [rules for rules, scorer in definition.scorers.items() if scorer.extract]


def answer_texts(definition: Definition, question: Question, transcript: Transcript[Any]) -> list[str]:
    """Return the texts that are scored: each turn's reply, or else its answer under each rule set that extracts one."""
    texts = []
    for answer in (one for sample in transcript.samples for one in definition.method.answers(question, sample)):
        extracted = [given_to(rules, definition.scorers[rules], answer) for rules in _extracting(definition)]
        texts += extracted or [answer.reply]
    return texts


def _with_texts(definition: Definition, answers: Sequence[Answer], texts: Sequence[str]) -> list[Answer]:
    extracting = _extracting(definition)
    if not extracting:
        return [answer._replace(reply=text) for answer, text in zip(answers, texts, strict=True)]
    given = iter(texts)
    return [
        answer._replace(extracted={**answer.extracted, **{r: next(given) for r in extracting}}) for answer in answers
    ]


def _add_reported_steps(items: Sequence[Item], question: Question, replies: Sequence[Reply]) -> None:
    """Put the steps that a user's function reported before any that the method knows of."""
    if not any(reply.steps for reply in replies):
        return
    is_one_a_turn = len(replies) == len(question.turns)
    by_item = [mine for _, mine in question.items(replies)] if is_one_a_turn else [replies]
    for item, mine in zip(items, by_item, strict=False):
        item.steps = [*(Step(*step) for reply in mine for step in reply.steps), *item.steps]


def _grade_sample(
    definition: Definition, question: Question, transcript: Transcript[Any], texts: Sequence[str] | None
) -> list[Item]:
    answers = definition.method.answers(question, transcript)
    question = question.with_golds(transcript.outcome.changed_golds)
    if texts is not None:
        answers = _with_texts(definition, answers, texts)
    items = score_answers(definition, question, answers, transcript.verdicts)
    _count_faults(definition, items, question, _with_every_fault(answers, transcript))
    items[0].tokens = transcript.tokens
    items[0].dollars = transcript.dollars
    items[0].outcomes = (transcript.outcome,)
    for item in items:
        item.had_tables = transcript.had_tables
    if transcript.seconds is not None and LATENCY in definition.optional_metrics:
        for item in items:
            item.scores[LATENCY.name] = transcript.seconds / len(items)
    definition.method.annotate_all(items, question, transcript)
    _add_reported_steps(items, question, transcript.replies)
    return items


def grade(
    definition: Definition, question: Question, transcript: Transcript[Any], texts: Sequence[str] | None = None
) -> list[Item]:
    """Score an episode and its repeats. `texts` are its `answer_texts`, where they went through lm-eval's filters."""
    samples = transcript.samples
    each = len(question.turns) * max(len(_extracting(definition)), 1)
    if texts is not None and len(texts) != each * len(samples):
        turns = len(question.turns) * len(samples)
        raise InputError(f"A filter left {len(texts)} answers for {turns} turns. Keep one for each that it gets.")
    graded = [
        _grade_sample(definition, question, sample, texts and texts[number * each : (number + 1) * each])
        for number, sample in enumerate(samples)
    ]
    if len(graded) == 1:
        return graded[0]
    return [
        repeats.as_one(alike, definition.metrics, definition.scorers["corrected"], is_ordered=question.is_ordered())
        for alike in zip(*graded, strict=True)
    ]


def _predicted(definition: Definition, prediction: object) -> Answer:
    text = prediction if isinstance(prediction, str) else message_text(prediction)
    if text is None:
        text = definition.write_value(prediction) or ""
    return answer_in([Reply(status="unfinished") if after_thinking(text) is None else Reply(text=text)])


def predicted_answers(definition: Definition, question: Question, predictions: Mapping[str, object]) -> list[Answer]:
    """Return each turn's answer in a user's predictions, given by item id. A dialogue's is a list with one a turn.

    Under every method it is read as a reply in words. It is run only where the benchmark itself asks for a program.
    """
    answers = []
    for item_id, turns in question.items(question.turns):
        given = predictions.get(item_id)
        if len(turns) == 1 or given is None:
            given = [given] * len(turns)
        if not isinstance(given, list) or len(given) != len(turns):
            raise InputError(f"{item_id} is a dialogue, so its prediction must be a list of {len(turns)}, one a turn.")
        answers += [_predicted(definition, prediction) for prediction in given]
    if not definition.execute:
        return answers
    return list(map(definition.executed, answers, question.golds()))


def grade_predicted(
    definition: Definition, question: Question, answers: Sequence[Answer], verdicts: Sequence[Verdict] = ()
) -> list[Item]:
    """Score a question's `predicted_answers`."""
    items = score_answers(definition, question, answers, verdicts)
    _count_faults(definition, items, question, answers)
    for item in items:
        item.scores |= {metric.name: 0.0 for metric in definition.method.metrics if metric.kind == "share"}
    return items


def _troubles(definition: Definition, transcript: Transcript[Any]) -> set[str]:
    found = set(faults_of(transcript.outcome.that_count(transcript.replies)))
    found.update(transcript.outcome.cautions)
    if transcript.outcome.truncated:
        found.add("truncated")
    if transcript.outcome.rows_shown is not None:
        found.add("first_rows")
    if transcript.outcome.guessed_header:
        found.add("guessed_header")
    if transcript.outcome.changed_golds:
        found.add("changed_golds")
    if transcript.outcome.shortened:
        found.add("shortened")
    if definition.judging and any(map(definition.judging.is_unreadable, transcript.verdicts)):
        found.add(UNSCORED)
    if any(one.status == "ok" and not (one.cut or one.text.strip() or one.tool_calls) for one in transcript.replies):
        found.add("blank")
    return found


def _repeats_itself(transcript: Transcript[Any]) -> bool:
    said = {tuple(reply.raw for reply in sample.replies) for sample in transcript.samples}
    return bool(transcript.repeats) and len(said) == 1


def cautions(definition: Definition, transcripts: Sequence[Transcript[Any]]) -> list[str]:
    """Return a sentence for each thing that went wrong with some of the items."""
    counts: Counter[str] = Counter()
    for transcript in transcripts:
        counts.update({name for sample in transcript.samples for name in _troubles(definition, sample)})
    replies = [reply for transcript in transcripts for sample in transcript.samples for reply in sample.replies]
    errors = [reply.error for reply in replies if reply.status == "failed" and reply.error]
    causes = {"failed": f" The last cause: {errors[-1][:300]}"} if errors else {}
    found = [
        f"{counts[name]} of {len(transcripts)} items {text}{causes.get(name, '')}"
        for name, text in _CAUTIONS.items()
        if counts[name]
    ]
    return [*found, _ALL_ALIKE] if transcripts and all(map(_repeats_itself, transcripts)) else found


def aggregate(items: Sequence[Item], metric: Metric) -> float:
    """Return a metric's figure for some items."""
    if metric.kind == "time":
        return covered_time(item.span for item in items)
    if metric.from_sums:
        counted = [item.statistics[metric.name] for item in items if item.scores.get(metric.name) is not None]
        return metric.total(sums(counted)) if counted else 0.0
    values = (item.scores.get(metric.name) for item in items)
    return float(sum(filter(None, values))) if metric.kind == "total" else mean(values)
