PYTHON ?= python3
BIN := .venv/bin
# pip refuses a user's install inside a virtual environment.
export PIP_USER := 0
INSTALLED := .venv/.installed
LOWEST := .venv/lowest
# One thread a process: the tests' models are tiny, and the cores go to running tests side by side.
PYTEST = AEAE_OFFLINE=1 OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: install demo docs test test-slow test-bare test-long test-lowest lint fuzz
.PHONY: bench gpu precision coverage few-votes full-scale picture public-models language-models results
.PHONY: people decisions select formula-3 remedies suspects anli-disagreement

install: $(INSTALLED)

$(INSTALLED): setup.cfg setup.py constraints.txt aeae/compat/wheels.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "aeae needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/python scripts/demo.py

# The manual, as build/site/index.html. It needs no network.
docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict

test: $(INSTALLED)
	HF_HUB_OFFLINE=1 $(PYTEST) -m 'not slow'

test-slow: $(INSTALLED)
	$(PYTEST) -m 'slow and not long'

test-bare: $(INSTALLED)
	HF_HUB_OFFLINE=1 $(PYTEST) -n 0 -m 'programs and not long' --without-programs

test-long: $(INSTALLED)
	$(PYTEST) -m long

# Each `name>=version` of setup.cfg becomes `name==version`, in an environment of its own.
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	sed -nE 's/^ +([A-Za-z0-9_-]+)>=([0-9.]+).*/\1==\2/p' setup.cfg > $(LOWEST)/floors.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/floors.txt --editable '.[dev]'
	HF_HUB_OFFLINE=1 $(PYTEST) -m 'not slow' $(TESTS)
test-lowest: BIN := $(LOWEST)/bin

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: $(INSTALLED)
	$(BIN)/python -m benchmarks.validation.fuzz_reader

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.speed.training
	$(BIN)/python -m benchmarks.speed.operations
	$(BIN)/python -m benchmarks.speed.language_models
	$(BIN)/python -m benchmarks.speed.full_corpora
	$(BIN)/python -m benchmarks.speed.votes

gpu: $(INSTALLED)
	CUDA_VISIBLE_DEVICES=$${CUDA_VISIBLE_DEVICES:-0} HF_HUB_OFFLINE=1 $(BIN)/python -m benchmarks.speed.gpu

precision: $(INSTALLED)
	$(BIN)/python -m benchmarks.validation.precision

coverage: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.validation.printed_intervals
	$(BIN)/python -m benchmarks.validation.coverage
	$(BIN)/python -m benchmarks.validation.planning

# CIFAR10H=FILE adds that set, from its cifar10h-counts.npy.
few-votes: $(INSTALLED)
	$(BIN)/python -m benchmarks.validation.few_votes $(CIFAR10H)

# FILES=DIR holds the real sets that the script's docstring lists.
people: $(INSTALLED)
	$(BIN)/python -m benchmarks.validation.people $(FILES)

# FILES=DIR holds the real sets that the script's docstring lists.
decisions: $(INSTALLED)
	$(BIN)/python -m benchmarks.validation.decisions $(FILES)

full-scale: $(INSTALLED)
	$(BIN)/python -m benchmarks.experiments.full_scale

# After `make full-scale`. It needs Chromium.
picture: $(INSTALLED)
	$(BIN)/python scripts/photograph.py runs/full-scale/nope-roberta-large/index.html docs/report.png

public-models: $(INSTALLED)
	$(BIN)/python -m benchmarks.experiments.public_models
	$(BIN)/python -m benchmarks.experiments.abductive

language-models: $(INSTALLED)
	$(BIN)/python -m benchmarks.experiments.language_models

select: $(INSTALLED)
	$(BIN)/python -m benchmarks.experiments.selecting.replay

formula-3: $(INSTALLED)
	$(BIN)/python -m benchmarks.experiments.selecting.picks
	$(BIN)/python -m benchmarks.experiments.selecting.training

remedies: $(INSTALLED)
	$(BIN)/python -m benchmarks.experiments.remedies

# POPQUORN=FILE and TRUTH=FOLDER add the sets that careless_voters.py describes.
suspects: $(INSTALLED)
	$(BIN)/python -m benchmarks.experiments.suspects
	$(BIN)/python -m benchmarks.experiments.careless_voters \
		$(if $(POPQUORN),--popquorn $(POPQUORN)) $(if $(TRUTH),--truth $(TRUTH))
	$(BIN)/python -m benchmarks.experiments.honest_crowds

# VERIFIERS=FILE is ANLI's verifier_labels_R1-3.jsonl.
anli-disagreement: $(INSTALLED)
	$(BIN)/python -m benchmarks.experiments.anli_disagreement $(VERIFIERS)

results: results-agreement results-soft-labels

SCALE := cpu
results-soft-labels: SCALE := full

# Only what the manual cites is kept: a report's page and its sets hold corpus text.
results-%: $(INSTALLED)
	$(BIN)/aeae run experiments/$*.jsonnet -o runs/studies/$* --scale $(SCALE) --jobs 2 --drop-weights
	rm -rf experiments/results/$*
	mkdir -p experiments/results/$*
	cp $(addprefix runs/studies/$*/,tables/contrasts-*.csv tables/temperatures-*.csv figures/temperatures.png) \
		experiments/results/$*
