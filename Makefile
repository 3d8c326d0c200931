# Needs only Python 3.11 or later, and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
WILD ?= $(HOME)/.cache/hermes_nb/wild

.PHONY: demo test bench wild layouts fixtures notebooks

$(VENV)/base-installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/dev-installed: $(VENV)/base-installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(VENV)/base-installed
	@scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && \
	export LEDGER_DB="$$scratch/hermes.db" && \
	$(BIN)/hermes-nb runs scan fixtures/research && echo && \
	$(BIN)/hermes-nb runs compare activation && echo && \
	$(BIN)/hermes-nb runs compare init

test: $(VENV)/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --nbval --nbval-current-env tests notebooks

bench: $(VENV)/dev-installed
	$(BIN)/python benchmarks/run.py --checkouts "$(WILD)" $(ARGS)
	$(if $(ARGS),,$(BIN)/python benchmarks/hashing.py)

wild: $(VENV)/dev-installed
	$(BIN)/python -m benchmarks.wild "$(WILD)" $(ARGS)

layouts: $(VENV)/dev-installed
	$(BIN)/python -m benchmarks.layouts $(ARGS)

fixtures: $(VENV)/dev-installed
	$(BIN)/python fixtures/trackers/make.py

notebooks: $(VENV)/dev-installed
	$(BIN)/python notebooks/refresh.py
