PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo app test test-long lint docs bench

demo: $(VENV)/installed
	$(BIN)/slicewise demo $(ARGS)

app: $(VENV)/installed
	$(BIN)/slicewise $(ARGS)

# Three workers fill two cores, since tests also wait for the disk and the browser. Further BLAS
# threads would only wait for each other. Many tests start a process, which would compile the package
# again if bytecode were not kept.
PYTEST := OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 3 --dist worksteal

test: $(VENV)/installed-dev
	$(PYTEST) -m 'not long' $(ARGS)

test-long: $(VENV)/installed-dev
	$(PYTEST) -m long $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: $(VENV)/installed-dev
	$(BIN)/python tests/write_reference.py

# Each script is in benchmarks/. All are run, even after one has missed a target.
BENCHMARKS ?= peers startup_speed import_speed app_speed matrix_speed mask_speed thumbnail_speed \
	sdk_speed runner_speed sync_cost area_speed text_speed scores_speed embedding_trials map_speed

bench: $(VENV)/installed-dev
	@missed=; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(BIN)/python benchmarks/$$name.py || missed="$$missed $$name"; \
	done; \
	if [ -n "$$missed" ]; then echo "Missed or failed:$$missed"; exit 1; fi

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Slicewise needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]' --no-compile
	touch $@ $(VENV)/installed
