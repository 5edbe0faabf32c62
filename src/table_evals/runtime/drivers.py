"""Three ways to get a player's calls to a model: a stream, a server, or batches. Each runs until no episode is left."""

import queue
import time
from contextlib import suppress
from functools import partial

from table_evals.errors import ModelError
from table_evals.runtime.backend import Call, Stream
from table_evals.runtime.player import Answered, Player
from table_evals.runtime.workers import Workers

_PATIENCE = 20.0  # seconds that a wave waits for other episodes' work, so that their steps share a batch


def feed_stream(player: Player, stream: Stream) -> None:
    """Send a later turn as soon as its reply arrives, and a new table as soon as the engine has room.

    The next table's prompts are built just after the last table went in, so while the engine prefills that one.
    """

    def has_room() -> bool:
        return not stream.busy or stream.has_room()

    def prepare_next() -> None:
        stream.expect(player.to_send(player.windows.prepare_next()))

    prepare_next()
    while True:
        while not player.events.empty():
            player.events.get().handle()
        _add_ready(player, stream)
        while not player.ready and player.admit(has_room):
            _add_ready(player, stream)
            prepare_next()
        if not player.windows.live:
            return
        if stream.busy:
            answered: Answered = []
            stream.step(partial(player.receive, answered))
            player.resume(answered, first=True)
        elif player.ready:  # only now, so that the replies which were paid for have been stored
            raise player.over_budget()
        else:
            player.events.get().handle()


def _add_ready(player: Player, stream: Stream) -> None:
    backend = player.model.backend
    while backend.is_due() or not stream.busy:  # under `rpm`, collect replies rather than sleep
        call = player.take()
        if call is None:
            return
        backend.pace()
        stream.add(call)


def fill_server(player: Player) -> None:
    """Keep every slot of a server full. A later turn goes ahead of any new table."""
    backend = player.model.backend
    requests = Workers(backend.concurrency, player.events)
    try:
        while True:
            while requests.pending < backend.concurrency and (player.ready or player.admit()):
                if call := player.take():
                    requests.submit(partial(_generate, player, [call]), partial(player.resume, first=True))
                elif player.ready:
                    raise player.over_budget()
            if not player.windows.live:
                return
            player.events.get().handle()
    except ModelError:
        # Let the requests in flight end, since they are paid for. Each stores its own reply.
        backend.stopping.set()
        while requests.pending:
            player.events.get().source.pending -= 1
        raise
    finally:
        requests.close()


def send_waves(player: Player, *, rolling: bool) -> None:
    """Send a window of whole tables as one batch per turn. With `rolling`, new episodes join before it has ended."""
    while True:
        if rolling or not player.windows.live:
            while player.admit():
                pass
        if not player.windows.live:
            return
        if not player.ready:
            player.events.get().handle()
            continue
        deadline = time.monotonic() + _PATIENCE
        with suppress(queue.Empty):
            while player.working:
                player.events.get(timeout=max(deadline - time.monotonic(), 0)).handle()
        calls = list(iter(player.take, None))
        if calls:
            player.resume(_generate(player, calls))
        elif player.ready:
            raise player.over_budget()


def _generate(player: Player, calls: list[Call]) -> Answered:
    answered: Answered = []
    player.model.backend.generate(calls, partial(player.receive, answered))
    return answered
