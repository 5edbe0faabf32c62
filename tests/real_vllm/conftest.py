"""These tests need real vLLM. `make test-vllm` sets up an environment for them, and `make test` leaves them out."""

import os

from support.real_vllm import ENVIRONMENT

for name, value in ENVIRONMENT.items():
    os.environ.setdefault(name, value)
