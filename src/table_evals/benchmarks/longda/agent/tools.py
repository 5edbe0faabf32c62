"""The agent's tools. Each returns text, and explains a bad argument instead of raising.

A tool's docstring is what the model reads about it.
"""

import inspect
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, ClassVar, TypedDict

from table_evals.answers.literals import UNREADABLE, literal
from table_evals.benchmarks.longda.agent import documents, retrieval
from table_evals.benchmarks.longda.agent.config import AgentConfig
from table_evals.dataset_builders.longda_files import SurveyFiles

_PREVIEW = 100  # characters of an entry in a list
_FIRST_UNITS = 5
MOST_KEPT = 1_000_000  # characters of notes, and of code
_MOST_ANSWER_ITEMS = 1000
_MOST_MATCHES = 10_000
_SPAN = re.compile(r"([0-9]{1,9})(?:\s*-\s*([0-9]{1,9}))?")


class ToolInput(TypedDict):
    """One parameter of a tool, under smolagents' names."""

    type: str
    description: str
    nullable: bool


class Refused(Exception):
    pass


def _action(action: Any, *valid: str) -> str:
    chosen = str(action or "add").strip().lower()
    if chosen not in valid:
        raise Refused(f"the action must be one of {', '.join(valid)}")
    return chosen


def filled(value: Any, name: str) -> str:
    if value is None or not str(value).strip():
        raise Refused(f"{name} is empty")
    return str(value).strip()


def _whole(value: Any, usual: int, name: str) -> int:
    try:
        return usual if value is None else int(value)
    except (TypeError, ValueError, OverflowError):
        raise Refused(f"{name} must be a whole number") from None


def _number_or_list(value: Any) -> float | list[float]:
    if isinstance(value, str):
        with suppress(*UNREADABLE):
            value = literal(value.strip())
    items = value if isinstance(value, list) else [value]
    with suppress(OverflowError):
        if len(items) <= _MOST_ANSWER_ITEMS and all(isinstance(item, int | float) for item in items):
            numbers = [int(item) if isinstance(item, bool) else item for item in items]
            if not any(map(math.isinf, numbers)):
                return numbers if isinstance(value, list) else numbers[0]
    raise Refused("the answer must be a number or a flat list of numbers, with no units, % or commas")


def _around(text: str, start: int, end: int, context: int) -> str:
    left, right = max(start - context, 0), end + context
    return ("..." if left else "") + text[left:right] + ("..." if right < len(text) else "")


