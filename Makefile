TARGET := $(or $(CARGO_TARGET_DIR),target)
TOOLS := .venv/test/bin

.PHONY: demo test lint rust

demo: rust ## Gate the example files in ./demo
	cargo build --locked --package lakegate
	rm -rf demo
	@examples/demo.sh $(TARGET)/debug/lakegate demo

test: rust .venv/test/ready ## Run every test
	cargo build --locked --workspace --all-targets
	cargo test --locked --workspace
	LAKEGATE_BINARIES=$(abspath $(TARGET))/debug $(TOOLS)/pytest tests

lint: rust .venv/test/ready ## Check format and style
	cargo fmt --check
	$(TOOLS)/ruff format --check
	$(TOOLS)/ruff check
	cargo clippy --locked --workspace --all-targets -- -D warnings

rust:
	@command -v cargo >/dev/null || { echo "lakegate needs Rust 1.95 or later: https://rustup.rs"; exit 2; }

# Each set of Python tools has an environment of its own, because their pins conflict.
.venv/%/ready: tests/requirements/%.txt
	@command -v python3 >/dev/null || { echo "this needs Python 3.10 or later, with its venv module"; exit 2; }
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	@touch $@
