# Each target does its own set-up. Needs Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := app.py hatch_build.py $(shell find heedmap model viz checkpoints -type f ! -name '*.pyc')
TOOLS := .venv/dev .venv/heedmap system node_modules/.package-lock.json

.PHONY: run site test test-full test-floors lint bench system

# From this folder and not from the installed copy, so that the app is the code you see here.
run: .venv/heedmap
	$(BIN)/python -m heedmap serve $(ARGS)

site: .venv/heedmap
	$(BIN)/python -m heedmap site site $(ARGS)

test: $(TOOLS)
	npm test --silent
	$(BIN)/pytest -n 2 --dist loadfile -m "not full" $(ARGS)

test-full: test test-floors
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m full $(ARGS)

# Plugins are named, as those of the tested versions would show through.
test-floors: $(TOOLS) .venv/floors/made
	.venv/floors/bin/python -m pytest --disable-plugin-autoload -p xdist -n 2 --dist loadfile \
		-m "not full" --ignore tests/browser $(ARGS)

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent lint

bench: $(TOOLS)
	$(BIN)/pip install --quiet --no-deps bertviz==1.4.1
	$(BIN)/python -m benchmarks $(ARGS)

.venv/libraries: requirements.txt requirements-hub.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -r requirements-hub.txt hatchling==1.33.0
	touch $@

# A copy, not an editable install: that would put our `model` on the path, beside a user's model.py.
.venv/heedmap: .venv/libraries pyproject.toml $(SOURCES)
	$(BIN)/pip install --quiet --no-deps --no-index --no-build-isolation .
	touch $@

.venv/dev: .venv/libraries requirements-dev.txt recipes/requirements.txt
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

.venv/floors/made: .venv/dev pyproject.toml .ci/floors
	.ci/floors
	touch $@

system: .venv/dev
	bash .ci/system-packages

node_modules/.package-lock.json: package-lock.json | system
	npm ci --silent
