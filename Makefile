PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

# Without cached bytecode, each of the tests' many processes would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs test kernels test-minimum lint

demo: .venv/.product
	$(BIN)/ecorl compare examples/demo.toml

# The manual as a site, in build/site. A broken link or anchor fails the build.
docs: .venv/.tools
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

test: .venv/.tools
	$(MAKE) --no-print-directory --jobs 2 kernels lint docs
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --quiet

kernels: .venv/.tools
	$(BIN)/python tests/compile_kernels.py

# The tests on the oldest version of each dependency that pyproject.toml allows.
test-minimum:
	$(PYTHON) -m venv --clear build/minimum
	$(PYTHON) .ci/minimum_versions.py > build/minimum/versions.txt
	build/minimum/bin/pip install --quiet -c constraints.txt -c build/minimum/versions.txt -e '.[test]'
	build/minimum/bin/pytest --numprocesses auto --maxprocesses 4 --dist worksteal --quiet

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[all]'
	touch $@

.venv/.tools: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --no-compile --editable '.[dev]'
	touch $@ .venv/.product
