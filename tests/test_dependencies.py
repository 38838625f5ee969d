"""The small functions stay small."""

import subprocess

import pytest


def linked(root, package):
    command = ["cargo", "tree", "--locked", "--package", package, "--edges", "normal", "--prefix", "none"]
    tree = subprocess.run(command, cwd=root, check=True, text=True, stdout=subprocess.PIPE).stdout
    return {line.split()[0] for line in tree.splitlines()}


@pytest.mark.parametrize(
    ("package", "expected"),
    [("guard", True), ("notify", False), ("crawler-window", False), ("lineage", False)],
)
def test_only_functions_that_read_records_link_datafusion_and_arrow(root, package, expected):
    crates = linked(root, package)
    assert any(name.startswith(("datafusion", "arrow")) for name in crates) == expected
