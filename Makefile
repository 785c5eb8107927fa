# Every target sets up what it needs in .venv; the machine needs only Python 3.11+ and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS)

# Tests start hundreds of processes, and each would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE
# As in an activated environment, so that a shell in a test finds its `python`, `dfs` and `mrctl`.
PYTEST := PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest

.PHONY: demo test quick lint stubs constraints

demo: $(VENV)/.installed  ## Count words on a throw-away cluster
	$(BIN)/mrctl demo

test: $(VENV)/.installed-dev  ## Run every test
	$(PYTEST) $(PYTEST_FLAGS)

quick: $(VENV)/.installed-dev  ## Run the tests that take well under a second each
	$(PYTEST) -m "not slow and not docker" $(PYTEST_FLAGS)

lint: $(VENV)/.installed-dev  ## Check style, types, import rules and the generated stubs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python proto/generate.py --check

stubs: $(VENV)/.installed-dev  ## Write the Python stubs of proto/
	$(BIN)/python proto/generate.py

constraints: $(VENV)/.installed-dev  ## Pin CI and the image to the versions in .venv
	{ grep '^#' constraints.txt; $(BIN)/pip freeze --exclude-editable; } > $(VENV)/constraints.txt
	mv $(VENV)/constraints.txt constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"mrcluster needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
