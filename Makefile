PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test lint notebooks

lab: .venv/installed
	$(BIN)/bnlab course notebooks --allow-root

test: .venv/installed-checks
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-checks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Saves every notebook's outputs afresh, for nbval to compare with.
notebooks: .venv/installed
	$(BIN)/jupyter nbconvert --to notebook --execute --inplace --ExecutePreprocessor.record_timing=False \
		--ExecutePreprocessor.store_widget_state=False notebooks/*.ipynb notebooks/solutions/*.ipynb

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-checks: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	touch $@
