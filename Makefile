# Each target does its own set-up. Needs Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench system

run: .venv/app
	$(BIN)/heedmap serve $(ARGS)

test: .venv/dev system node_modules/.package-lock.json
	$(BIN)/pytest $(ARGS)

lint: .venv/dev system node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent lint

bench: .venv/dev system node_modules/.package-lock.json
	$(BIN)/pip install --quiet --no-deps bertviz==1.4.1
	$(BIN)/python -m benchmarks $(ARGS)

.venv/app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e ".[hub]"
	touch $@

.venv/dev: .venv/app requirements-dev.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

system: .venv/dev
	bash .ci/system-packages

node_modules/.package-lock.json: package-lock.json | system
	npm ci --silent
