"""The config's JSON Schema, in the hands of a validator that an editor might use."""

import json
import subprocess
import tomllib

import pytest
from jsonschema import Draft7Validator
from rig import scratch
from rig.pages import PAGES, ROOT, blocks

SCHEMA = (ROOT / "lakegate.schema.json").read_text()
CONFIGS = [path for folder in ("examples", "tests") for path in (ROOT / folder).rglob("lakegate.toml")]


def faults(text):
    # An example of one table leaves out `lake`.
    config = {"lake": "lake"} | tomllib.loads(text)
    return [error.message for error in Draft7Validator(json.loads(SCHEMA)).iter_errors(config)]


def test_the_binary_prints_the_committed_schema_without_a_config(binaries, tmp_path):
    command = [binaries / "lakegate", "validate", "--schema"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == SCHEMA
    [line] = subprocess.check_output([*command, "--json"], cwd=tmp_path, text=True).splitlines()
    assert json.loads(line) == json.loads(SCHEMA)
    Draft7Validator.check_schema(json.loads(line))


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.parent.name)
def test_an_example_config_fits(config):
    assert faults(config.read_text()) == []


def test_the_examples_in_the_docs_fit():
    examples = [
        "[datasets.d]\n" * block.marker.startswith("append: ") + block.text
        for page in PAGES
        for block in blocks(page.read_text())
        if block.language == "toml"
    ]
    assert len(examples) > 5
    assert {text: faults(text) for text in examples if faults(text)} == {}


def test_what_init_writes_fits(binaries, tmp_path):
    scratch.write(tmp_path, {"orders.csv": scratch.ORDERS})
    subprocess.run([binaries / "lakegate", "init", "orders.csv", "--null", "NA"], cwd=tmp_path, check=True)
    assert faults((tmp_path / "lakegate.toml").read_text()) == []


@pytest.mark.parametrize(
    "lines",
    [
        "hold_above = 100",
        'columns.customer.postcode = "string"',
        'expect = [{name = "a", sql = "true"}]',
        'on_overwrite = "replace"\nprovenance = true',
        'sensitive = ["email"]\nquarantine_retention = "90 days"',
    ],
)
def test_the_schema_takes_the_rarer_forms_that_lakegate_takes(binaries, tmp_path, lines):
    text = f'lake = "lake"\n[datasets.orders]\n{lines}'
    (tmp_path / "lakegate.toml").write_text(text)
    subprocess.run([binaries / "lakegate", "validate"], cwd=tmp_path, check=True)
    assert faults(text) == []


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ('laek = "lake"', "laek"),
        ("[datasets.a]\nhold_abve = 1", "hold_abve"),
        ('[datasets.a.read]\ndelimeter = ";"', "delimeter"),
        ('[datasets.a]\non_overwrite = "replce"', "replce"),
        ('[datasets.a]\nnulls = "NA"', "array"),
        ('[[datasets.a.expect]]\nname = "a"', "sql"),
    ],
)
def test_a_slip_is_refused(text, culprit):
    [fault] = faults(text)
    assert culprit in fault
