"""The option `shots`: which solved examples come before a question."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from table_evals.api import GridTable, Question, Setup, TableRef, TextTable, Turn, Worked
from table_evals.core.perturbations import PerturbedTable
from table_evals.errors import InputError
from table_evals.files import digest
from table_evals.methods.worked import WORKED
from table_evals.tables.likeness import cells_of

log = logging.getLogger(__name__)

LONGEST_EXAMPLE = 6000  # characters of its tables and its answer
_SPARES = 4  # for a question that is about the tables of an example
_LOOKS_PER_EXAMPLE = 4  # a long table is rendered to find that it is long, so the search has an end

Show = Callable[[Question], str]  # gives the text of a question's tables


@dataclass(frozen=True, slots=True, kw_only=True)
class FewShot:
    tables: str
    asked: str
    reply: str
    # Those of its tables. A worked example is about no question's, and has none.
    table_ids: frozenset[str] = frozenset()


def _unperturbed(question: Question) -> Question:
    """A perturbed run has the examples of the plain one, so that only its own tables differ."""
    tables = [table.plain if isinstance(table, PerturbedTable) else table for table in question.tables]
    return replace(question, tables=tables)


def _cells_digest(table: TableRef) -> str:
    return table.key if isinstance(table, TextTable) else digest(sorted(map(cells_of, table.grids())))


def worked_examples(setup: Setup, show: Show, reply: Callable[[Worked], str]) -> list[FewShot]:
    """Return the benchmark's worked examples, or else the built-in ones."""
    found = []
    for worked in setup.answering.worked or WORKED:
        question = Question(id="", cluster="", turns=[Turn(worked.question, "")], tables=[GridTable(worked.table)])
        found.append(FewShot(tables=show(question), asked=worked.question, reply=reply(worked)))
    return found


class Examples:
    """One list for a whole task, so that its prompts start alike. Worked examples fill what `questions` leave."""

    def __init__(self, setup: Setup, questions: Sequence[Question], show: Show, worked: Sequence[FewShot]) -> None:
        self._task = setup.spec.name
        self._count = setup.options.shots
        self._cells: dict[str, str] = {}  # a digest for each table's key
        drawn = list(self._short_ones(setup, questions, show))
        self._all = [*drawn, *worked]
        self.signature = digest([[one.tables, one.asked, one.reply] for one in self._all], 8)
        most_in_common = max((len(question.tables) for question in setup.corpus.questions), default=0)
        most = len(self._all) - min(max(most_in_common, 1), len(drawn))
        if self._count > most:
            raise InputError(
                f"{self._task} cannot take shots={self._count}. It can take at most {most} with "
                f"method={setup.options.method}, as it has no more examples that are short and about other tables."
            )
        if questions and len(drawn) < self._count:
            log.info("%s: short tables give only %d examples, so worked ones are added.", self._task, len(drawn))

    def _table_ids(self, question: Question) -> frozenset[str]:
        """Return what two questions share if they have a table in common, even as a re-sorted copy."""
        tables = _unperturbed(question).tables
        for table in tables:
            if table.key not in self._cells:
                self._cells[table.key] = _cells_digest(table)
        return frozenset([question.table_group(), *(self._cells[table.key] for table in tables)])

    def _short_ones(self, setup: Setup, questions: Sequence[Question], show: Show) -> Iterator[FewShot]:
        """Yield the examples and their spares, no two with a table in common. The seed alone decides which."""
        wanted = self._count + _SPARES
        order = sorted(questions, key=lambda question: Random(f"{setup.options.seed}/{question.id}").random())
        one_a_table = list({question.table_group(): question for question in order}.values())
        taken: set[str] = set()
        for question in one_a_table[: wanted * _LOOKS_PER_EXAMPLE]:
            tables = show(_unperturbed(question))
            reply = setup.write_gold(question.turns[0].gold)
            if len(tables) + len(reply) <= LONGEST_EXAMPLE and taken.isdisjoint(self._table_ids(question)):
                yield FewShot(tables=tables, asked=question.asked(), reply=reply, table_ids=self._table_ids(question))
                taken |= self._table_ids(question)
                wanted -= 1
            if not wanted:
                return

    def before(self, question: Question) -> list[FewShot]:
        """Return the first examples that are not about any of this question's tables."""
        own = self._table_ids(question) if self._all[0].table_ids else frozenset()
        found = [example for example in self._all if own.isdisjoint(example.table_ids)][: self._count]
        if len(found) < self._count:
            raise InputError(f"{self._task} has only {len(found)} examples for {question.id}. Lower `shots`.")
        return found
