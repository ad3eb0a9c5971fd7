ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# CPU_ONLY=1 leaves out the CUDA libraries: see docs/installing.md.
ifeq ($(CPU_ONLY),1)
INSTALL += --constraint constraints-cpu.txt
# xgrammar asks for Triton, and uses it only on a GPU.
DROP_TRITON := $(BIN)/python -m pip uninstall --quiet --yes triton
endif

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

.PHONY: demo test test-servers lint protos up stack evolve bench

demo: .venv/.product
	@echo "Q: $$DEMO_Q" >&2
	@$(BIN)/videoevolve ask -- "$$DEMO_VIDEO" "$$DEMO_Q"

test: .venv/.development
	@scripts/install-programs redis-server chromium firefox-esr curl jq espeak-ng
	$(BIN)/python -m pytest

# Against real Ollama and llama.cpp, which micromamba installs into .venv/servers.
test-servers: .venv/.development
	$(BIN)/python -m tests.servers.install .venv/servers
	$(BIN)/python -m pytest tests/servers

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

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info < (3, 15) else "Python 3.11 to 3.14 is needed: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing into .venv; the first time takes a few minutes." >&2
	$(INSTALL) --upgrade 'pip>=25.1'
	$(INSTALL) --editable .
	$(DROP_TRITON)
	@touch $@

.venv/.development: .venv/.product
	$(INSTALL) --editable '.[train]' --group dev
	$(DROP_TRITON)
	@touch $@
