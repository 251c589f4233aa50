# Each target sets up what it needs: a virtual environment in .venv, programs in .tools.
PYTHON ?= python3
JOBS ?= -n auto --maxprocesses 8 --dist worksteal
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/bin

.PHONY: demo test test-landlock test-agents lint programs drill-contest drill-fleet drill-kills fleet-up
.PHONY: bench-patches bench-solve bench-peers bench-scale bytecode

demo: .venv/.base
	$(BIN)/arena demo

test: bytecode programs tests/gate/node/node_modules
	$(BIN)/pytest -q $(JOBS) $(ARGS)

# The gate where user namespaces are denied, as in a default Docker container, so that Arena
# chooses Landlock by itself.
test-landlock: bytecode programs tests/gate/node/node_modules
	bwrap --dev-bind / / --unshare-user --disable-userns --cap-drop ALL \
	  $(BIN)/pytest -q $(JOBS) tests/workspace/try_without_namespaces.py tests/gate

# The real agent programs, where nothing but the tests' own server can be reached.
# The inner namespace gives up root, as whom users seldom run them.
test-agents: .venv/.dev programs .tools/agents/.installed
	unshare --map-root-user --net sh -c 'PATH="$$PATH:/usr/sbin" ip link set lo up && \
	  unshare --map-user=1000 --map-group=1000 $(BIN)/pytest -q tests/real_agents/try_*.py $(ARGS)'

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ARGS goes to the benchmark: make bench-solve ARGS=--help
bench-patches bench-solve bench-peers bench-scale: .venv/.dev
	$(BIN)/python -m benchmarks.$(@:bench-%=%) $(ARGS)

drill-contest: bytecode
	$(BIN)/python -m tests.drills.contest

drill-fleet: bytecode programs
	$(BIN)/python -m tests.drills.fleet

# ARGS goes to the drill: make drill-kills ARGS='--kills 60 --seed 1'
drill-kills: bytecode programs
	$(BIN)/python -m tests.drills.kills $(ARGS)

fleet-up: .venv/.dev programs
	@$(BIN)/python -m tests.drills.fleet_up

# The tests start `arena` hundreds of times. Under PYTHONDONTWRITEBYTECODE each would compile it anew.
bytecode: .venv/.dev
	$(BIN)/python -m compileall -q src tests/support

programs:
	bash scripts/programs.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -c constraints.txt -e .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@ .venv/.base

tests/gate/node/node_modules: tests/gate/node/package.json | programs
	cd tests/gate/node && npm install --no-package-lock --no-audit --no-fund --silent
	touch $@

.tools/agents/.installed: tests/real_agents/package.json | programs
	mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && npm install --no-package-lock --no-audit --no-fund --silent
	touch $@
