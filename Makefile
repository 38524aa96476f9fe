# make demo | test | tables | report | models, with CORPUS=NAME CORPORA=DIR NJ=N and OPTIONS="options of run.sh".
PYTHON ?= python3
CORPUS ?= synthetic
NJ ?= 2
export CORPUS CORPORA NJ MANIFEST SOUNDS DATA TURNS EVAL_DATA

BIN := .venv/bin
# Through the environment, so that the shell takes a path with spaces or quotes as one word.
RUN = --corpus "$$CORPUS" --corpora "$${CORPORA:-corpora}" --nj "$$NJ" $(OPTIONS)
EMC = recipes/mandarin_emc/run.sh $(RUN) --eval-data "$$EVAL_DATA"
TELEPHONE = recipes/spidre_mllr_lda/run.sh $(RUN) --manifest "$$MANIFEST"
EMC_TABLES := $(addprefix table-,mfcc eigen-dim emc joint improved cost variants best)
TELEPHONE_TABLES := $(addprefix table-,mllr lda extensions)

.NOTPARALLEL:
.PHONY: demo install test lint tables report figure-fratio benchmark benchmark-identify benchmark-diarize accuracy
.PHONY: benchmark-archive benchmark-everyday models table-verification table-diarization $(EMC_TABLES) $(TELEPHONE_TABLES)

demo: install
	recipes/mandarin_emc/run.sh --nj "$$NJ" --tables joint

# Compiled ahead, because a recipe starts hundreds of commands and Python may be set not to cache.
install: .venv/installed
	@$(BIN)/python -m compileall -q -x /recipes/ speakertools

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

test: install .venv/installed-test
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/shellcheck -x bin/launcher .ci/run .ci/*.sh recipes/*/*.sh recipes/*/local/*.sh

$(EMC_TABLES): table-%: install
	$(EMC) --tables $*

figure-fratio: install
	$(EMC) --tables fratio

$(TELEPHONE_TABLES): table-%: install
	$(TELEPHONE) --tables $*

table-verification: install
	recipes/verification/run.sh $(RUN)

table-diarization: install
	recipes/diarization/run.sh $(RUN) --data "$$DATA" --sounds "$$SOUNDS" --turns "$$TURNS"

# Each paper's recipe that knows the corpus makes all its tables, and then its report.html.
tables report: install
ifneq ($(CORPUS),spidre)
	$(EMC)
endif
ifneq ($(filter $(CORPUS),synthetic librispeech librispeech-dev spidre),)
	$(TELEPHONE)
endif

# The speech detector, the built-in encoder and the networks' channel model. The package's own files are not touched.
models: install
	recipes/models/run.sh --corpora "$${CORPORA:-corpora}" --sounds "$$SOUNDS" --nj "$$NJ" $(OPTIONS)

benchmark: install .venv/installed-test
	$(BIN)/python -m benchmarks.speed $(OPTIONS)

benchmark-identify: install .venv/installed-benchmark
	$(BIN)/python -m benchmarks.identify_speed $(OPTIONS)

# Senko needs PyTorch, so it has an environment of its own.
benchmarks/work/senko/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet senko
	touch $@

SENKO ?= benchmarks/work/senko
benchmark-diarize: install .venv/installed-benchmark $(SENKO)/installed
	$(BIN)/python -m benchmarks.diarize_speed --senko $(SENKO)/bin/python $(OPTIONS)

benchmark-archive: install
	$(BIN)/python -m benchmarks.archive_scale $(OPTIONS)

benchmark-everyday: install
	$(BIN)/python -m benchmarks.everyday $(OPTIONS)

accuracy: install
	$(BIN)/python -m benchmarks.accuracy $(OPTIONS)
