"""Snapshots of what programs rely on, so that a break shows in review. `make snapshots` renews them."""

import json
import os
import shutil
import subprocess

import yaml
from rig import scratch
from rig.pages import ROOT, help_texts
from rig.shop import Shop


def assert_snapshot(name, lines):
    path, text = ROOT / "tests/interface" / name, "".join(f"{line}\n" for line in lines)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text(), "if the change keeps the promises, run `make snapshots`"


def test_help_texts(binaries):
    texts = sorted(help_texts(binaries / "lakegate").items())
    pages = "\n".join(f"==== {command}\n{text}" for command, text in texts)
    assert_snapshot("help.txt", [line.rstrip() for line in pages.splitlines()])


def test_the_fields_of_a_quarantine_line(binaries, tmp_path):
    config = """
        lake = "."
        [datasets.d]
        dedupe_by = ["id"]
        read = {encoding = "utf-8", max_record_bytes = 100}
        expect = [{name = "paid", sql = "total > 0"}]
    """
    failing, copy, not_utf8, too_long = b"2,a,-1\n", b"2,b,1\n", b"3,\xff,1\n", b"4,%s,1\n" % (b"x" * 200)
    data = b"id,name,total\n1,a,1\n" + failing + copy + not_utf8 + too_long
    scratch.write(tmp_path, {"lakegate.toml": config, "landing/d/a.csv": data})
    subprocess.run([binaries / "lakegate", "run"], cwd=tmp_path, check=True)

    [file] = (tmp_path / "quarantine/d").iterdir()
    kinds = {bool: "boolean", int: "number", str: "string", list: "array", dict: "object", type(None): "null"}
    lines = map(json.loads, file.read_text().splitlines())
    fields = {f"{name}: {kinds[type(value)]}" for line in lines for name, value in line.items()}
    assert_snapshot("quarantine.txt", sorted(fields))


def fields_of(value, path):
    if isinstance(value, dict):
        # Metrics are named after the user's columns.
        named = {"*" if path.endswith("metrics") else name: inner for name, inner in value.items()}
        return {field for name, inner in named.items() for field in fields_of(inner, f"{path}.{name}")}
    if isinstance(value, list) and value:
        return {field for item in value for field in fields_of(item, f"{path}[]")}
    return {path}


def test_the_fields_that_commands_print(binaries, tmp_path):
    shutil.copytree(ROOT / "tests/released/0.1.0", tmp_path / "shop", copy_function=shutil.copyfile)
    shop = Shop(binaries, tmp_path / "shop", now="2025-03-03T13:30:00Z")
    data = "lake/landing/orders"
    commands = [
        ("status", 1),
        ("status --log", 0),
        ("reconcile orders", 0),
        ("compact orders --dry-run", 0),
        ("erase orders --where id=4 --dry-run", 0),
        ("lineage graph", 0),
        ("lineage impact orders --column total", 0),
        ("lineage orphans", 0),
        (f"profile {data}/b.csv", 0),
        (f"diff {data}/a.csv {data}/b.csv --key id", 1),
    ]
    lines = []
    for command, status in commands:
        fields = fields_of(shop.do(*command.split(), status=status), "")
        lines += [f"==== {command}", *sorted(field.removeprefix("[].") for field in fields)]
    assert_snapshot("fields.txt", lines)


def test_the_parameters_and_outputs_of_the_template():
    # This loader takes tags such as `!Ref`, and leaves every value a text.
    template = yaml.load((ROOT / "template.yaml").read_text(), yaml.BaseLoader)
    lines = []
    for name, parameter in sorted(template["Parameters"].items()):
        terms = {key: value for key, value in sorted(parameter.items()) if not key.endswith("Description")}
        lines.append(f"parameter {name}: {json.dumps(terms)}")
    for name, output in sorted(template["Outputs"].items()):
        lines.append(f"output {name}: {output.get('Condition', 'always')}")
    assert_snapshot("template.txt", lines)
