PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint witnesses bench

$(VENV)/.has-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e '.$(if $(filter-out binaudit,$*),[$*])'
	$(BIN)/python -m compileall -q src
	touch $@

demo: $(VENV)/.has-binaudit
	BINAUDIT=$(abspath $(BIN))/binaudit sh examples/demo/run.sh

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -n auto

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

witnesses: $(VENV)/.has-witness

# checksec.py needs an older LIEF, so the peers live apart.
build/peers/.ready:
	$(PYTHON) -m venv build/peers
	build/peers/bin/python -m pip install -q auditwheel==6.8.2 checksec.py==0.7.5 nvidia-cuda-cuobjdump
	touch $@

bench: $(VENV)/.has-test build/peers/.ready
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.hardening_scores
