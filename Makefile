PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-long check benchmarks pins

demo: .venv/product
	$(BIN)/hazecast demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

test-long: .venv/dev
	$(BIN)/pytest -m long

check: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/benchmarks
	$(BIN)/python -m benchmarks

pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -o constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev .venv/benchmarks: .venv/%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
