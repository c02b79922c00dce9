PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN := $(VENV)/bin
# FILE reaches the shell through the environment, unexpanded, so any file name is safe.
override FILE := $(value FILE)
export FILE

.PHONY: run test lint models benchmark

run: $(VENV)/.installed
ifeq ($(FILE),)
	@echo "No FILE given, so this is a synthesised demo. Try: make run FILE=show.mp4" >&2
	@$(BIN)/python examples/demo.py build/demo.wav
	@$(BIN)/fxplugins detect --format table build/demo.wav
else
	@$(BIN)/fxplugins detect --format table -- "$$FILE"
endif

test: $(VENV)/.test
	$(BIN)/pytest -n 2 -rs

lint: $(VENV)/.lint $(VENV)/.test node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent lint

# The allocator settings keep glibc from returning each batch's memory, only to fault it in again.
models: $(VENV)/.recipes
	MALLOC_TRIM_THRESHOLD_=2000000000 MALLOC_MMAP_THRESHOLD_=1000000000 OPENBLAS_NUM_THREADS=1 PYTHONPATH=models $(BIN)/python -m recipes $(DATA) $(ARGS)

benchmark: $(VENV)/.test
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q fxplugins registry models/fxmodels sonic_visualiser
	@touch $@

# vamp builds against numpy without declaring it.
$(VENV)/.test: $(VENV)/.installed
	$(BIN)/pip install --quiet --group test
	$(BIN)/pip install --quiet --no-build-isolation vamp
	@touch $@

$(VENV)/.lint $(VENV)/.recipes: $(VENV)/.%: $(VENV)/.installed
	$(BIN)/pip install --quiet --group $*
	@touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --silent
