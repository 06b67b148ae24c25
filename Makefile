# Every target sets up what it needs. PYTHON must be 3.11 or newer; lint also needs Node.js 18 or newer, with npm.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PINS := requirements-dev.txt
LOCKER := build/lock
CODE := src tests benchmarks tools
TORCH := 2.13.0
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint types pictures lock

demo: $(VENV)/.product
	$(BIN)/plenovol demo

test: $(VENV)/.development
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.development node_modules/.installed
	$(BIN)/ruff check $(CODE)
	$(BIN)/ruff format --check $(CODE)
	$(BIN)/mypy src
	$(BIN)/lint-imports --no-logo --no-cache
	$(BIN)/python tools/message_types.py --check
	node_modules/.bin/tsc
	node_modules/.bin/biome check --error-on-warnings

# The pages' message types, after a change to their Python models.
types: $(VENV)/.product
	$(BIN)/python tools/message_types.py

pictures: $(VENV)/.product
	$(BIN)/python tools/readme_pictures.py docs/images

# Keeps the pins that still fit pyproject.toml; `make lock LOCK_OPTIONS=--upgrade` renews them all but PyTorch.
# Only metadata is fetched. The pins are constraints, so with a CPU build of PyTorch its CUDA libraries stay out.
lock:
	$(PYTHON) -m venv $(LOCKER)
	$(LOCKER)/bin/python -m pip install --quiet uv
	echo "torch==$(TORCH)" > $(LOCKER)/fixed.txt
	$(LOCKER)/bin/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --quiet \
		--constraint $(LOCKER)/fixed.txt --no-annotate --custom-compile-command "make lock" --output-file $(PINS) $(LOCK_OPTIONS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: $(PINS) pyproject.toml | $(BIN)/pip
	@echo "Installing plenovol into $(VENV)"
	$(BIN)/python -m pip install --quiet --constraint $(PINS) --editable .
	@touch $@

$(VENV)/.development: $(VENV)/.product
	@echo "Installing the development tools into $(VENV)"
	$(BIN)/python -m pip install --quiet --constraint $(PINS) --editable ".[dev]"
	@touch $@

node_modules/.installed: package.json package-lock.json
	@command -v npm >/dev/null || { echo "Checking the JavaScript needs Node.js and npm: install them"; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
