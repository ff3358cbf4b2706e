PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin
MILRUN := $(BIN)/milrun
IN_PARALLEL := -n auto --maxprocesses 4 --dist worksteal
PAPERS := kid_reuters kid_scene milds_benchmarks milds_corel milds_noise
BENCHMARKS := peers search coarse_to_fine solvers svm_and_forest neural scale scale_neighbours slides reading cells view review runner growth

# A folder of the downloadable data beside the checkout serves as the mirror.
ifneq ($(wildcard ../shared/data),)
export MILRUN_DATA ?= $(abspath ../shared/data)
endif

.PHONY: quickstart test test-floors lint quick tables docs check-results pins bench peers

quickstart: .venv/installed  ## a bag task and a key-instance task on shipped data
	$(MILRUN) experiment quickstart

test: .venv/installed-dev
	$(BIN)/pytest $(IN_PARALLEL)

test-floors: .venv-floors/installed  ## the tests, or those in TESTS, on the oldest versions allowed
	.venv-floors/bin/pytest $(IN_PARALLEL) $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

quick: .venv/installed  ## a small sample of the papers' experiments, and of any named in ALSO
	set -e; for name in quickstart $(PAPERS) $(ALSO); do $(MILRUN) experiment $$name --quick; done

tables: .venv/installed  ## recompute both papers' tables from the data; resumes if interrupted
	set -e; for name in $(PAPERS); do $(MILRUN) experiment $$name; done
	$(MAKE) docs

docs: .venv/installed  ## rewrite what is generated from the results and the docstrings
	$(BIN)/python -m tools.reproduction
	$(BIN)/python -m tools.methods_page
	$(BIN)/python -m tools.api_page
	$(BIN)/python -m tools.real_data
	$(BIN)/python -m tools.figures

check-results: .venv/installed  ## the committed tables match the folds, and the code still gives the folds
	$(BIN)/python -m tools.reproduction --check
	$(BIN)/python -m tools.versions
	$(BIN)/python -m tools.recompute

pins: .venv/installed  ## pin the scores of what is new or has a raised version
	$(BIN)/python -m tools.versions --pin

bench: .venv/installed peers
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

peers: benchmarks/.peers
benchmarks/.peers: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --target $@ mil==1.0.5 sawmil==0.2.1 osqp torchmil==1.0.2 \
		tensordict torchmetrics lightning-utilities einops orjson pyvers importlib-metadata zipp

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch .venv/installed $@

.venv-floors/installed: pyproject.toml
	$(PYTHON) -m venv .venv-floors
	$(PYTHON) -m tools.floors > .venv-floors/floors.txt
	.venv-floors/bin/pip install --quiet '$(TORCH)' --requirement .venv-floors/floors.txt \
		--editable . hatchling hypothesis playwright pytest pytest-xdist tifffile trustme
	touch $@
