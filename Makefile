PYTHON ?= python3
VENV ?= .venv
# The version that the tests run on. Naming it also lets pip take a CPU build where one is at hand.
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin
MODEL := pretrained=HuggingFaceTB/SmolLM2-135M-Instruct,dtype=float32

.PHONY: demo test perf

demo: $(VENV)/.hf
	$(BIN)/table-evals run --tasks table_evals_hct,table_evals_long --count 24 --tokens 1000 \
		--model hf --model-args $(MODEL) --device cpu --gen_kwargs max_gen_toks=32 --out runs/demo

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

perf: $(VENV)/.dev
	$(BIN)/python -m perf $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: pyproject.toml setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet $(TORCH) --editable ".[$*]"
	touch $@
