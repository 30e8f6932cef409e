PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-heavy lint

demo: $(VENV)/.installed
	$(BIN)/fa4port migrate kernels_src/ --target gfx942
	$(BIN)/fa4port verify --tol 1e-5

test: $(VENV)/.installed
	$(BIN)/fa4port setup
	$(BIN)/pytest -n auto --dist worksteal -m "not heavy"

# The tests that take long, or that need torch, Triton, transformers or upstream FA-4.
test-heavy: $(VENV)/.installed-heavy
	$(BIN)/fa4port setup --ck
	$(BIN)/pytest -n auto --dist worksteal -m heavy

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q fa4port
	touch $@

$(VENV)/.installed-heavy: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[heavy]"
	touch $@
