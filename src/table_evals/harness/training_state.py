"""Lets an evaluation run in the middle of training, and leave no trace."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np


def _devices(torch: Any) -> list[Any]:
    """Return the modules of the accelerators that are in use. Asking any other for its state would start it."""
    return [module for module in (torch.cuda, getattr(torch, "xpu", None)) if module and module.is_initialized()]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed Python, NumPy and torch as `table-evals run` does, and give each its state back afterwards."""
    with ExitStack() as ending:
        ending.callback(random.setstate, random.getstate())
        ending.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        torch = sys.modules.get("torch")
        if torch:
            ending.callback(torch.set_rng_state, torch.get_rng_state())
            for device in _devices(torch):
                ending.callback(device.set_rng_state_all, device.get_rng_state_all())
            if torch.backends.mps.is_available():
                ending.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
            torch.manual_seed(seed)
        yield


@contextmanager
def evaluating(model: object) -> Iterator[None]:
    """Switch a torch model's dropout off, and give each of its parts its own mode back. Anything else is left alone."""
    torch = sys.modules.get("torch")
    if not (torch and isinstance(model, torch.nn.Module)):
        yield
        return
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for module, was_training in modes:
            module.train(was_training)  # parents come first, so each part ends with its own
