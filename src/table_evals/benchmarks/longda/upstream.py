"""LongDA's result folders."""

from pathlib import Path

from table_evals.api import LOST, Answer, Imported, ResponseFile, ScoreAnswers, Upstream
from table_evals.benchmarks.longda.agent.outputs import ANSWERS
from table_evals.benchmarks.longda.method import add_cost, note_doubtful_golds
from table_evals.dataset_builders import longda as builder
from table_evals.dataset_builders.longda import TOLERANCE
from table_evals.files import JsonObject
from table_evals.records import read_json


def _beside(path: Path, name: str) -> JsonObject:
    file = path.with_name(f"{name}.json")
    return read_json(file) if file.is_file() else {}


def _note_gaps(imported: Imported, summary: JsonObject) -> None:
    """Our own runs write these files too, and say in them which blocks have no result."""
    if summary.get("pending_blocks"):
        gap = f"{summary['pending_blocks']} blocks have not run"
        imported.gaps.append(gap)
        imported.warnings.append(f"The run did not finish: {gap}, and their queries count as unanswered.")
    lost = summary.get("lost_blocks")
    for item in imported.items if lost else ():
        item.scores |= {state: float(summary["lost_blocks"].get(item.cluster) == state) for state in LOST}


def _read(file: ResponseFile, mark: ScoreAnswers) -> Imported:
    path = file.table
    assert path
    records = [record for _, record in file.records]
    costs = _beside(path, "block_metrics")
    items = []
    clock = 0.0  # the authors run one block after another
    for block in builder.to_blocks(records, path):
        answers = [Answer(record["my_answer"]) for record in records if builder.block_id(record) == block.id]
        scored = mark(block, answers, ())
        note_doubtful_golds(scored, block)
        items += scored
        try:
            cost = costs[block.id]
            span = (clock, clock + cost["timing"]["seconds"])
            steps = cost["steps"]
            tokens = cost["tokens"]["total_tokens"]
        except (KeyError, TypeError):
            continue
        clock = span[1]
        start, end = cost.get("span", span)
        add_cost(scored[0], steps, tokens, (start, end))
    about = _beside(path, "run_summary").get("run_info", {})
    model = about.get("model") or path.resolve().parent.name
    imported = Imported(model=str(model), task="longda", items=items, signed={"tolerance": TOLERANCE})
    _note_gaps(imported, _beside(path, "evaluation_summary").get("overall", {}) | about)
    return imported


UPSTREAM = Upstream(
    claims=lambda file: file.table is not None and "my_answer" in file.keys,
    read=_read,
    expects=f"a `my_answer` column, as in {ANSWERS}",
    main_file=ANSWERS,
)
