PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
CLIENTS ?= .e2e

.PHONY: docs demo test soak lint bench e2e

demo: $(VENV)/.installed
	$(BIN)/ekglog demo

test: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal

soak: $(READY)
	SOAK_KILLS=100 SOAK_ROTATIONS=50 SOAK_FORGETS=60 SOAK_UPGRADES=20 SOAK_HOSTS=8 SOAK_LEADER_KILLS=5 \
		SOAK_PAUSE=0.01 $(BIN)/pytest -q -rP --show-capture=stdout tests/faults
	SOAK_WORLDS=50 $(BIN)/pytest -q tests/advice/insights/test_associations.py tests/advice/strategies/test_strategy.py
	SOAK_BACKLOG=400000 $(BIN)/pytest -q tests/hook/test_hook.py -k huge_backlog

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict ekglog
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python -m docs.generate

bench: $(READY)
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.insights
	$(BIN)/python -m benchmarks.serve
	$(BIN)/python -m benchmarks.relay

e2e: $(READY)
	npm install --prefix $(CLIENTS) --no-package-lock --no-audit --no-fund \
		@anthropic-ai/claude-code@latest @openai/codex@latest @google/gemini-cli@latest @github/copilot@latest \
		@qwen-code/qwen-code@latest opencode-ai@latest @mariozechner/pi-coding-agent@latest
	tests/e2e/run $(BIN)/python $(CLIENTS) -v

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(READY): $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
