"""The data of the report's items. `assets/data.js` reads it. A text is a number in a pool, so each is stored once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from tqdm import tqdm

from table_evals.answers.explanations import Explanation
from table_evals.answers.rule_sets import RULES
from table_evals.api import Definition, Item
from table_evals.api.scores import Step, TurnScoring
from table_evals.api.tables import TableRef
from table_evals.data.source import no_downloads
from table_evals.errors import TableEvalsError
from table_evals.files import JsonObject
from table_evals.report import labels, model_inputs, table_privacy
from table_evals.report.causes import CAUSES
from table_evals.report.cells import CellIndex, TableCells
from table_evals.report.columns import FLAGS, PART, ColumnRun, TaskColumn, flags_of
from table_evals.report.item_causes import cause_of, explanation
from table_evals.report.model_inputs import Cut, QuestionLookup, Seen
from table_evals.report.packing import PackedPosition, Pool, TableStore
from table_evals.report.scores import abridged
from table_evals.report.table_privacy import Extent
from table_evals.results.result import Result
from table_evals.tables.table import Table, TableError

_BUDGET = 60_000_000  # characters for all replies, before compression
_LEAST_ROOM = 2000  # characters of one
_LEFT_OUT = "(left out, as this page has no tables)"
_MOST_ROOM = 200_000
_MOST_VALUES = 300  # that an explanation lists of each kind
_KEPT_TABLES = 4  # beyond those of the present group of questions
_MOST_MARKS = 50  # of one gold value. One that stands in more cells says nothing of where to look


@dataclass(slots=True)
class _PageItem:
    """One run's item, on its way into the page."""

    run: ColumnRun
    result: Result
    item: Item
    seen: Seen | None
    record: Sequence[object] = ()


class _ReadTable:
    """What one reference to a table holds. Many different groups of questions may show it."""

    def __init__(self, table: TableRef, store: TableStore) -> None:
        with no_downloads():
            self.grids = table.grids()
        self._store = store
        self._stored: dict[int | None, tuple[PackedPosition, ...]] = {}  # by the number of rows

    @cached_property
    def cells(self) -> list[TableCells]:
        return list(map(TableCells, self.grids))

    def stored(self, rows: int | None) -> tuple[PackedPosition, ...]:
        if rows not in self._stored:
            grids = self.grids if rows is None else [table_privacy.first_rows(grid, rows) for grid in self.grids]
            self._stored[rows] = tuple(map(self._store.grid, grids))
        return self._stored[rows]


class _Tables:
    """The tables that some questions share. `recent` holds those of the groups before, by their keys."""

    def __init__(
        self, first: Seen | None, store: TableStore, recent: dict[str, _ReadTable], *, is_wanted: bool
    ) -> None:
        self.note = "" if first else model_inputs.ABSENT
        self._store = store
        self._is_wanted = is_wanted
        self._read: list[_ReadTable] = []
        self._text: str | None = None
        self._offsets: dict[str, list[list[int]]] = {}
        try:
            if first and first.is_text:
                self._text = first.text()
            elif first:
                self._read = [
                    recent.pop(one.key) if one.key in recent else _ReadTable(one, store)
                    for one in first.question.tables
                ]
                for key in list(recent)[:-_KEPT_TABLES]:
                    del recent[key]
                recent.update(zip((one.key for one in first.question.tables), self._read, strict=True))
        except (TableEvalsError, TableError, OSError) as error:
            self.note = f"The table is not in this page: {error}"
        self.grids: list[Table] = [grid for table in self._read for grid in table.grids]

    def extent(self, entry: _PageItem) -> Extent:
        if not self._is_wanted:
            return table_privacy.NO_TABLES
        if entry.seen is None or self.note:
            return Extent(withheld=self.note or model_inputs.ABSENT)
        return table_privacy.extent_of(entry.item, entry.seen, was_run_here="made_by" not in entry.result.signed)

    def stored(self, entry: _PageItem, extent: Extent) -> tuple[PackedPosition, ...]:
        """Store as much of the tables as the page may hold for an item, and return their places."""
        kept = model_inputs.outcome_of(entry.item).truncated
        if extent.is_as_text and kept and entry.seen:
            text = entry.seen.text()
            return (self._store.text(f"{text[: kept[0]]}\n[cut]\n{text[len(text) - kept[1] :]}"),)
        if self._text is not None and entry.seen:
            return (self._store.text(self._text if extent.rows is None else entry.seen.text(extent.rows)),)
        return tuple(place for table in self._read for place in table.stored(extent.rows))

    @cached_property
    def cells(self) -> CellIndex | None:
        return CellIndex([cells for table in self._read for cells in table.cells]) if self.grids else None

    def cut(self, entry: _PageItem) -> Cut | None:
        outcome = model_inputs.outcome_of(entry.item)
        if outcome.rows_shown is not None:
            return model_inputs.first_rows(outcome.rows_shown, self.grids)
        if not outcome.truncated or not entry.seen or self.note:
            return None
        text = entry.seen.text()
        if text not in self._offsets:
            self._offsets[text] = model_inputs.row_offsets(text, self.grids)
        return model_inputs.middle(outcome.truncated, text, self._offsets[text])


