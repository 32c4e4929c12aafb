# Each target does its own set-up in .venv, with the versions in constraints.txt.
# The Pythons for which every pinned library has a wheel, as in pyproject.toml and the README. Without PYTHON=...,
# the first command here that is one of them makes .venv.
VERSIONS := 3.11 3.12 3.13
PYTHONS := $(if $(PYTHON),"$(PYTHON)",python3 $(addprefix python,$(VERSIONS)))
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt
RESOLVE := $(BIN)/python -m pip install --quiet --dry-run --ignore-installed --only-binary :all:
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
ifneq ($(MAIL_PATH),)
	$(BIN)/mailstencil summarize purchases $(DEMO)/events.jsonl
endif
demo: SHELL := bash

demo-kafka: .venv/installed
	$(BIN)/python -m mailstencil.streams.demo.on_kafka $(if $(MAIL_PATH),"$$MAIL_PATH")

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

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

# Writes constraints.txt anew, with the newest versions that pyproject.toml allows on the first release of the oldest
# Python. It keeps the old file unless each of them has a wheel for all of VERSIONS, on this platform.
pin: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(RESOLVE) --python-version $(firstword $(VERSIONS)).0 --report .venv/pins.json '.[dev,ocr,parquet,plots]'
	$(BIN)/python -c 'import json, sys; found = [item["metadata"] for item in json.load(sys.stdin)["install"]]; \
		pins = ["{name}=={version}".format(**item) for item in found if item["name"] != "mailstencil"]; \
		print(*sorted(pins, key=str.lower), sep="\n")' < .venv/pins.json > .venv/pins.txt
	for version in $(VERSIONS); do $(RESOLVE) --python-version $$version.0 --requirement .venv/pins.txt || exit; done
	mv .venv/pins.txt constraints.txt

$(BIN)/python:
	@for python in $(PYTHONS); do \
		version=$$("$$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null) || continue; \
		case " $(VERSIONS) " in *" $$version "*) ;; *) echo "$$python is Python $$version."; continue;; esac; \
		echo "Making .venv with $$python."; \
		"$$python" -m venv --clear .venv && exit; \
		rm -rf .venv; echo "$$python cannot make one. On Debian or Ubuntu, install python$$version-venv."; \
	done; \
	echo "mailstencil needs Python $(firstword $(VERSIONS)) to $(lastword $(VERSIONS)), with its venv module." \
		"Install Python $(lastword $(VERSIONS)), or name one: make PYTHON=/path/to/python$(lastword $(VERSIONS))" >&2; \
	exit 2

.venv/installed: $(BUILD_INPUTS) | $(BIN)/python
	@echo "Installing mailstencil into .venv; the first time takes a minute or two."
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: $(BUILD_INPUTS) | $(BIN)/python
	$(INSTALL) --editable '.[dev,ocr,parquet,plots]'
	@touch $@ .venv/installed

# mypy cannot follow setup.py's mapping of folders to packages, so it reads them through these links.
mailstencil:
	mkdir $@ && for folder in schemas models streams; do ln -s ../$$folder $@/$$folder; done
