"""The option `perturb`: a task's questions, with each table in another layout."""

from dataclasses import dataclass, replace
from typing import Any

from table_evals.api.questions import Corpus, Question
from table_evals.api.tables import TableRef
from table_evals.options import Options
from table_evals.tables.perturb import perturbed
from table_evals.tables.table import Table


@dataclass(frozen=True)
class PerturbedTable(TableRef):
    """A table under the option `perturb`."""

    plain: TableRef
    perturbation: str
    seed: int

    @property
    def key(self) -> str:
        return f"{self.plain.key}, {self.perturbation} {self.seed}"

    def grids(self) -> list[Table]:
        return [perturbed(grid, self.perturbation, self.seed) for grid in self.plain.grids()]

    def render(self, grid: Table, format: str) -> str:
        return self.plain.render(grid, format)


def perturbed_corpus(corpus: Corpus[Any], options: Options) -> Corpus[Any]:
    def changed(question: Question) -> Question:
        tables = [PerturbedTable(table, options.perturb, options.seed) for table in question.tables]
        return replace(question, tables=tables)

    restore = corpus.restore
    questions = [changed(question) for question in corpus.questions]
    return replace(corpus, questions=questions, restore=restore and (lambda logged: changed(restore(logged))))
