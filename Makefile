PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint requirements.txt

.PHONY: install demo test lint bench requirements

install: .venv/installed

demo: install
	$(BIN)/fairsay demo $(ARGS)

test: .venv/installed-test
	$(BIN)/python -m tests.run $(ARGS)

lint: .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	env -u DATABASE_URL DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.features $(ARGS)

# Torch picks its own GPU libraries for each platform, so they are not pinned.
requirements: .venv/installed-lint
	echo 'torch==2.13.0' | $(BIN)/uv pip compile pyproject.toml --constraint - --universal \
		--python-version 3.11 --no-annotate --custom-compile-command 'make requirements' \
		| grep -Ev '^(nvidia-|cuda-|triton)' > requirements.new
	mv requirements.new requirements.txt

.venv/installed: pyproject.toml requirements.txt
	@echo "Installing into .venv; the first time takes a few minutes."
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) torch
	$(PIP) --editable .
	@touch $@

.venv/installed-%: .venv/installed
	$(PIP) --editable '.[$*]'
	@touch $@
