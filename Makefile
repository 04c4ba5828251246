PYTHON ?= python3
EXTRAS ?= dev,semantic
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-hosts test-outside lint format bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	$(BIN)/python -m compileall -q src
	touch $@

demo: $(INSTALLED)
	PATH="$(CURDIR)/$(BIN):$$PATH" bash examples/demo.sh

test: $(INSTALLED)
	$(BIN)/python -m pytest -q -n auto

test-hosts: $(INSTALLED)
	.ci/install-hosts
	$(BIN)/python -m pytest -q -n 2 -m outside tests/hosts

test-outside: $(INSTALLED)
	$(BIN)/python -m pytest -q -n 2 -m outside --ignore tests/hosts

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/lint-imports --no-logo

format: $(INSTALLED)
	$(BIN)/ruff check --silent --fix --exit-zero .
	$(BIN)/ruff format .
	$(BIN)/python docs/generate_commands.py

bench: $(INSTALLED)
	$(BIN)/python -m bench $(SUITES)
