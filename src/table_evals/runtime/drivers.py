"""Three ways to get a runner's calls to a model: a stream, a server, or batches. Each runs until no episode is left."""

import queue
import time
from contextlib import suppress
from functools import partial

from table_evals.errors import ModelError
from table_evals.runtime.backend import Call, Stream
from table_evals.runtime.episode_runner import Answered, EpisodeRunner
from table_evals.runtime.workers import Workers

_PATIENCE = 20.0  # seconds that a wave waits for other episodes' work, so that their steps share a batch


def feed_stream(runner: EpisodeRunner, stream: Stream) -> None:
    """Send a later turn as soon as its reply arrives, and a new table as soon as the engine has room.

    The next table's prompts are built just after the last table went in, so while the engine prefills that one.
    """

    def has_room() -> bool:
        stream.reserve(runner.agents.paused, runner.agents.to_come(runner.windows.next_episodes()))
        return not (stream.busy or runner.agents.paused) or stream.has_room()

    def prepare_next() -> None:
        stream.expect(runner.to_send(runner.windows.prepare_next()))

    while True:
        while not runner.events.empty():
            runner.events.get().handle()
        _add_ready(runner, stream)
        if not runner.windows.has_next:  # a run that may stop early gives its jobs out as replies come in
            prepare_next()
        while not runner.ready and runner.admit(has_room):
            _add_ready(runner, stream)
            prepare_next()
        if not runner.windows.live:
            return
        if stream.busy:
            answered: Answered = []
            stream.step(partial(runner.receive, answered))
            runner.resume(answered, first=True)
        elif runner.ready:  # only now, so that the replies which were paid for have been stored
            raise runner.over_budget()
        else:
            runner.events.get().handle()


def _add_ready(runner: EpisodeRunner, stream: Stream) -> None:
    backend = runner.model.backend
    while backend.is_due() or not stream.busy:  # under `rpm`, collect replies rather than sleep
        call = runner.take()
        if call is None:
            return
        backend.pace()
        stream.add(call)


def fill_server(runner: EpisodeRunner) -> None:
    """Keep every slot of a server full. A later turn goes ahead of any new table."""
    backend = runner.model.backend
    requests = Workers(backend.concurrency, runner.events)
    try:
        while True:
            while requests.pending < backend.concurrency and (runner.ready or runner.admit()):
                if call := runner.take():
                    requests.submit(partial(_generate, runner, [call]), partial(runner.resume, first=True))
                elif runner.ready:
                    raise runner.over_budget()
            if not runner.windows.live:
                return
            runner.events.get().handle()
    except ModelError:
        # Let the requests in flight end, since they are paid for. Each stores its own reply.
        backend.stopping.set()
        while requests.pending:
            runner.events.get().source.pending -= 1
        raise
    finally:
        requests.close()


def send_waves(runner: EpisodeRunner, *, rolling: bool) -> None:
    """Send a window of whole tables as one batch per turn. With `rolling`, new episodes join before it has ended."""
    while True:
        if rolling or not runner.windows.live:
            while runner.admit():
                pass
        if not runner.windows.live:
            return
        if not runner.ready:
            runner.events.get().handle()
            continue
        deadline = time.monotonic() + _PATIENCE
        with suppress(queue.Empty):
            while runner.working:
                runner.events.get(timeout=max(deadline - time.monotonic(), 0)).handle()
        calls = list(iter(runner.take, None))
        if calls:
            runner.resume(_generate(runner, calls))
        elif runner.ready:
            raise runner.over_budget()


def _generate(runner: EpisodeRunner, calls: list[Call]) -> Answered:
    answered: Answered = []
    runner.model.backend.generate(calls, partial(runner.receive, answered))
    return answered
