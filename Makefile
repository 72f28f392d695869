PYTHON ?= python3
BIN := .venv/bin
TESTS ?= -m "not browser and not dask and not install"

.PHONY: demo test lint benchmarks lock

demo: .venv/installed
	$(BIN)/slackwater demo

# The demo compiles the kernels first, so that the test workers do not each do it.
test: .venv/installed
	$(BIN)/slackwater demo --out .venv/demo --json > /dev/null
	$(BIN)/pytest -n auto $(TESTS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed
	$(BIN)/python benchmarks/replay.py

lock: .venv/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dev --extra dask --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
