"""Notices that vLLM's engine process has died.

An engine that raises an error says so. One that is killed cannot, and `LLMEngine.step` then waits for ever.
"""

import signal
import threading
from typing import Any

_INTERVAL = 0.5  # seconds


class Watch:
    def __init__(self, engine: Any) -> None:
        client = getattr(engine, "engine_core", None)
        self._outputs = getattr(client, "outputs_queue", None)  # both are None if the engine runs in this process
        self._resources = getattr(client, "resources", None)
        self._closed = threading.Event()
        if self._outputs is not None:
            threading.Thread(target=self._watch, args=(self._outputs,), daemon=True).start()

    def _watch(self, outputs: Any) -> None:
        while not self._closed.wait(_INTERVAL):
            if getattr(self._resources, "engine_dead", False):
                outputs.put_nowait(RuntimeError("its process has ended"))  # `step` raises what it finds there
                return

    def close(self) -> None:
        self._closed.set()

    def ending(self) -> str:
        """Return a sentence on how the engine's process ended, or nothing if that is not known."""
        manager = getattr(self._resources, "engine_manager", None)
        codes = manager.finished_procs().values() if manager and hasattr(manager, "finished_procs") else ()
        for code in filter(None, codes):
            if code == -signal.SIGKILL:
                return "Its process was killed by signal 9, which often means that the machine ran out of memory."
            if code < 0:
                return f"Its process was ended by signal {-code}."
            return f"Its process ended with status {code}."
        return ""
