PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

ifdef VIDEO
Q ?= What is this video about?
endif
VIDEO ?= examples/island.mp4
Q ?= How long does the ferry crossing take?
SEED ?= 0
OUT ?= runs/evolve-$(SEED)

# Recipes read these from the environment, unexpanded, so quotes and dollar signs in them stay text.
unexport VIDEO Q
demo: export DEMO_VIDEO := $(value VIDEO)
demo: export DEMO_Q := $(value Q)

.PHONY: demo test lint protos up stack evolve bench

demo: .venv/.product
	@echo "Q: $$DEMO_Q" >&2
	@$(BIN)/videoevolve ask -- "$$DEMO_VIDEO" "$$DEMO_Q"

test: .venv/.development
	@scripts/install-programs redis-server chromium curl jq
	$(BIN)/python -m pytest

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python protos/generate.py --check

protos: .venv/.development
	$(BIN)/python protos/generate.py

up:
	docker compose up --build --wait
	@echo "Open http://127.0.0.1:8000. Its token: docker compose exec gateway cat /state/secrets/token"

stack: .venv/.development
	@scripts/install-programs redis-server
	$(BIN)/python -m deploy.stack

evolve: .venv/.development
	$(BIN)/python -m videoevolve.trainer.world --seed $(SEED) --out $(OUT)

bench: .venv/.development
	@scripts/install-programs ffmpeg redis-server
	$(INSTALL) --group bench
	$(BIN)/python -m benchmarks $(ROWS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes." >&2
	$(INSTALL) --upgrade 'pip>=25.1'
	$(INSTALL) --editable .
	@touch $@

.venv/.development: .venv/.product
	$(INSTALL) --editable '.[train]' --group dev
	@touch $@
