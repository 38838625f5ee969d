"""End-to-end tests: the built binaries, judged by tools that share no code with them."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from rig.browser import chromium

pytest.register_assert_rewrite("rig.iceberg")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def binaries():
    return Path(os.environ.get("LAKEGATE_BINARIES", ROOT / "target/debug"))


@pytest.fixture(scope="session")
def site(binaries, tmp_path_factory):
    """The Python package as a wheel has it. maturin would compile the dependencies a second time."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "python/lakegate", folder / "lakegate")
    library = "lib_native.dylib" if sys.platform == "darwin" else "lib_native.so"
    (folder / "lakegate/_native.abi3.so").symlink_to((binaries / library).resolve())
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started
