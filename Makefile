# Each target does its own set-up in .venv, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
BUILD_INPUTS := pyproject.toml setup.py constraints.txt $(wildcard models/*/*.pyx models/*/*.pxi models/*/*.h)
DEMO := demo-output
unexport PYTHONDONTWRITEBYTECODE  # the tests start the command hundreds of times
export MAIL_PATH := $(if $(filter command line,$(origin MAIL)),$(MAIL))

.PHONY: demo demo-kafka test lint benchmark starter pin

# Login shells set MAIL to the system mailbox, so only `make demo MAIL=path` counts.
demo: .venv/installed
	@rm -rf $(DEMO) && mkdir $(DEMO)
ifeq ($(MAIL_PATH),)
	$(BIN)/mailstencil generate --count 3000 -o $(DEMO)/generated.mbox
	$(BIN)/mailstencil classify $(DEMO)/generated.mbox --state $(DEMO)/state -o $(DEMO)/events.jsonl
else
	$(BIN)/mailstencil classify "$${MAIL_PATH/#\~/$$HOME}" --k 1 --state $(DEMO)/state -o $(DEMO)/events.jsonl || test $$? = 1
endif
	$(BIN)/mailstencil report --state $(DEMO)/state -o $(DEMO)/templates.html
demo: SHELL := bash

demo-kafka: .venv/installed
	$(BIN)/python -m mailstencil.streams.demo.on_kafka $(if $(MAIL_PATH),"$$MAIL_PATH")

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/installed-dev mailstencil
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy -p compose.dashboards

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks

# Rebuilds the starter model from the material in this repository.
starter: .venv/installed
	$(BIN)/python -m mailstencil.streams.starter
	$(BIN)/mailstencil train-tables -o models/tables/material/starter.json

# Writes constraints.txt anew, with the newest versions that pyproject.toml allows.
pin:
	rm -rf .venv && $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev,ocr,plots]'
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "mailstencil needs Python 3.11 or later. Name one with: make PYTHON=python3.12"; exit 2; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 2; }

.venv/installed: $(BUILD_INPUTS) | $(BIN)/python
	@echo "Installing mailstencil into .venv; the first time takes a minute or two."
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: $(BUILD_INPUTS) | $(BIN)/python
	$(INSTALL) --editable '.[dev,ocr,plots]'
	@touch $@ .venv/installed

# mypy cannot follow setup.py's mapping of folders to packages, so it reads them through these links.
mailstencil:
	mkdir $@ && for folder in schemas models streams; do ln -s ../$$folder $@/$$folder; done
