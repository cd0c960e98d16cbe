PYTHON ?= python3
DEV := .venv
DEMO := .venv-demo

.PHONY: demo test lint docs

demo: $(DEMO)/.installed
	$(DEMO)/bin/python examples/demo.py

test: $(DEV)/.installed
	$(DEV)/bin/python -m pytest -q

lint: $(DEV)/.installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

docs: $(DEV)/.installed
	$(DEV)/bin/mkdocs build --strict

$(DEV)/.installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/python -m pip install -q -r requirements-dev.txt
	touch $@

$(DEMO)/.installed: pyproject.toml
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/python -m pip install -q -e ".[sklearn,lightgbm]"
	touch $@
