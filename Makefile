PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-oldest lint

demo: $(VENV)/.has-app
	$(BIN)/reviewapp demo $(if $(PORT),--port $(PORT))

test: $(VENV)/.has-test $(VENV)/.has-provider $(if $(CI),$(VENV)/.has-peers)
	$(BIN)/python -m pytest -n auto

# The tests, with each dependency at the lowest version that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv --clear $(VENV)-oldest
	$(VENV)-oldest/bin/python -m pip install --quiet --editable ".[test]" \
		$$(sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml)
	$(VENV)-oldest/bin/python -m pytest -n auto

lint: $(VENV)/.has-lint $(VENV)/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# The OpenID Connect provider that tests sign in through. It fails on the Authlib that the product needs.
$(VENV)/.has-provider: Makefile | $(BIN)/python
	$(BIN)/python -m venv $(VENV)/provider
	$(VENV)/provider/bin/python -m pip install --quiet "oidc-provider-mock==0.4.8" "authlib<1.10"
	touch $@

# Any optional group of pyproject.toml, such as test, lint or postgresql.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
