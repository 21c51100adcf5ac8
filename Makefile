PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint race memory

demo: $(VENV)/.demo
	$(BIN)/python examples/demo.py

# Each worker has one core, where BLAS's idle threads would only spin.
test: $(VENV)/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

race: $(VENV)/.race
	$(BIN)/python benchmarks/race.py
	$(BIN)/python benchmarks/race.py --suite grad
	$(BIN)/python benchmarks/race.py --suite batched
	$(BIN)/python benchmarks/race_apps.py
	$(BIN)/python benchmarks/race_others.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/start_up.py

memory: $(VENV)/.dev
	$(BIN)/python benchmarks/memory.py

# Installs the project with the extra that the stamp is named for.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
