PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test test-peers lint benchmark model

demo: install
	$(BIN)/sapri demo

install: .venv/with-test

test: install
	$(BIN)/pytest -m "not peer" -n 2 --dist worksteal

test-peers: install .venv/signalk/installed
	$(BIN)/pytest -m peer

lint: .venv/with-lint .venv/with-test .venv/eslint/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	NODE_PATH=.venv/eslint/node_modules .venv/eslint/node_modules/.bin/eslint --max-warnings 0 sapri/display/static

benchmark: .venv/with-benchmark
	$(BIN)/python -m benchmarks

model: install
	$(BIN)/python -m sapri.models.build

# Only `node` may run its install script, which fetches the binary; another would report the install.
.venv/signalk/installed: tests/signalk-peer.json | .venv/pyvenv.cfg
	mkdir -p $(@D)
	cp $< $(@D)/package.json
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund
	npm rebuild --prefix $(@D) node
	@touch $@

.venv/eslint/installed: | .venv/pyvenv.cfg
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund eslint@9 @eslint/js@9 globals@16
	@touch $@

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing into .venv; this takes a minute."
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
