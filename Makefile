PYTHON ?= python3
VENV ?= .venv
VLLM_VENV ?= .venv-vllm
# The version that the tests run on. Naming it also lets pip take a CPU build where one is at hand.
TORCH ?= torch==2.13.0
BIN := $(VENV)/bin
FOLDERS := dataset_builders lm_eval_tasks metrics prompts
MODEL := pretrained=HuggingFaceTB/SmolLM2-135M-Instruct,dtype=float32

.PHONY: demo lint check test test-vllm perf

demo: $(VENV)/.hf
	$(BIN)/table-evals run --tasks table_evals_custom --data examples/lookups --prompts examples/lookups/prompts \
		--model hf --model-args $(MODEL) --device cpu --gen_kwargs max_gen_toks=48 --out runs/demo
	@$(BIN)/python examples/summary.py runs/demo

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# The four top-level folders are installed inside the package, and mypy follows imports of them through links.
	@mkdir -p $(VENV)/typing/table_evals && ln -sf $(addprefix "$(CURDIR)"/,$(FOLDERS)) $(VENV)/typing/table_evals/
	MYPYPATH=$(VENV)/typing $(BIN)/mypy

check: lint
	$(BIN)/pytest -q -n 2 -m "not model and not slow"

test: lint
	$(BIN)/pytest -q -n 2

test-vllm: $(VLLM_VENV)/.vllm
	$(VLLM_VENV)/bin/pytest -q -n 2 --dist loadfile --timeout 900 tests/real_vllm

perf: $(VENV)/.dev $(VLLM_VENV)/.vllm
	TABLE_EVALS_VLLM_PYTHON=$(VLLM_VENV)/bin/python $(BIN)/python -m perf $(ONLY)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: pyproject.toml setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet $(TORCH) --editable ".[$*]"
	touch $@

$(VLLM_VENV)/.vllm: pyproject.toml setup.py tests/real_vllm/install.py
	$(PYTHON) -m venv $(VLLM_VENV)
	$(VLLM_VENV)/bin/python tests/real_vllm/install.py $(TORCH)
	touch $@
