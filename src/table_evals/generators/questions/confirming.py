"""Runs a drawn question's query on its database, which has the last word on the answer."""

from contextlib import ExitStack

from table_evals.answers.result_sets import MatchSettings, compare
from table_evals.databases.database import Database, QuerySession
from table_evals.databases.statements import parsed
from table_evals.databases.ties import ranking
from table_evals.generators.questions.draft import Draft
from table_evals.generators.questions.kinds import MOST_GROUPS, DrawnQuestion
from table_evals.own_data.gold_queries import MAX_SECONDS
from table_evals.own_data.warnings import could_be_misread
from table_evals.sandbox.inner.queries import QueryFailed


class Confirmer(ExitStack):
    """Keeps a session on each database, until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._sessions: dict[Database, QuerySession] = {}

    def _holds_in_all_rows(self, asked: DrawnQuestion, draft: Draft, database: Database) -> DrawnQuestion | None:
        session = self._sessions[database]
        result = session.query(database.as_run(asked.sql), MAX_SECONDS)
        if not draft.is_sampled:
            # A collation, or a sum of short floats, can make the engine's answer another than the question's.
            matching = MatchSettings(ordered=asked.ordered, tolerance=1e-12)
            return asked if compare(result.rows, [list(row) for row in asked.answer], matching).exact_match else None
        cells = [cell for row in result.rows for cell in row]
        if not 0 < len(result.rows) <= MOST_GROUPS or any(
            cell in (None, "") or could_be_misread(cell) for cell in cells
        ):
            return None
        tree = parsed(asked.sql, database.dialect)
        if tree and tree.args.get("limit"):
            ranks = ranking(tree, database.dialect, result, lambda sql: session.query(sql, MAX_SECONDS))
            if ranks.ties or not ranks.is_whole:
                return None
        if any(session.query(f"{check} LIMIT 1", MAX_SECONDS).rows for check in draft.must_find_nothing):
            return None
        return asked._replace(answer=result.rows)  # type: ignore[arg-type]

    def confirmed(self, asked: DrawnQuestion, draft: Draft) -> DrawnQuestion | None:
        """Return a question with its database's answer, or None if that leaves it more than one reading."""
        in_database = draft.subject.frame.in_database
        if in_database is None:
            return asked
        database = in_database.part.database
        if database not in self._sessions:
            self._sessions[database] = self.enter_context(database.session())
        try:
            return self._holds_in_all_rows(asked, draft, database)
        except QueryFailed:  # such as equality on a type that has none
            return None
