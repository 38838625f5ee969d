TARGET := $(or $(CARGO_TARGET_DIR),target)
BINARIES := $(abspath $(TARGET))/debug
TOOLS := .venv/test/bin
FUNCTIONS := $(notdir $(wildcard functions/*))
# Another selection of packages would select other features, and build the dependencies again.
RELEASE := --locked --release --workspace

# For `make build` and `make deploy`: x86_64 or arm64.
ARCH ?= x86_64
# For `make deploy` and `make emulator-deploy`: the stack's name, and more of the template's parameters.
# Those reach SAM as one argument, so that it sees the quotes around a value with spaces. It would take a
# line break for part of a value.
STACK ?= lakegate
override PARAMETERS := $(strip $(PARAMETERS))
export PARAMETERS
# For `make deploy`: more flags for `sam deploy`. Not `--guided`, which cannot leave a secret parameter empty.
SAM_FLAGS ?= --confirm-changeset
# For `make invoke`.
FUNCTION ?= guard
EVENT ?= infra/events/$(FUNCTION)/default.json

.PHONY: demo test test-trino lint snapshots bench bench-corrections bench-keys bench-groups bench-frames bench-stream wheel dist dist-stack build deploy invoke emulator emulator-deploy help
.PHONY: test-rust test-python lint-python binaries release tools servers browser rust

demo: binaries ## Gate the example files in ./demo
	rm -rf demo
	@examples/demo.sh $(BINARIES)/lakegate demo

test: test-rust test-python ## Run every test, those on the AWS emulator too

test-rust: rust
	cargo test --locked --workspace

# The emulator's tests come last: one of them calls cargo, and would wait for any build beside it.
test-python: binaries tools
	LAKEGATE_BINARIES=$(BINARIES) $(TOOLS)/pytest --durations 10 tests/test_*.py \
		$(filter-out tests/trino/,$(sort $(dir $(wildcard tests/*/test_*.py))))

test-trino: binaries .venv/test/ready servers ## Test against a real Trino and REST catalog; downloads 1 GB once
	LAKEGATE_BINARIES=$(BINARIES) tests/trino/run.sh .venv/trino .venv/seaweedfs sh -c \
		'cargo test --locked --workspace --test lake -- --ignored pushdown:: && $(TOOLS)/pytest tests/trino'

lint: rust lint-python ## Check format, style and the template
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- -D warnings

lint-python: .venv/test/ready .venv/lint/ready
	$(TOOLS)/ruff format --check
	$(TOOLS)/ruff check
	$(TOOLS)/mypy --strict --cache-dir .venv/test/cache python benches infra/impact-action infra/emulator_deploy.py
	.venv/lint/bin/cfn-lint template.yaml

snapshots: binaries .venv/test/ready ## Renew the snapshots of the interface; then read the diff
	INSTA_UPDATE=always cargo test --locked --workspace --test alerts interface
	UPDATE_SNAPSHOTS=1 cargo test --locked --workspace --lib the_committed_schema
	UPDATE_SNAPSHOTS=1 LAKEGATE_BINARIES=$(BINARIES) $(TOOLS)/pytest tests/test_interface.py

dist: release ## Pack a release build for this machine into target/dist/
	infra/pack.sh "$(TARGET)/release/lakegate" "$(TARGET)/dist"

wheel: rust .venv/wheel/ready ## Build the Python package for this machine into target/dist/; WHEEL_FLAGS are maturin's
	PATH="$(CURDIR)/.venv/wheel/bin:$$PATH" maturin build --release --out $(TARGET)/dist $(WHEEL_FLAGS)

dist-stack: build ## Pack the template with the functions for ARCH into target/dist/
	infra/pack_stack.sh target/lambda $(ARCH) "$(TARGET)/dist"

bench: release .venv/bench/ready ## Time a release build beside DuckDB and Polars; BENCH_FLAGS=--help for more
	.venv/bench/bin/python benches/run.py $(TARGET)/release/lakegate $(TARGET)/bench $(BENCH_FLAGS)

bench-keys: release .venv/bench/ready ## Time a check against 100 million keys, and a merge beside DuckDB
	.venv/bench/bin/python benches/keys.py $(TARGET)/release/lakegate $(TARGET)/bench

