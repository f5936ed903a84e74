PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test lint docs notebooks

lab: .venv/installed
	$(BIN)/bnlab course notebooks --allow-root

test: .venv/installed-checks
	BNLAB_BACKGROUND=0 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-checks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Builds the manual, whose first page is site/index.html. A broken link or name fails it.
docs: .venv/installed-checks
	rm -rf site docs/reference
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site . site

# Saves every notebook's outputs afresh, for nbval to compare with.
notebooks: .venv/installed
	BNLAB_BACKGROUND=0 $(BIN)/jupyter nbconvert --to notebook --execute --inplace --ExecutePreprocessor.record_timing=False \
		--ExecutePreprocessor.store_widget_state=False notebooks/*.ipynb notebooks/solutions/*.ipynb

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-checks: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[test,lint,docs]"
	touch $@
