PYTHON ?= python3
VENV ?= .venv
ROUNDS ?= 3
CONSTRAINTS ?= constraints.txt
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint $(CONSTRAINTS)

.PHONY: test test-slow test-oldest test-colab test-windows lint demo docs site surface bench gpu-check

# The tests start many processes, each of which would otherwise compile the source again.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses 2 --dist worksteal

test: $(VENV)/.dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.dev
	$(PYTEST) -m slow

test-oldest: build/oldest.txt
	$(MAKE) test VENV=build/oldest CONSTRAINTS=$<

# seqsmith never uses torchao, but peft and transformers look for it.
test-colab:
	$(MAKE) test VENV=build/colab CONSTRAINTS=.ci/colab.txt PYTHON=python3.13 ALSO=torchao

test-windows:
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= .ci/wine/python -m pytest --numprocesses 2 --dist worksteal -m "not slow"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/.demo
	$(BIN)/python examples/pronounce.py

docs: $(VENV)/.dev
	$(BIN)/python -m seqsmith.settings.reference > docs/reference/settings.md
	$(BIN)/python -m seqsmith.explaining.telling > docs/reference/troubleshooting.md

site: $(VENV)/.dev
	$(BIN)/mkdocs build --strict

surface: $(VENV)/.dev
	cd tests && $(abspath $(BIN))/python -m released.surface

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/bench.py "$(DATA)" $(ROWS) --rounds $(ROUNDS)

gpu-check:
	$(PYTHON) benchmarks/gpu_check.py

# Each "name>=floor" becomes name==floor. uv finds versions of the rest to match, for which pip would search for hours.
build/oldest.txt: pyproject.toml
	$(PYTHON) -m venv build/uv && build/uv/bin/python -m pip install --quiet uv
	grep -oE '"[][a-z0-9-]+>=[0-9.]+' $< | sed -E 's/"|\[.*\]//g; s/>=/==/' > build/floors.txt
	build/uv/bin/uv pip compile --system-certs --python build/uv $< --extra all --extra dev --constraints build/floors.txt > $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.dev: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(INSTALL) --editable '.[all,dev]' $(ALSO)
	touch $@

$(VENV)/.demo: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(INSTALL) --editable '.[demo]'
	touch $@
