"""End-to-end tests: the built binaries, judged by tools that share no code with them."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("rig.iceberg")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def binaries():
    return Path(os.environ.get("LAKEGATE_BINARIES", ROOT / "target/debug"))
