"""The option `perturb`: a task's questions, with each table in another layout."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from table_evals.api.questions import Corpus, Question
from table_evals.api.tables import TableRef
from table_evals.errors import InputError
from table_evals.options import Options
from table_evals.tables.perturb import perturbed
from table_evals.tables.table import Table

log = logging.getLogger(__name__)

LEFT_OUT = "left_out"  # the field of a signature that counts the questions that a perturbation left out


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


def perturbed_corpus(corpus: Corpus[Any], options: Options, task: str) -> Corpus[Any]:
    """Leave out each question whose answer the perturbation may change, since a right reply would then be wrong."""

    def changed(question: Question) -> Question:
        tables = [PerturbedTable(table, options.perturb, options.seed) for table in question.tables]
        return replace(question, tables=tables)

    restore = corpus.restore
    pairs = ((question, changed(question)) for question in corpus.questions)
    questions = [new for old, new in pairs if not old.is_changed_by(options.perturb, new.tables)]
    left_out = len(corpus.questions) - len(questions)
    if not questions:
        raise InputError(f"{task}: perturb={options.perturb} may change the answer to every question. Choose another.")
    if left_out:
        message = "%s: perturb=%s may change the answer to %d of %d questions. They are left out."
        log.warning(message, task, options.perturb, left_out, len(corpus.questions))
    return replace(
        corpus,
        questions=questions,
        signed={**corpus.signed, LEFT_OUT: left_out or None},
        restore=restore and (lambda logged: changed(restore(logged))),
    )
