"""One block's episode: the agent's prompts become requests, and the replies go back to it."""

import time
from collections import Counter
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from table_evals.api import LOST, NO_REPLY, Model, Request, Work
from table_evals.benchmarks.longda.agent.authors import AuthorsTools
from table_evals.benchmarks.longda.agent.bridge import Bridge
from table_evals.benchmarks.longda.agent.config import AgentConfig
from table_evals.benchmarks.longda.agent.history import Build, History
from table_evals.benchmarks.longda.agent.tools import Tools
from table_evals.benchmarks.longda.outcome import AgentOutcome
from table_evals.dataset_builders.longda_files import SurveyFiles
from table_evals.sandbox.confinement import Sandbox


def _shown(step: Any) -> dict[str, str]:
    reply = step.model_output or (str(step.action_output) if step.action_output is not None else "")
    return {"reply": reply, "observation": step.observations or "", "error": str(step.error or "")}


def _with_stops(request: Request, stops: list[str]) -> Request:
    return replace(request, settings={**request.settings, "until": [*request.settings["until"], *stops]})


def play(
    task: str,
    queries: Mapping[str, str],
    files: SurveyFiles,
    config: AgentConfig,
    sandbox: Sandbox | None,
    model: Model,
    build: Build,
    started: float,
) -> Generator[Request | Work, Any, AgentOutcome]:
    """With no sandbox, as in a dry run, only the first request is made."""
    tools = (AuthorsTools if config.has_authors_tools else Tools)(task, queries, files, config)
    history = History(model, build)
    state = None
    with closing(Bridge(task, tools, files, config, sandbox)) as agent:
        while prompt := (yield Work(agent.next_prompt, needs_cpu=False)):
            request: Request | None = history.fit(prompt.messages)
            while request:
                reply = yield _with_stops(request, prompt.stops)
                request = history.after_refusal(prompt.messages, request) if reply.status == "too_long" else None
            if reply.status in LOST or not sandbox:
                state = reply.status
                break
            tools.steps += 1
            # smolagents leaves a blank reply out of the history, and roles would no longer alternate.
            agent.reply(reply.text.strip() or NO_REPLY)
    steps = agent.steps()
    return AgentOutcome(
        state=state or ("success" if steps[-1].is_final_answer else "max_steps_error"),
        steps=max(tools.steps - 1, 0),
        shortened=history.shortened,
        answers=tools.answers,
        notes=tools.kept_notes,
        code=tools.code,
        tool_calls=dict(sum(map(Counter, tools.calls_by_step()), Counter())),
        tool_steps=tools.calls_by_step(),
        trace=[shown for shown in map(_shown, steps) if any(shown.values())],
        task=task,
        span=(started, time.time()),
    )
