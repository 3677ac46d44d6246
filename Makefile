PYTHON ?= python3
BIN := .venv/bin
CDK8S := node_modules/.bin/cdk8s
SETUP := .venv/.installed node_modules/.installed

# Nothing but `make setup`, `make tools` and the packaging tests uses the network.
export CDK8S_CHECK_UPGRADE := false
export JSII_SILENCE_SUPPORT_WARNING := 1
export JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION := 20

# It leaves out the CLI's list of files, and the JavaScript stack with which the CLI would follow an app's error.
SYNTH := NODE_OPTIONS="$$NODE_OPTIONS --import=data:text/javascript,Error.prepareStackTrace=String" $(CDK8S) synth >/dev/null

.PHONY: synth test test-gpu drift lint imports docs promises bench wheel tools lock setup

synth: $(SETUP)
	@$(SYNTH)

# Three workers fill two cores, since tests with a control plane often wait.
test: $(SETUP)
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

# Only reads from the GPU, and skips without one.
test-gpu: .venv/.installed
	$(BIN)/pytest tests/gpu $(ARGS)

drift: $(SETUP)
	@$(SYNTH) --output build/synth
	@diff -ru dist build/synth || { echo "dist/ is not what the apps render: run 'make synth', and remove other files." >&2; exit 1; }

lint: $(SETUP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

imports: $(SETUP)
	$(CDK8S) import --output imports

docs: $(SETUP)
	UPDATE_DOCS=1 $(BIN)/pytest -q -k "is_current"

promises: $(SETUP)
	ADD_PROMISES=1 $(BIN)/pytest -q tests/promises

bench: $(SETUP)
	$(BIN)/python -m benchmarks.fleet $(if $(CHARTS),--charts "$(CHARTS)")
	$(BIN)/python -m benchmarks.stack
	$(BIN)/python -m benchmarks.check
	$(BIN)/python -m benchmarks.diff
	$(BIN)/python -m benchmarks.verify

wheel: $(SETUP)
	$(BIN)/python -m build --wheel --outdir build

tools:
	.ci/install-tools

# Does not need `setup`, which fails while a lock is out of date. uv reads none of pip's settings, so it is told the index.
lock:
	@test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	index="$${PIP_INDEX_URL:-$$($(BIN)/python -m pip config get global.index-url 2>/dev/null)}"; \
	$(BIN)/uv pip compile --quiet --no-header --no-annotate --universal --python-version 3.11 --extra dev \
		$${index:+--default-index "$$index"} pyproject.toml --output-file requirements.txt
	npm install --package-lock-only --no-audit --no-fund --no-update-notifier

setup: $(SETUP)

.venv/.installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt --editable .
	$(BIN)/python -m compileall -q constructs imports apps # As pip does for what it installs.
	touch $@

node_modules/.installed: package.json package-lock.json
	@command -v npm >/dev/null || { echo "Install Node.js 22, which cdk8s runs on." >&2; exit 1; }
	npm ci --no-audit --no-fund --no-update-notifier
	touch $@