class Tools:
    """One block's tools, and what they have recorded."""

    as_printed: ClassVar[tuple[str, ...]] = ()  # the tools that must see what kind of value they were given

    def __init__(self, task: str, queries: Mapping[str, str], files: SurveyFiles, config: AgentConfig) -> None:
        self._task, self._queries, self._files, self._config = task, queries, files, config
        self._last_counts: dict[str, int] = {}
        self.answers: dict[str, float | list[float] | str] = {}
        self.kept_notes: list[str] = []
        self.code = ""
        self.calls: Counter[tuple[int, str]] = Counter()  # by step and tool
        self.steps = 0  # that have begun

    def enabled(self) -> dict[str, Callable[..., str]]:
        def counted(name: str) -> Callable[..., str]:
            def call(*args: Any, **kwargs: Any) -> str:
                self.calls[self.steps, name] += 1
                try:
                    return str(getattr(self, name)(*args, **kwargs))
                except Refused as refusal:
                    return f"Error: {refusal}."

            return call

        return {name: counted(name) for name in self._config.tools}

    def calls_by_step(self) -> list[dict[str, int]]:
        """Return how often each step called each tool."""
        found: list[dict[str, int]] = [{} for _ in range(self.steps)]
        for (step, name), count in self.calls.items():
            found[step - 1][name] = count
        return found

    def describe(self, name: str) -> tuple[str, dict[str, ToolInput]]:
        """Return a tool's description and its inputs, as smolagents wants them."""
        method = getattr(self, name)
        description, _, rest = inspect.cleandoc(method.__doc__).partition("\n\n")
        inputs = {}
        for parameter, line in zip(inspect.signature(method).parameters.values(), rest.splitlines(), strict=True):
            kind, _, meaning = line.removeprefix(f"{parameter.name} (").partition("): ")
            inputs[parameter.name] = ToolInput(type=kind, description=meaning, nullable=parameter.default is None)
        return description, inputs

    def _query(self, q_id: Any) -> str:
        if (identifier := filled(q_id, "q_id")) not in self._queries:
            raise Refused(
                f"the id {identifier!r} was not found in this task. Ids look like {next(iter(self._queries))!r}"
            )
        return identifier

    def _answer_key(self, q_id: Any) -> str:
        return self._query(q_id)

    def _stored(self, answer: Any) -> float | list[float] | str:
        return _number_or_list(answer)

    def answer(self, action: Any = None, q_id: Any = None, answer: Any = None) -> str:
        """Records the answer to one query. Only what is recorded here is scored.

        action (string): add (the default), update, view or list
        q_id (string): the query's id, exactly as the task gives it
        answer (any): a number, or a list of numbers in the order of the answer structure
        """
        action = _action(action, "add", "update", "view", "list")
        if action == "list":
            lines = (f"{key}: {str(value)[:_PREVIEW]}" for key, value in sorted(self.answers.items()))
            return "\n".join(lines) or "No answer is recorded."
        key = self._answer_key(q_id)
        if action == "view":
            return f"{key}: {self.answers[key]}" if key in self.answers else f"No answer is recorded for {key}."
        self.answers[key] = self._stored(answer)
        return f"Recorded {self.answers[key]} for {key}."

    def notes(self, action: Any = None, content: Any = None, index: Any = None) -> str:
        """Keeps numbered notes for this task.

        action (string): add (the default), view, update, list or clear
        content (string): the text, for add and update
        index (integer): a note's number, from 1, for view and update
        """
        action, kept = _action(action, "add", "view", "update", "list", "clear"), self.kept_notes
        if action == "list":
            return "\n".join(f"{number}. {note[:_PREVIEW]}" for number, note in enumerate(kept, 1)) or "No notes."
        if action == "clear":
            kept.clear()
            return "The notes are cleared."
        number = len(kept) + 1 if action == "add" else _whole(index, 0, "index")
        if action != "add" and not 1 <= number <= len(kept):
            raise Refused(f"there is no note {number}; there are {len(kept)}")
        if action == "view":
            return kept[number - 1]
        if len(note := filled(content, "content")) + sum(map(len, kept)) > MOST_KEPT:
            raise Refused(f"notes are limited to {MOST_KEPT:,} characters")
        kept[number - 1 : number] = [note]
        return f"Saved note {number}."

    def prompt(self, q_id: Any = None) -> str:
        """Shows the task again, or one query of it.

        q_id (string): a query's id; leave it out for the whole task
        """
        return self._queries[self._query(q_id)] if q_id else self._task

    def save_code(self, code: Any) -> str:
        """Saves your analysis code, replacing any saved before. It is not run.

        code (string): the code
        """
        if len(text := filled(code, "code")) > MOST_KEPT:
            raise Refused(f"code is limited to {MOST_KEPT:,} characters")
        self.code = text
        return "The code is saved."

    def _open(self, doc_path: Any) -> tuple[str, documents.Document]:
        if (name := self._files.find(filled(doc_path, "doc_path"))) is None:
            raise Refused(f"the file {doc_path} was not found. Use a path that the task lists")
        try:
            return name, documents.read(self._files.paths[name])
        except documents.Unreadable as reason:
            raise Refused(f"{name} cannot be read: {reason}") from None

    def read_doc(self, doc_path: Any, range_str: Any = None) -> str:
        """Returns pages of a PDF, lines of a text, HTML or Word file, or rows of a spreadsheet.

        doc_path (string): a path that the task lists
        range_str (string): numbers and spans from 1, such as "3,7-9"; leave it out for the length and the first 5
        """
        name, document = self._open(doc_path)
        total, numbers = len(document.units), dict[int, None]()
        wanted = ",".join(map(str, range_str)) if isinstance(range_str, list) else str(range_str or "").strip()
        for part in dict.fromkeys((wanted or f"1-{_FIRST_UNITS}").split(",", 1000)):
            if span := _SPAN.fullmatch(part.strip()):
                numbers |= dict.fromkeys(range(max(int(span[1]), 1), min(int(span[2] or span[1]), total) + 1))
        if not numbers:
            raise Refused(f"{name} has nothing in that range. The valid span is 1-{total}")
        heading = f"{name} ({total} {document.unit.lower()}s)"
        return "\n".join([heading, *(f"{document.unit} {n}: {document.units[n - 1]}" for n in numbers)])

    def search_doc(self, doc_path: Any, keyword: Any, max_matches: Any = None, context_chars: Any = None) -> str:
        """Finds a word or phrase in one document, ignoring case.

        doc_path (string): a path that the task lists
        keyword (string): plain text to find
        max_matches (integer): how many to show; 0 for all
        context_chars (integer): characters to show on each side
        """
        (name, document), usual = self._open(doc_path), self._config.search
        phrase = " ".join(filled(keyword, "keyword").split())
        most = _whole(max_matches, usual["max_matches"], "max_matches")
        context = max(_whole(context_chars, usual["context_chars"], "context_chars"), 0)
        pattern, folded = re.compile(re.escape(phrase), re.IGNORECASE), phrase.lower()

        def hits() -> Iterator[str]:
            for number, (text, lower) in enumerate(zip(document.units, document.folded, strict=True), 1):
                for found in pattern.finditer(text) if folded in lower else ():
                    yield f"{document.unit} {number}: {_around(text, *found.span(), context)}"

        lines = list(islice(hits(), min(most, _MOST_MATCHES) if most > 0 else _MOST_MATCHES))
        count = f"the first {len(lines)}" if len(lines) in (most, _MOST_MATCHES) else len(lines)
        return "\n".join(
            [f"{name}: {count} matches for {phrase!r}" if lines else f"{name}: no match for {phrase!r}", *lines]
        )

    def retriever(self, doc_path: Any, query: Any, max_matches: Any = None, context_chars: Any = None) -> str:
        """Returns the passages of one document that best match some keywords, ranked by BM25.

        doc_path (string): a path that the task lists
        query (string): the keywords
        max_matches (integer): how many passages to show
        context_chars (integer): characters to show of each; 0 for the whole passage
        """
        (name, document), usual, query = self._open(doc_path), self._config.retriever, filled(query, "query")
        most = _whole(max_matches, usual["max_matches"], "max_matches")
        most = self._last_counts[name] = most if most > 0 else self._last_counts.get(name, 4)
        context = _whole(context_chars, usual["context_chars"], "context_chars")
        lines = []
        as_authors = self._config.has_authors_tools
        index = retrieval.index(document, usual["chunk_size"], usual["chunk_overlap"], as_authors=as_authors)
        for chunk in index.best(query, most):
            found = re.search(re.escape(query), chunk.text, re.IGNORECASE)
            shown = chunk.text if context <= 0 else _around(chunk.text, *(found.span() if found else (0, 0)), context)
            lines.append(f"{document.unit} {chunk.unit}, chunk {chunk.number}: {shown}")
        return "\n".join(
            [f"{name}: {len(lines)} passages for {query!r}" if lines else f"{name}: no match for {query!r}", *lines]
        )
