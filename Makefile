PYTHON ?= python3
VENV ?= .venv
ROUNDS ?= 3
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: test test-slow lint demo docs bench gpu-check

# The tests start many processes, each of which would otherwise compile the source again.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses 2 --dist worksteal

test: $(VENV)/.dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.dev
	$(PYTEST) -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/.demo
	$(BIN)/python examples/pronounce.py

docs: $(VENV)/.dev
	$(BIN)/python -m seqsmith.settings.reference > docs/settings.md
	$(BIN)/python -m seqsmith.explaining.telling > docs/troubleshooting.md

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/bench.py "$(DATA)" $(ROWS) --rounds $(ROUNDS)

gpu-check:
	$(PYTHON) benchmarks/gpu_check.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[all,dev]'
	touch $@

$(VENV)/.demo: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[demo]'
	touch $@
