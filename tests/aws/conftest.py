import functools
import shutil
import subprocess
from pathlib import Path

import duckdb
import pytest
from emulator_deploy import package
from rig.emulator import running
from rig.inbox import Inbox
from rig.stack import Stack

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def emulator(root, tmp_path_factory):
    with running(root / ".venv/emu/bin/ministack", tmp_path_factory.mktemp("emulator")) as emulator:
        yield emulator


@pytest.fixture(scope="session")
def deploy(root, binaries, tmp_path_factory):
    """`deploy(emulator, name, Parameter=value, …)` gives a stack."""
    project = package(binaries, tmp_path_factory.mktemp("project"))
    return functools.partial(Stack, root / ".venv/sam/bin/sam", project)


@pytest.fixture(scope="session")
def lakegate(binaries, emulator, tmp_path_factory):
    """Runs the command line and checks its exit status. Gives its stdout, or with status 2 its stderr."""
    folder = tmp_path_factory.mktemp("empty")

    def run(*arguments, status=0, on=emulator):
        command = [binaries / "lakegate", *arguments]
        done = subprocess.run(command, cwd=folder, env=on.environment, text=True, capture_output=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout if status < 2 else done.stderr

    return run


@pytest.fixture(scope="session")
def publish(lakegate, tmp_path_factory):
    def publish(stack, config):
        folder = tmp_path_factory.mktemp("config")
        shutil.copy(HERE / "orders.dqdl", folder)
        (folder / "lakegate.toml").write_text(config.replace("@LAKE@", stack.outputs["Lake"]))
        lakegate("publish", stack.outputs["Config"], "--config", folder / "lakegate.toml", on=stack.emulator)

    return publish


@pytest.fixture(scope="session")
def stack(emulator, deploy, publish):
    """The stack that most tests share: a new bucket, and the config beside this file."""
    stack = deploy(emulator, "shared", DigestSeconds=5, GuardConcurrency=4, AlertOnGlue="true")
    publish(stack, (HERE / "lakegate.toml").read_text())
    return stack


@pytest.fixture(scope="session")
def alerts(emulator, stack):
    return Inbox.of_topic(emulator, "alerts", stack.outputs["AlertTopic"])


@pytest.fixture(scope="session")
def events(emulator):
    pattern = {
        "source": ["lakegate.dataquality"],
        "detail-type": ["Data Quality Evaluation Results Available"],
    }
    return Inbox.of_events(emulator, "results", pattern)


@pytest.fixture
def curated(stack, tmp_path_factory):
    """`curated(dataset, columns)` gives the sorted rows that DuckDB finds in the dataset's Parquet."""

    def rows(dataset, columns="id"):
        folder = stack.download(f"curated/{dataset}/", tmp_path_factory.mktemp("curated"))
        files = f"read_parquet('{folder}/**/*.parquet', union_by_name = true)"
        return duckdb.sql(f"SELECT {columns} FROM {files} ORDER BY ALL").fetchall()

    return rows
