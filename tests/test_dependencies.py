"""The small functions stay small, and no manifest hides a test."""

import re
import subprocess
import tomllib

import pytest


def linked(root, package):
    command = ["cargo", "tree", "--locked", "--package", package, "--edges", "normal", "--prefix", "none"]
    tree = subprocess.run(command, cwd=root, check=True, text=True, stdout=subprocess.PIPE).stdout
    return {line.split()[0] for line in tree.splitlines()}


@pytest.mark.parametrize(
    ("package", "expected"),
    [("guard", True), ("stream", True), ("notify", False), ("crawler-window", False), ("lineage", False)],
)
def test_only_functions_that_read_records_link_datafusion_and_arrow(root, package, expected):
    crates = linked(root, package)
    assert any(name.startswith(("datafusion", "arrow")) for name in crates) == expected


@pytest.mark.parametrize(
    ("setting", "sign"), [("test", r"#\[(tokio::)?test"), ("doctest", r"//[/!] ```(?!text).*\n *//[/!] .*;")]
)
def test_no_manifest_turns_off_tests_that_exist(root, setting, sign):
    for path in [*root.glob("crates/*/Cargo.toml"), *root.glob("functions/*/Cargo.toml")]:
        manifest = tomllib.loads(path.read_text())
        targets = [manifest["lib"]] if "lib" in manifest else manifest.get("bin", [])
        if any(target.get(setting) is False for target in targets):
            sources = path.parent.glob("src/**/*.rs")
            assert [file for file in sources if re.search(sign, file.read_text())] == [], path
