# Every target sets up what it needs in .venv, given Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: demo quick test lint train-extra lock

demo: .venv/.base
	@$(BIN)/python scripts/demo.py $(if $(SLIDE),"$(SLIDE)") $(if $(MPP),--mpp "$(MPP)")

# The science and the plumbing, without servers, real images, a browser or training.
QUICK := services tests/core tests/slides tests/annotations tests/analysis tests/readouts/pathotype \
	$(addprefix tests/stages/,tiling segmentation nuclei features classification) \
	tests/server/db tests/test_geometry.py tests/docs/test_references.py

quick: .venv/.test
	PATHOTYPER_TEST_DATA= PATHOTYPER_TEST_SERVERS= OMP_NUM_THREADS=1 \
		$(BIN)/pytest --quiet $(QUICK) --ignore tests/slides/test_fuzzing.py

# The tests start thousands of processes, which must not each compile the package.
test: .venv/.test
	$(BIN)/python -m compileall -q services
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.lint .venv/.train tools/javascript/node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python tools/javascript/check.py

train-extra: .venv/.train

lock: .venv/.lint
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

tools/javascript/node_modules: tools/javascript/package-lock.json
	npm ci --prefix tools/javascript --no-audit --no-fund
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Pathotyper needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/.%: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --editable ".[$*]"
	@touch $@
