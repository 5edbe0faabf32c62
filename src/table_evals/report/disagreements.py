"""Lists the replies that the rules fail and a judge accepts. It is not asked about those that they pass."""

from collections.abc import Iterator, Sequence

from table_evals.answers.averages import mean
from table_evals.api import Definition, Item, Verdict
from table_evals.api.analyses import Finding, FindingCell
from table_evals.api.judging import DISAGREES, JUDGE_ACC
from table_evals.report import labels
from table_evals.results.result import Result
from table_evals.tables.table import counted

_HEADERS = ("id", "question", "gold", "reply")
_LONGEST = 60  # characters of a cell. The report's item, and `load_results`, have the whole of each
_LATER_SAMPLE = "(that of a later sample)"


def _start(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}..."


def _abridged(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST // 2]}...{line[-_LONGEST // 2 :]}"


def _rows(definition: Definition, item: Item) -> Iterator[list[FindingCell]]:
    """Yield a row for each such turn. Under `repeats`, an item holds only its first sample's replies."""
    assert definition.judging
    replies = {}
    for place, (scoring, is_right) in enumerate(zip(item.scorings, item.right, strict=True)):
        if not is_right and definition.judging.score(Verdict(replies=tuple(scoring.verdicts))) == 1:
            replies[place] = item.turns[place].reply
    for place, reply in (replies or {0: _LATER_SAMPLE}).items():
        turn = item.turns[place]
        yield [item.id, _start(turn.question), _start(labels.gold_text(definition, turn.reference)), _abridged(reply)]


def _finding(result: Result) -> Finding:
    items = [item for item in result.items if item.scores.get(DISAGREES)]
    rows = [row for item in items for row in _rows(result.definition, item)]
    accuracy = mean(item.scores.get(JUDGE_ACC) for item in result.items)
    added = mean(item.scores.get(DISAGREES) for item in result.items)
    note = (
        f"The judge {result.signed.get('judge', '')} accepts a reply that the corrected rule fails in {len(items):,} "
        f"of {counted(len(result.items), 'item')}. That is {added:.4f} of its {JUDGE_ACC} of {accuracy:.4f}."
    )
    return Finding(
        name="judge_disagreements",
        title=f"{result.name}, {result.task}: where the judge and the rules disagree",
        about=[result],
        headers=_HEADERS,
        rows=rows,
        notes=[" ".join(note.split())],
        ids=[[str(row[0])] for row in rows],
    )


def disagreements(results: Sequence[Result]) -> list[Finding]:
    """Return a finding for each result that has a judge's scores beside its rules'."""
    return [_finding(result) for result in results if result.is_judged_beside]
