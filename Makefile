PYTHON ?= python3
BIN := .venv/bin
UV := .venv/uv/bin/uv

.PHONY: demo install test test-peers test-wheel test-lowest lint benchmark model

demo: install
	$(BIN)/sapri demo

install: .venv/with-test

test: install
	$(BIN)/pytest -m "not peer" -n 2 --dist worksteal

test-peers: install .venv/signalk/installed
	$(BIN)/pytest -m peer

test-wheel: install $(UV)
	$(BIN)/python .ci/check_wheel.py $(UV)

# The oldest versions that pyproject.toml allows. Not all of them have wheels for a Python after 3.11.
test-lowest: $(UV)
	$(UV) venv --quiet --clear --python 3.11 .venv/lowest
	$(UV) pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[test]"
	.venv/lowest/bin/pytest -m "not peer" -n 2 --dist worksteal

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

$(UV): | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --target .venv/uv "uv>=0.8"

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing into .venv; this takes a minute."
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
