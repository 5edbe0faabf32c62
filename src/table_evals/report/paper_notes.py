"""What is written beside a table for a paper: each run's method, the reader's footnotes and the author's remarks."""

from collections.abc import Iterator, Sequence

from table_evals.answers.averages import mean
from table_evals.report.columns import TaskColumn
from table_evals.report.scores import MARKED, UNLIKE, Scores, marks_explained, other_notes, shared_notes
from table_evals.results import variants
from table_evals.results.result import Result, by_run

PLAIN = "Direct"
_METHODS = {"direct": PLAIN, "cot": "CoT", "sql": "SQL", "python": "Python", "agent": "Agent"}
_MOST_MARKS = 2  # that get a footnote each


def _way(result: Result, varied: Sequence[str]) -> str:
    ways = variants.ways(result)
    words = [_METHODS[str(ways["method"])], variants.variant_name(result, varied)]
    words += [str(ways["perturb"])] if ways["perturb"] != "none" else []
    if any(value.startswith("user") for name, value in result.signed.items() if name.endswith("prompts")):
        words.append("own prompts")
    words += [f"{ways['shots']}-shot"] if ways["shots"] else []
    words += [f"{ways['repeats']} samples"] if ways["repeats"] != 1 else []
    return ", ".join(filter(None, words))


def methods(columns: Sequence[TaskColumn]) -> tuple[dict[str, str], list[str]]:
    """Return how each run was asked, by its name, and a footnote for each one that was asked in several ways.

    A task that has only one way to be asked says nothing of a run's method.
    """
    tasks: dict[str, dict[str, list[str]]] = {}
    for column in columns:
        results = [run.result for run in column.runs]
        varied = [name for name in variants.varied(results) if name == "format"]
        for result in results:
            is_known = result.identity.recorded and "made_by" not in result.signed
            has_choice = not result.definition.defaults and result.definition.answering.task
            if is_known and (has_choice or "method" in result.signed or varied):
                tasks.setdefault(result.name, {}).setdefault(_way(result, varied), []).append(column.title)
    named = {}
    footnotes: list[str] = []
    for name, ways in tasks.items():
        usual, *others = sorted(ways, key=lambda way: -len(ways[way]))
        named[name] = usual
        footnotes += (f"{name} on {', '.join(ways[way])}: {way}." for way in others)
    return named, footnotes


def _subsets(columns: Sequence[TaskColumn]) -> Iterator[str]:
    """A reader takes a benchmark's name for all of it."""
    for column in columns:
        published = column.runs[0].result.definition.published
        whole = published.items.get(column.task, 0) if published else 0
        sizes = sorted({run.summary.overall.n for run in column.whole if not run.result.estimates})
        is_sampled = any("sample" in run.result.signed for run in column.whole)
        splits = {run.result.signed.get("split") for run in column.whole} & {"train", "validation"}
        counted = " or ".join(f"{size:,}" for size in sizes)
        if splits:
            yield f"{column.title}: {counted} items of the {' or '.join(sorted(map(str, splits)))} split."
        elif sizes and (sizes[0] < whole or is_sampled):
            yield f"{column.title}: {counted}{f' of {whole:,}' if whole else ', a sample of its'} items."


def _marks_in_brief(results: Sequence[Result], *, shows_paper: bool) -> str:
    def lost(result: Result) -> float:
        return mean(
            max(item.cut_short, *(item.scores.get(name) or 0 for name in result.loss_counts)) for item in result.items
        )

    kinds = {
        "are estimates from a part of the items": any(result.estimates for result in results),
        f"count up to {max(map(lost, results)):.1%} of the items as wrong for want of a whole reply": any(
            result.losses for result in results
        ),
        "are on tables that were cut to fit": any(result.truncated for result in results),
        "leave out some replies, as the authors' scorer does": shows_paper and any(one.paper_mark for one in results),
        "are of runs that are incomplete or damaged": any(
            one.gaps or one.unpredicted or one.altered or one.has_old_weights or one.mixed for one in results
        ),
    }
    return f"{MARKED} These scores {', or '.join(words for words, holds in kinds.items() if holds) or 'have a caveat'}."


def footnotes_and_remarks(
    scores: Scores, columns: Sequence[TaskColumn], *, shows_paper: bool
) -> tuple[list[str], list[str]]:
    """Return what a paper's reader needs, and the details, which only its author needs."""
    results = [summary.result for summary in scores.headlines]
    marks = marks_explained(results, shows_paper=shows_paper)
    is_brief = len(marks) > _MOST_MARKS
    footnotes = [
        " ".join(_subsets(columns)),
        *([_marks_in_brief(results, shows_paper=shows_paper)] if is_brief else marks),
    ]
    remarks = [*other_notes(scores), *(marks if is_brief else ())]
    unlike = {column.title: scores.differences[column.task] for column in columns if not column.is_ranked}
    if unlike:
        fields = dict.fromkeys(words.partition(" (")[0] for found in unlike.values() for words in found.test)
        footnotes.append(f"{UNLIKE} Not comparable, as the runs differ in: {'; '.join(fields)}.")
        remarks += (f"{title}: {found.note()}" for title, found in unlike.items())
    runs: dict[str, list[str]] = {}
    for name, own in by_run([summary.result for summary in scores.tasks]).items():
        for note in shared_notes(own):
            runs.setdefault(note, []).append(name)
    remarks += (f"{', '.join(names)}: {note}" for note, names in runs.items())
    return list(filter(None, footnotes)), remarks
