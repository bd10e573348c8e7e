PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-all manual lint coverage dist pins witnesses bench

$(VENV)/.has-%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt -e '.$(if $(filter-out binaudit,$*),[$*])'
	$(BIN)/python -m compileall -q src
	touch $@

demo: $(VENV)/.has-binaudit
	BINAUDIT=$(abspath $(BIN))/binaudit sh examples/demo/run.sh

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -n auto -m 'not slow' $(TESTS)

test-all: $(VENV)/.has-test $(VENV)/.has-witness
	$(BIN)/python -m pytest -q -n auto --no-skips $(TESTS)

manual: $(VENV)/.has-test
	$(BIN)/binaudit schema >docs/binaudit.schema.json
	$(BIN)/python -m tests.manual

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every process that the tests start must find the plugin that pyproject.toml names.
coverage: export PYTHONPATH := $(CURDIR)
coverage: $(VENV)/.has-test
	rm -rf build/coverage
	$(BIN)/coverage run -m pytest -q -n auto $(TESTS)
	$(BIN)/coverage combine -q
	$(BIN)/coverage report
	$(BIN)/coverage html

# `build` makes the sdist, and then the wheel from the sdist.
dist: $(VENV)/.has-test
	rm -rf dist
	$(BIN)/python -m build

# Pins that still fit are kept; `make pins UPGRADE=1` moves all to the newest versions.
# uv is installed by itself, since the old pins may contradict a changed pyproject.toml.
pins:
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt uv
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make pins' $(if $(UPGRADE),--upgrade) -o constraints.txt

witnesses: $(VENV)/.has-witness

# checksec.py needs an older LIEF, so the peers live apart.
build/peers/.ready:
	$(PYTHON) -m venv build/peers
	build/peers/bin/python -m pip install -q auditwheel==6.8.2 checksec.py==0.7.5 nvidia-cuda-cuobjdump
	touch $@

bench: $(VENV)/.has-test build/peers/.ready
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.archives
	$(BIN)/python -m benchmarks.init_pairs
	$(BIN)/python -m benchmarks.processor_scores
	$(BIN)/python -m benchmarks.hardening_scores