def _explanations(definition: Definition, scoring: TurnScoring, question: str) -> dict[str, Explanation]:
    found = {rules: explanation(definition, rules, scoring, question) for rules in scoring.by_rules}
    return {rules: one for rules, one in found.items() if one is not None}


class _Packer:
    def __init__(self, turns: int) -> None:
        self.texts: Pool[str] = Pool()
        self.records: Pool[tuple[object, ...]] = Pool()  # tuples of numbers, which many items share
        self.groups: Pool[tuple[str, str, str]] = Pool()
        self._room = min(max(_BUDGET // max(turns, 1), _LEAST_ROOM), _MOST_ROOM)

    def text(self, text: str) -> int:
        return self.texts(abridged(text, self._room))

    def _values(self, values: Sequence[str]) -> tuple[int, ...]:
        more = [f"... and {len(values) - _MOST_VALUES:,} more"] if len(values) > _MOST_VALUES else []
        return tuple(map(self.text, (*values[:_MOST_VALUES], *more)))

    def _rulings(self, scoring: TurnScoring, explained: dict[str, Explanation]) -> Iterator[int]:
        for rules, rule_score in scoring.by_rules.items():
            found = explained.get(rules) or Explanation(notes=[rule_score.reason] if rule_score.reason else [])
            lists = map(self._values, (found.matched, found.missing, found.extra, found.notes))
            yield self.records(
                (self.texts(rules), None if rule_score.value is None else round(rule_score.value, 4), *lists)
            )

    def _turns(self, entry: _PageItem, explained: Sequence[dict[str, Explanation]]) -> Iterator[Sequence[object]]:
        question = entry.seen and entry.seen.question
        for place, turn in enumerate(entry.item.turns):
            is_its_first = question and place == 0 and len(question.item_ids()) == 1
            asked = question.asked() if question and is_its_first else turn.question
            texts = map(
                self.text, (asked.strip(), labels.gold_text(entry.result.definition, turn.reference), turn.reply)
            )
            if not entry.item.scorings:
                yield (*texts, (), ())
                continue
            scoring = entry.item.scorings[place]
            remarks = [scoring.problem, *(f"The judge: {said.strip() or '(nothing)'}" for said in scoring.verdicts)]
            yield (*texts, tuple(self._rulings(scoring, explained[place])), self._values(list(filter(None, remarks))))

    def _steps_of(self, item: Item, *, with_outputs: bool) -> int:
        """The items of one episode share its steps, and nothing is cut from those for the sake of other replies."""
        steps = [*item.steps, Step("More", item.trace)] if item.trace else item.steps
        if not with_outputs:  # code can print any row, and an error can quote one
            steps = [one._replace(output=one.output and _LEFT_OUT, error=one.error and _LEFT_OUT) for one in steps]
        return self.records(tuple(tuple(self.texts(abridged(part, _MOST_ROOM)) for part in step) for step in steps))

    def _view(self, entry: _PageItem, tables: _Tables, golds: Sequence[str]) -> int:
        """Return what the model saw: its tables, the gold's cells, a note, the prose with them, and any cut."""
        if not entry.result.definition.method.shows_tables:
            return self.records(((), (), self.texts(""), self.texts(""), None))
        extent = tables.extent(entry)
        if extent.withheld:
            return self.records(((), (), self.texts(extent.withheld), self.texts(""), None))
        assert entry.seen
        found = [tables.cells.places(gold) for gold in dict.fromkeys(golds)] if tables.cells else []
        marks = tuple(place for places in found if len(places) <= _MOST_MARKS for place in places)
        cut = tables.cut(entry)
        note = entry.seen.note
        if cut and extent != table_privacy.WHOLE:
            # Nothing is left to shade, and a mark would point outside what is there.
            note = cut.note
            cut = None
            rows = extent.rows or 0
            marks = tuple(place for place in marks if rows and place[1] < tables.grids[place[0]].header_rows + rows)
        gap = cut and (self.texts(cut.note), tuple(cut.rows), self.texts(cut.before), self.texts(cut.after))
        context = self.texts(entry.seen.question.context)
        return self.records((tables.stored(entry, extent), marks, self.texts(note), context, gap))

    def _groups_of(self, entry: _PageItem) -> int:
        facets = {**entry.item.facets, PART: entry.result.task} if entry.run.result.is_pooled else entry.item.facets
        named = [(facet, [groups] if isinstance(groups, str) else groups) for facet, groups in facets.items()]
        benchmark = entry.result.benchmark
        return self.records(tuple(self.groups((benchmark, facet, label)) for facet, own in named for label in own))

    def record(self, entry: _PageItem, tables: _Tables) -> Sequence[object]:
        item = entry.item
        headline = entry.run.result.headline
        explained = [
            _explanations(entry.result.definition, scoring, turn.question)
            for scoring, turn in zip(item.scorings, item.turns, strict=False)
        ]
        by_turn = [found["corrected"] for found in explained if "corrected" in found]
        golds = [gold for found in by_turn for gold in (*found.matched, *found.missing)][:_MOST_VALUES]
        why = cause_of(item, entry.result, tables.cells)
        entry.run.causes.update([why] if why else [])
        flags = flags_of(item, entry.result, headline)
        turns_reasons = "; ".join(scoring.reason for scoring in item.scorings if scoring.reason)
        remark = item.reason.replace(turns_reasons, "").removesuffix("The first: ").strip("; .")
        return [
            item.scores.get(headline[0] or headline[1]),
            item.scores[headline[1]],
            sum(1 << place for place, name in enumerate(FLAGS) if name in flags) if flags else 0,
            self.texts(why),
            self._groups_of(entry),
            self._view(entry, tables, golds),
            self.text(remark),
            self._steps_of(item, with_outputs=tables.extent(entry) != table_privacy.NO_TABLES),
            list(self._turns(entry, explained)),
            item.own_steps,
        ]


def _entries(run: ColumnRun, finder: QuestionLookup) -> list[_PageItem]:
    return [
        _PageItem(run, part.result, item, found)
        for part in run.parts
        for item, found in zip(part.result.items, finder.questions(part.result), strict=True)
    ]


def _task(column: TaskColumn, entries: dict[ColumnRun, list[_PageItem]]) -> JsonObject:
    rows: Pool[str] = Pool()
    runs = []
    for run in column.runs:
        definition = run.result.definition
        runs.append(
            {
                "name": run.name,
                "number": run.number,
                "metrics": {rules: labels.metric_title(definition, run.metric(rules)) for rules in RULES},
                "rows": list(map(rows, run.items)),
                "entries": [entry.record for entry in entries[run]],
            }
        )
    return {"name": column.task, "title": column.title, "runs": runs, "rows": rows.values()}


def _group(definitions: dict[str, Definition], benchmark: str, facet: str, label: str) -> list[str]:
    definition = definitions[benchmark]
    return [facet, label, labels.facet_title(definition, facet), labels.group_title(definition, facet, label)]


def collect(columns: Sequence[TaskColumn], store: TableStore, *, with_tables: bool) -> JsonObject:
    """Return the data of all items. This also stores their tables, and counts each run's causes."""
    finder = QuestionLookup()
    entries = {run: _entries(run, finder) for column in columns for run in column.runs}
    every = [entry for own in entries.values() for entry in own]
    packer = _Packer(sum(len(entry.item.turns) for entry in every))

    def tables_of(entry: _PageItem) -> tuple[str, ...]:
        return entry.seen.key if entry.seen else ()

    recent: dict[str, _ReadTable] = {}
    progress = tqdm(sorted(every, key=tables_of), desc="Report", unit="item", delay=2, leave=False)
    for _, sharing in groupby(progress, tables_of):
        tables = None
        for entry in sharing:
            tables = tables or _Tables(entry.seen, store, recent, is_wanted=with_tables)
            entry.record = packer.record(entry, tables)
    definitions = {entry.result.benchmark: entry.result.definition for entry in every}
    return {
        "tasks": [_task(column, entries) for column in columns],
        "texts": packer.texts.values(),
        "records": packer.records.values(),
        "groups": [_group(definitions, *group) for group in packer.groups.values()],
        "flags": FLAGS,
        "causes": CAUSES,
    }
