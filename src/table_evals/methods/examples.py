"""The option `shots`: which solved examples come before a question."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from table_evals.api.answering import Worked
from table_evals.api.method import Setup
from table_evals.api.questions import Question, Turn
from table_evals.api.tables import GridTable, PerturbedTable
from table_evals.data.files import digest
from table_evals.errors import InputError
from table_evals.methods.worked import WORKED

log = logging.getLogger(__name__)

LONGEST_EXAMPLE = 6000  # characters of its tables and its answer
_SPARES = 4  # for a question that is about the tables of an example
_LOOKS_PER_EXAMPLE = 4  # a long table is rendered to find that it is long, so the search has an end

Show = Callable[[Question], str]  # gives the text of a question's tables


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    tables: str
    asked: str
    reply: str
    marks: frozenset[str] = frozenset()  # those of its tables. A worked example is about no question's, and has none


def _unperturbed(question: Question) -> Question:
    """A perturbed run has the examples of the plain one, so that only its own tables differ."""
    tables = [table.plain if isinstance(table, PerturbedTable) else table for table in question.tables]
    return replace(question, tables=tables)


def _marks(question: Question, tables: str) -> frozenset[str]:
    """Return what two questions share if they have a table in common, even as a copy under another name."""
    without_name = tables.partition("\n")[2] or tables
    return frozenset([question.cluster, *(table.key for table in question.tables), digest(without_name)])


def worked_examples(setup: Setup, show: Show, reply: Callable[[Worked, Question], str]) -> list[Example]:
    """Return the benchmark's worked examples, or else the built-in ones."""
    found = []
    for worked in setup.answering.worked or WORKED:
        question = Question(id="", cluster="", turns=[Turn(worked.question, "")], tables=[GridTable(worked.table)])
        found.append(Example(tables=show(question), asked=worked.question, reply=reply(worked, question)))
    return found


def _short_ones(setup: Setup, questions: Sequence[Question], show: Show, wanted: int) -> Iterator[Example]:
    """Yield at most `wanted` examples, no two with a table in common. The seed alone decides which."""
    order = sorted(questions, key=lambda question: Random(f"{setup.options.seed}/{question.id}").random())
    one_a_cluster = {question.cluster: question for question in order}
    taken: set[str] = set()
    for question in map(_unperturbed, list(one_a_cluster.values())[: wanted * _LOOKS_PER_EXAMPLE]):
        tables = show(question)
        reply = setup.write_gold(question.turns[0].gold)
        marks = _marks(question, tables)
        if len(tables) + len(reply) <= LONGEST_EXAMPLE and taken.isdisjoint(marks):
            yield Example(tables=tables, asked=question.asked(), reply=reply, marks=marks)
            taken |= marks
            wanted -= 1
        if not wanted:
            return


class Examples:
    """One list for a whole task, so that its prompts start alike. Worked examples fill what `questions` leave."""

    def __init__(self, setup: Setup, questions: Sequence[Question], show: Show, worked: Sequence[Example]) -> None:
        self._task = setup.spec.name
        self._count = setup.options.shots
        self._show = show
        drawn = list(_short_ones(setup, questions, show, self._count + _SPARES))
        self._all = [*drawn, *worked]
        self.signature = digest([[one.tables, one.asked, one.reply] for one in self._all], 8)
        most_in_common = max((len(question.tables) for question in setup.corpus.questions), default=0)
        most = len(self._all) - min(max(most_in_common, 1), len(drawn))
        if self._count > most:
            raise InputError(
                f"{self._task} cannot take shots={self._count}. It can take at most {most} with "
                f"method={setup.options.method}: {len(worked)} worked examples, and the rest from other tables of "
                f"at most {LONGEST_EXAMPLE:,} characters, which only method=direct uses."
            )
        if questions and len(drawn) < self._count:
            log.info("%s: short tables give only %d examples, so worked ones are added.", self._task, len(drawn))

    def before(self, question: Question) -> list[Example]:
        """Return the first examples that are not about any of this question's tables."""
        plain = _unperturbed(question)
        own = _marks(plain, self._show(plain)) if self._all[0].marks else frozenset()
        found = [example for example in self._all if own.isdisjoint(example.marks)][: self._count]
        if len(found) < self._count:
            raise InputError(f"{self._task} has only {len(found)} examples for {question.id}. Lower `shots`.")
        return found
