PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
JAX_FOR_GPU ?= jax[cuda12]
XLA_TESTS := $(addprefix tests/,backends/test_xla.py backends/test_xla_scalars.py \
	end_to_end/test_traps.py frontend/test_indexing.py frontend/test_control_flow.py)

.PHONY: demo docs test test-all test-oldest lint fuzz race packages memory xla gpu

demo: $(VENV)/.demo
	$(BIN)/python examples/demo.py

# Builds the site in build/site. That runs the gallery, on one thread and with no disk cache.
# A broken link fails it, and so does a page that the README does not list.
docs: $(VENV)/.docs
	rm -rf build/pages build/site
	mkdir -p build/pages
	cp -r CHANGELOG.md docs build/pages
	cp README.md build/pages/index.md
	OPENBLAS_NUM_THREADS=1 LOOPGRAD_NUM_THREADS=1 LOOPGRAD_CACHE_MB=0 $(BIN)/sphinx-build -q -n -W \
		-c docs/site -d build/pages/.doctrees build/pages build/site

# Each worker has one core, where BLAS's idle threads would only spin.
test: $(VENV)/.dev
	OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n auto --dist worksteal $(OPTIONS)

test-all:
	$(MAKE) test OPTIONS=--every-row

# With the oldest release of each dependency that pyproject.toml allows, in an environment apart.
OLDEST := $(shell sed -n '/^dependencies/{s/.*\[//; s/[],]//g; s/>=/==/gp}' pyproject.toml)
test-oldest:
	$(MAKE) test VENV=.venv-oldest PINS='$(OLDEST)'

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Each run takes fresh programs. A failure prints its seed, and the program shrunk.
SEED ?= $(shell date +%s)
PROGRAMS ?= 20000
fuzz: $(VENV)/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python tests/fuzz.py $(SEED) $(PROGRAMS)

race: $(VENV)/.race
	$(BIN)/python benchmarks/race.py
	$(BIN)/python benchmarks/race.py --suite grad
	$(BIN)/python benchmarks/race.py --suite batched
	$(BIN)/python benchmarks/race_apps.py
	$(BIN)/python benchmarks/race_others.py
	$(BIN)/python benchmarks/race_textbook.py
	$(BIN)/python benchmarks/race_textbook.py --grad
	$(BIN)/python benchmarks/gradient_tasks.py
	$(BIN)/python benchmarks/breadth.py
	$(BIN)/python benchmarks/breadth.py --size small
	$(BIN)/python benchmarks/sweep.py
	$(BIN)/python benchmarks/race_structures.py
	$(BIN)/python benchmarks/race_numba.py
	$(BIN)/python benchmarks/race_frames.py
	$(BIN)/python benchmarks/race_odes.py
	$(BIN)/python benchmarks/race_optimizers.py
	$(BIN)/python benchmarks/race_integrals.py
	$(BIN)/python benchmarks/race_sparse.py
	$(BIN)/python benchmarks/race_jacobians.py
	$(BIN)/python benchmarks/race_special.py
	$(BIN)/python benchmarks/race_scipy_breadth.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/start_up.py
	$(BIN)/python benchmarks/after_an_edit.py
	$(BIN)/python benchmarks/profiling.py
	$(BIN)/python benchmarks/ranks.py
	$(BIN)/python benchmarks/long_programs.py

# Checks and races calls of other people's packages, which go in an environment apart.
packages:
	$(MAKE) .venv-packages/bin/python VENV=.venv-packages
	.venv-packages/bin/python -m pip install -q -e . -r benchmarks/packages/requirements.txt
	.venv-packages/bin/python -m pip install -q --no-deps hapsira==0.18.0  # Its plots need NumPy 1.
	OPENBLAS_NUM_THREADS=1 .venv-packages/bin/python benchmarks/race_packages.py --time $(PACKAGES)

# Checks and races the xla back end on JAX's default device.
xla: $(VENV)/.dev
	$(BIN)/python -c "import jax; print(jax.devices()[0].device_kind)"
	LOOPGRAD_TEST_BACKENDS=xla $(BIN)/pytest -q $(XLA_TESTS)
	$(BIN)/python benchmarks/race.py --tools jax,loopgrad:xla
	$(BIN)/python benchmarks/race.py --tools jax,loopgrad:xla --suite grad

# The same on an NVIDIA GPU. JAX then fails, and does not use the CPU, if it finds none.
gpu: $(VENV)/.dev
	$(BIN)/python -m pip install -q "$(JAX_FOR_GPU)"
	JAX_PLATFORMS=cuda XLA_PYTHON_CLIENT_PREALLOCATE=false $(MAKE) xla

memory: $(VENV)/.dev
	$(BIN)/python benchmarks/memory.py

# Installs the project with the extra that the stamp is named for. Most of PyTorch is never imported,
# so bytecode is left for the imports to make.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -e ".[$*]" $(PINS)
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
