"""`Lake`, the command, and both among threads, signals and forks."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from rig.loopback import Reply, receiving

CONFIG = """lake = "lake"
[datasets.t]
sensitive = ["email"]
upsert = { key = ["id"] }
[[datasets.t.expect]]
name = "positive"
sql = "id > 0"
[audits.some]
dataset = "t"
rules = "some.dqdl"
"""
FRAME = pl.DataFrame({"id": [1, 2, -3], "email": ["ada@example.org", "bo@example.org", "cy@example.org"]})


@pytest.fixture
def lake(lakegate):
    Path("lakegate.toml").write_text(CONFIG)
    Path("some.dqdl").write_text("Rules = [ RowCount > 0 ]")
    return lakegate.Lake()


def ids(lake):
    return pa.table(lake.sql("SELECT id FROM t ORDER BY id"))["id"].to_pylist()


def test_a_frame_is_loaded_once_for_its_key(lakegate, lake):
    copies = [FRAME, FRAME.to_pandas(), FRAME.to_arrow().to_reader(1), FRAME]
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(lambda frame: lake.load("t", frame, key="2026/a"), copies))
    assert len({result.to_dict()["run_id"] for result in results}) == 1
    assert (results[0].loaded, results[0].rows["quarantined"], ids(lake)) == (True, 1, [1, 2])
    with pytest.raises(lakegate.LakegateError, match="has other records"):
        lake.load("t", FRAME.head(1), key="2026/a")
    Path("lake/landing/t/2026/a.arrow").unlink()
    lake.load("t", FRAME, key="2026/a")
    assert ids(lake) == [1, 2]


@pytest.mark.parametrize("key", ["", "../a", "/a", "_a"])
def test_a_key_stays_in_the_source(lakegate, lake, key):
    with pytest.raises(lakegate.LakegateError, match="choose a key"):
        lake.load("t", FRAME, key=key)
    assert list(Path().rglob("*.arrow")) == []


def test_nothing_lands_in_a_dataset_of_another_format(lakegate):
    Path("lakegate.toml").write_text('lake = "lake"\n[datasets.t]\nread.format = "csv"\n')
    with pytest.raises(lakegate.LakegateError, match="`format`"):
        lakegate.Lake().load("t", FRAME, key=1)
    assert list(Path().rglob("*.arrow")) == []


def test_sensitive_values_are_masked(lakegate, lake):
    assert "cy@" not in repr(lake.load("t", FRAME, key="a"))
    for opened, is_shown in [(lake, False), (lakegate.Lake(reveal=True), True)]:
        assert ("ada@" in str(pa.table(opened.sql("SELECT * FROM t")))) == is_shown


def test_each_method_does_the_work_of_its_command(lakegate, lake, capfd):
    assert lake.pause("t", reason="--dry-run")["paused"]["reason"] == "--dry-run"
    with pytest.raises(lakegate.LakegateError, match="paused"):
        lake.load("t", FRAME, key="-a")
    assert lake.resume("t", no_catch_up=True) == []
    assert [result.rows["curated"] for result in lake.run(dry_run=True) + lake.run("t")] == [2, 2]
    assert lake.status("t")[0]["dataset"] == "t"
    assert all(lake.audit())
    assert lake.merge("t")["rows"] == 2
    assert lake.reconcile("t")["differences"] == []
    assert lake.sql("ALTER JOB t DROP EXPECTATION positive") is None
    assert [result.rows["curated"] for result in lake.replay("t")] == [1]
    assert lake.compact("t", no_readers=True)["files_after"] == 1
    lake.erase("t", where="id = 2")
    assert ids(lake) == [-3, 1]
    assert lake.retract("t", "-a.arrow").to_dict()["closed"] == "retracted"
    Path("lake/landing/t/b.csv").write_bytes(b"%PDF-1")
    assert not lake.run()[0].loaded
    assert lake.dismiss("t", "b.csv", reason="junk").to_dict()["closed"] == "dismissed"
    assert (lake.accept("t"), len(lake.migrate("t", dry_run=True))) == ([], 1)
    assert lake.report(out="r.html")["bytes"] == Path("r.html").stat().st_size
    assert lake.publish("live")["config"].endswith("live/lakegate.toml")
    assert lake.lineage("impact", "t") != []
    lake.validate(strict=True)
    assert {"pause", "erase", "retract"} <= {entry["command"] for entry in lake.log()}
    assert capfd.readouterr() == ("", "")


def test_errors_are_raised_with_their_kind(lakegate, lake):
    with pytest.raises(lakegate.LakegateError, match="no dataset `nothing`") as raised:
        lake.run("nothing")
    assert raised.value.kind == "not_found"
    with pytest.raises(lakegate.LakegateError, match="--timeout"):
        lake.status(wait=True, timeout="soon")
    with pytest.raises(lakegate.LakegateError, match="no config"):
        lakegate.Lake("other.toml")


def python(site, *arguments, **variables):
    environment = {**os.environ, "PYTHONPATH": str(site), **variables}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120
    )


def test_the_package_has_the_command(site):
    Path("a.csv").write_text("id\n1\n")
    statuses = [
        python(site, "-m", "lakegate", *arguments).returncode
        for arguments in (["--help"], ["check", "a.csv", "--expect", "id > 1"], ["chek"])
    ]
    assert statuses == [0, 1, 2]


def test_ctrl_c_ends_a_call_that_other_threads_run_beside(site, lake):
    Path("lake/landing/t").mkdir(parents=True)
    Path("lake/landing/t/a.csv").write_text("id\n1\n")
    script = """
        import lakegate, os, signal, threading
        lake = lakegate.Lake()
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            lake.status(wait=True)
        except KeyboardInterrupt:
            print(len(lake.run()))
    """
    assert python(site, "-c", textwrap.dedent(script)).stdout == "1\n"


def test_a_forked_process_reaches_s3(site):
    script = """
        import lakegate, multiprocessing
        def kind(_=None):
            try:
                lakegate.Lake("s3://bucket/lakegate.toml")
            except lakegate.LakegateError as error:
                return error.kind
        first = kind()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(first, *pool.map(kind, [0]))
    """
    with receiving(Reply(403)) as (url, requests):
        aws = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1"}
        ran = python(
            site, "-c", textwrap.dedent(script), AWS_ENDPOINT_URL=url, AWS_EC2_METADATA_DISABLED="true", **aws
        )
    assert (ran.stdout, len(requests) >= 2) == ("store store\n", True), ran.stderr
