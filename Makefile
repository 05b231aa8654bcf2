PYTHON ?= python3
BIN = .venv/bin
PYTEST = $(BIN)/pytest -q -n 2 --dist loadfile
ON_OLDEST = tests/test_runtime.py tests/models/test_recurrent.py

.PHONY: demo test test-all lint bench

demo: .venv/base
	$(BIN)/tfasc train --config demo --out runs/demo

test: .venv/dev
	$(PYTEST) -m "not slow"

test-all: .venv/dev .venv/oldest
	$(PYTEST)
	PYTHONPATH=$(CURDIR)/.venv/oldest $(PYTEST) $(ON_OLDEST)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench
	$(BIN)/python -m benchmarks $(ARGS)

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q uv "pip>=25.1"
	$(BIN)/uv pip install -q --python .venv --compile-bytecode -e .
	touch $@

.venv/dev: .venv/base
	$(BIN)/uv pip install -q --python .venv --compile-bytecode -e ".[compare,cluster]" --group dev
	touch $@

.venv/oldest: .venv/base
	$(BIN)/uv pip install -q --python .venv --target $@ --no-deps --resolution lowest "$$(grep -o 'keras>=[0-9.]*' pyproject.toml)"
	touch $@

.venv/bench: .venv/dev
	$(BIN)/python -m pip install -q --group bench
	touch $@
