PYTHON ?= python3
BIN := .venv/bin

ifneq ($(wildcard ../shared/specs),)
export STREETPANEL_SPECS ?= $(abspath ../shared/specs)
endif

# Modules are compiled on first use, which many tests would otherwise repeat in each subprocess.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint reference calibrations

demo: .venv/installed
	$(BIN)/streetpanel demo

TESTS ?= -m "not slow"
test: .venv/installed lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(TESTS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed
	$(BIN)/python -m tests.manual.reference

CALIBRATIONS := src/streetpanel/agents/calibrations
calibrations: .venv/installed
	$(BIN)/streetpanel calibrate specs --model local --out $(CALIBRATIONS)/local.json --force
	$(BIN)/streetpanel calibrate specs --model local:fast --out $(CALIBRATIONS)/local-fast.json --force

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[local,web,geo,video,postgres,dask,dev]"
	touch $@