bench-groups: release .venv/bench/ready ## Time rules by 10,000 groups beside the same rules without
	.venv/bench/bin/python benches/groups.py $(TARGET)/release/lakegate $(TARGET)/bench

bench-frames: wheel .venv/frames/ready ## Time `check` and `split` beside pandera, dataframely and Great Expectations
	.venv/frames/bin/pip install --quiet --force-reinstall --no-index --find-links $(TARGET)/dist lakegate
	.venv/frames/bin/python benches/frames.py

bench-stream: rust ## Time one warm stream function on full batches of Kinesis
	cargo build $(RELEASE) --bin stream
	python3 benches/stream.py $(TARGET)/release/stream

bench-corrections: rust ## Time a correction and a retraction with 1,000 and with 100,000 loaded objects
	cargo build $(RELEASE) --example corrections
	$(TARGET)/release/examples/corrections

build: rust .venv/lambda/ready ## Build the functions for Lambda, into target/lambda/
	$(if $(filter x86_64 arm64,$(ARCH)),,$(error ARCH is `$(ARCH)`; use x86_64 or arm64))
	PATH="$(CURDIR)/.venv/lambda/bin:$$PATH" cargo lambda build $(RELEASE) --$(subst _,-,$(ARCH)) \
		--output-format zip --lambda-dir target/lambda $(addprefix --bin ,$(FUNCTIONS))

deploy: build .venv/sam/ready ## Deploy the stack to your AWS account; shows the changes, and asks
	.venv/sam/bin/sam deploy --stack-name $(STACK) --resolve-s3 --capabilities CAPABILITY_IAM \
		--no-fail-on-empty-changeset $(SAM_FLAGS) --parameter-overrides "Architecture=$(ARCH) $$PARAMETERS"

invoke: binaries .venv/lambda/ready ## Call FUNCTION with EVENT on this machine
	@PATH="$(CURDIR)/.venv/lambda/bin:$$PATH" infra/invoke.sh $(BINARIES)/$(FUNCTION) $(EVENT)

emulator: .venv/emu/ready ## Run the AWS emulator on 127.0.0.1:4566
	. infra/emulator.env && BIND_HOST=127.0.0.1 MINISTACK_HOST=127.0.0.1 GATEWAY_PORT=$${AWS_ENDPOINT_URL##*:} \
		IOT_MTLS_ENABLED=0 SFTP_ENABLED=0 DOCKER_HOST=unix://$(CURDIR)/no-docker.sock exec .venv/emu/bin/ministack

emulator-deploy: binaries .venv/test/ready .venv/sam/ready ## Deploy the stack to `make emulator`, and print its outputs
	@. infra/emulator.env && $(TOOLS)/python infra/emulator_deploy.py .venv/sam/bin/sam $(BINARIES) $(STACK) "$$PARAMETERS"

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-17s%s\n", $$1, $$2 }' Makefile

# `--workspace` and `--examples` select the features that the tests select, so that dependencies are built once.
binaries: rust
	cargo build --locked --workspace --lib --bins --examples

release: rust
	cargo build $(RELEASE) --bin lakegate

tools: browser .venv/test/ready .venv/emu/ready .venv/sam/ready .venv/airflow/ready .venv/dagster/ready

servers: .venv/trino/ready .venv/seaweedfs/ready

# The tests of the report need a Chromium. They use LAKEGATE_BROWSER, or one on PATH, or else Playwright's own.
browser: .venv/test/ready
	@tests/browser.sh $(TOOLS)/playwright

rust:
	@command -v cargo >/dev/null || { echo "lakegate needs Rust 1.95 or later: https://rustup.rs"; exit 2; }

.venv/trino/ready: PACKAGE := trino-server=434
.venv/seaweedfs/ready: PACKAGE := seaweedfs=4.18
.venv/trino/ready .venv/seaweedfs/ready:
	@command -v micromamba >/dev/null || { echo "this needs micromamba: https://mamba.readthedocs.io"; exit 2; }
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --channel conda-forge $(PACKAGE)
	@touch $@

# Each set of Python tools has an environment of its own, because their pins conflict.
.venv/%/ready: tests/requirements/%.txt
	@command -v python3 >/dev/null || { echo "this needs Python 3.11 or later, with its venv module"; exit 2; }
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	@touch $@
