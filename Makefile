PYTHON ?= python3
BIN := .venv/bin
STORE_TESTS := tests/test_store.py tests/test_threads.py

.PHONY: dream test test-store lab bench agents live notebooks record

dream: .venv/installed
	@$(BIN)/python dreaming_nightly.py --sample

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n auto

# The store's tests on another Python, with only the base install: make test-store PYTHON=python3.14
test-store:
	$(PYTHON) -m venv --clear .venv/store
	.venv/store/bin/pip install --quiet --editable . hypothesis pytest
	.venv/store/bin/pytest -q $(STORE_TESTS)

lab: .venv/installed-lab
	$(BIN)/jupyter lab dreaming.ipynb

bench: .venv/installed-test
	$(BIN)/python -m tests.benchmarks $(ONLY)

agents: .venv/installed-test
	$(BIN)/pytest -q -m agents tests/agents

live: .venv/installed-test
	$(BIN)/python -m tests.live

notebooks: .venv/installed
	$(BIN)/python -m tests.refresh_notebooks $(ONLY)

record: .venv/installed
	$(BIN)/python -m tests.refresh_notebooks --record $(ONLY)

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	@touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
