"""The Python in the docs, with the real pytest, Airflow and Dagster."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from rig.pages import ROOT, blocks

PAGE = blocks((ROOT / "docs/python.md").read_text())
GOOD, BAD = "id,total\n1,5\n2,7\n", "id,total\n1,5\n2,-7\n"


@pytest.fixture
def run(site, tmp_path):
    for block in PAGE:
        if block.marker.startswith("file: "):
            Path(block.marker.removeprefix("file: ")).write_text(block.text)

    def run(python, *arguments, **variables):
        environment = {**os.environ, "PYTHONPATH": f"{site}{os.pathsep}{tmp_path}", **variables}
        return subprocess.run(
            [python, *arguments], env=environment, capture_output=True, text=True, timeout=600
        )

    return run


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(run, page):
    examples = [
        it.text for it in blocks((ROOT / page).read_text()) if it.language == "python" and not it.marker
    ]
    ran = run(sys.executable, "-c", "\n".join(examples) + "\nprint(len(good), len(bad))")
    assert ran.stdout.endswith("2 1\n"), ran.stderr


def test_pytest_shows_the_failing_rule(run):
    for content, status in [(GOOD, 0), (BAD, 1)]:
        Path("orders.csv").write_text(content)
        ran = run(sys.executable, "-m", "pytest", "test_orders.py")
        assert (ran.returncode, 'ColumnValues "total" > 0' in ran.stdout) == (status, bool(status))


def test_airflow_fails_on_a_held_file_without_a_retry(run, tmp_path):
    airflow = {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / "orders_dag.py"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    }
    script = """
from pathlib import Path
from orders_dag import gate_orders
for name, content in [("a.csv", "id,total\\n1,5\\n"), ("b.csv", "%PDF-1")]:
    Path("lake/landing/orders", name).write_text(content)
    [task] = gate_orders().test().get_task_instances()
    print("outcome:", task.state, task.try_number)
"""
    Path("lake/landing/orders").mkdir(parents=True)
    python = ROOT / ".venv/airflow/bin/python"
    assert run(python, "-m", "airflow", "db", "migrate", **airflow).returncode == 0
    ran = run(python, "-c", script, **airflow)
    outcomes = [line.partition("outcome: ")[2] for line in ran.stdout.splitlines() if "outcome: " in line]
    assert outcomes == ["success 1", "failed 1"], ran.stdout + ran.stderr


def test_dagster_has_a_check_for_each_rule(run):
    Path("orders.csv").write_text(BAD)
    script = """
import dagster, orders_assets
done = dagster.materialize([orders_assets.orders], raise_on_error=False)
print(done.success, sorted((it.check_name, it.passed) for it in done.get_asset_check_evaluations()))
"""
    ran = run(ROOT / ".venv/dagster/bin/python", "-c", script)
    assert ran.stdout == "False [('Rule_1', True), ('positive_total', False)]\n", ran.stderr
