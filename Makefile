# Each target makes its own environment, so it needs only Python 3.11 or newer and make.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint

demo: $(VENV)/core
	$(BIN)/python examples/demo.py

test: $(VENV)/test
	$(BIN)/python -m pytest -q -n 2

lint: $(VENV)/test $(VENV)/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/core: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/test $(VENV)/lint: $(VENV)/core
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[$(@F)]"
	touch $@
