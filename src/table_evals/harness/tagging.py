"""Lets each request of a method carry more settings, by which a stand-in for a model knows what it is asked."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from table_evals.api import Method, Question, Run
from table_evals.api.method import Steps
from table_evals.runtime.episode import Request, Settings

Tagger = Callable[[Question, int, Request], Settings]  # also gets the request's place in its episode, from 0


def _tagged(episode: Callable[[Question, Run], Steps], tagger: Tagger, question: Question, run: Run) -> Steps:
    steps = episode(question, run)
    places = count()
    received = None
    try:
        while True:
            step = steps.send(received)
            if isinstance(step, Request):
                step = replace(step, settings={**step.settings, **tagger(question, next(places), step)})
            received = yield step
    except StopIteration as end:
        return end.value
    finally:
        steps.close()


def tag_requests(method: Method[Any], tagger: Tagger) -> None:
    """Change one task's method. Requests that differ in their tags get replies of their own."""
    vars(method)["episode"] = partial(_tagged, method.episode, tagger)
