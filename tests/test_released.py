"""Each lake that a release wrote opens, and work goes on in it. `released/write.py` tells its story."""

import json
import shutil
import tomllib

import duckdb
import pyarrow.parquet as parquet
import pytest
from rig.notifier import notifier
from rig.pages import ROOT
from rig.shop import Shop

RELEASES = sorted(path.parent for path in ROOT.glob("tests/released/*/lakegate.toml"))
CURATED = [4, 6, 11, 12, 13, 31, 32]
STATE = "lake/_lakegate"


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def shop(request, binaries, tmp_path):
    """A copy at another path, whose files have other times, as after a restore from a backup."""
    shutil.copytree(request.param, tmp_path / "shop", copy_function=shutil.copyfile)
    return Shop(binaries, tmp_path / "shop", now="2025-03-03T13:30:00Z")


def curated(shop, dataset="orders"):
    files = shop.folder / f"lake/curated/{dataset}/**/*.parquet"
    return [id for (id,) in duckdb.sql(f"SELECT id FROM read_parquet('{files}') ORDER BY id").fetchall()]


def column(shop, query):
    return [value for row in shop.do("sql", query) for value in row.values()]


def run_of(shop, key):
    [id] = column(
        shop, f"SELECT DISTINCT run_id FROM system.monitoring.runs WHERE source LIKE '%orders/{key}'"
    )
    return id


def test_there_is_a_lake_of_this_release():
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    assert version in [path.name for path in RELEASES], "CONTRIBUTING.md says how to write one"


def test_it_holds_what_it_held(shop):
    assert column(shop, "SELECT id FROM orders ORDER BY id") == curated(shop) == CURATED
    assert column(shop, "SELECT line FROM quarantine.orders ORDER BY line") == [5, 6]
    runs = (
        "SELECT count(*) FROM system.monitoring.runs WHERE closed IS NULL GROUP BY dataset ORDER BY dataset"
    )
    assert column(shop, runs) == [1, 1, 8, 1, 5]
    reasons = {operation.get("reason") for operation in shop.do("status", "--log")}
    assert {"a test file", "request 77", "junk", "a change of vendor"} <= reasons
    shop.do("reconcile", "orders")
    shop.do("report", "--out", "report.html")
    assert "not_small" in (shop.folder / "report.html").read_text()


def test_a_run_finishes_the_open_commit_and_loads_nothing_twice(shop):
    assert [result["dataset"] for result in shop.do("run")] == ["refunds"]
    assert (curated(shop), curated(shop, "refunds")) == (CURATED, [1])
    orders, visits, refunds, _ = shop.do("status", status=1)
    assert [held["cause"] for held in orders["held"]] == ["budget"]
    assert (orders["pending"], refunds["unfinished"]) == ([], [])
    assert visits["paused"]["reason"] == "a change of vendor"


def test_a_replay_releases_quarantined_and_held_records_but_no_dismissed_one(shop):
    shop.config.write_text(shop.config.read_text().replace("total >= 4", "total >= -1"))
    shop.do("replay", "orders")
    assert curated(shop) == sorted([*CURATED, 7, 51, 52])
    shop.do("reconcile", "orders")


def test_records_leave_its_compacted_files(shop):
    shop.do("retract", "orders", "--run", run_of(shop, "d.csv"), "--reason", "a mistake")
    shop.order("a.csv", (14, "se", 10))
    assert curated(shop) == [4, 6, 14]
    shop.do("compact", "orders")
    assert curated(shop) == [4, 6, 14]
    shop.do("reconcile", "orders")


def test_a_copy_of_what_it_has_loaded_is_held(shop):
    shop.write("lake/landing/orders/copy.csv", (shop.folder / "lake/landing/orders/d.csv").read_text())
    [result] = shop.do("run", "orders", status=1)
    assert (result["hold"]["cause"], curated(shop)) == ("duplicate", CURATED)


def test_its_curated_folder_cannot_be_left_behind(shop):
    shop.config.write_text(
        shop.config.read_text().replace("[datasets.orders]", '[datasets.orders]\ncurated = "gold"')
    )
    shop.do("erase", "orders", "--where", "id = 4", status=2)
    (shop.folder / "lake/curated/orders").rename(shop.folder / "gold")
    assert shop.do("erase", "orders", "--where", "id = 4")[0]["curated"] == 1


def test_an_erased_value_stays_out(shop):
    shop.do("run", "--reprocess", "lake/landing/orders/b.csv", "--reason", "a new rule")
    assert shop.order("e.csv", (5, "no", 10), (61, "no", 10))["rows"]["dropped"] == 1
    assert curated(shop) == [*CURATED, 61]
    shop.write("lake/landing/members/b.csv", "id,email\n1,x@example.org\n4,B@example.org\n5,y@example.org\n")
    shop.do("run", "members")
    assert curated(shop, "members") == [3, 5]


def test_its_history_and_its_new_normal_count(shop):
    shop.do("resume", "visits")
    outcomes = []
    for rows in [40, 10]:
        shop.write(f"lake/landing/visits/more-{rows}.jsonl", '{"page": {"path": "/more"}}\n' * rows)
        outcomes += [result["rules"][0]["outcome"] for result in shop.do("run", "visits")]
    assert outcomes == ["PASS", "FAIL"]


def test_an_audit_is_due_only_the_next_day_and_remembers_the_last(shop):
    assert shop.do("audit", "--due") == []
    shop.do("retract", "orders", "--run", run_of(shop, "d.csv"), "--reason", "a mistake")
    shop.now = "2025-03-04T11:00:00Z"
    [result] = shop.do("audit", "--due", status=1)
    assert [rule["outcome"] for rule in result["rules"]] == ["PASS", "FAIL"]


def test_its_lineage_grows(shop):
    shop.write("weekly.sql", "CREATE TABLE marts.weekly AS SELECT sum(revenue) AS revenue FROM marts.daily;")
    shop.do("lineage", "import", "weekly.sql")
    [impact] = shop.do("lineage", "impact", "orders", "--column", "total")
    assert [dataset["name"] for dataset in impact["datasets"]] == ["marts.daily", "marts.weekly"]
    assert ("clicks", "funnel") in shop.edges()


def test_its_published_config_remembers_an_edit_and_the_config_before(shop):
    rollback = ["publish", "--rollback", "published/", "--dry-run"]
    assert "datasets.news.expect.known" in shop.run(*rollback, status=2).stderr
    done = shop.run(*rollback, "--force")
    assert "datasets.news.owner" in done.stdout + done.stderr


def test_its_waiting_alert_is_sent(shop, binaries, tmp_path):
    with notifier(binaries, shop.folder / "alerts", tmp_path / "log", window_seconds=0) as (invoke, messages):
        invoke({"flush": True})
    [message] = messages
    assert "it is waiting" in message


def as_version_99(path):
    if path.suffix == ".parquet":
        table = parquet.read_table(path)
        parquet.write_table(table.replace_schema_metadata({"lakegate.version": "99"}), path)
    else:
        documents = [json.loads(line) | {"version": 99} for line in path.read_text().splitlines()]
        path.write_text("".join(f"{json.dumps(document)}\n" for document in documents))


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (f"{STATE}/datasets/orders/table.json", "run orders"),
        (f"{STATE}/datasets/orders/control.json", "run orders"),
        (f"{STATE}/datasets/orders/erased.json", "run orders"),
        (f"{STATE}/datasets/orders/ledger/*/*.json", "replay orders"),
        (f"{STATE}/datasets/orders/compactions/log/*.json", "compact orders"),
        (f"{STATE}/datasets/refunds/results/**/*.json", "sql --file runs.sql"),
        (f"{STATE}/datasets/visits/accepted.json", "accept visits"),
        (f"{STATE}/datasets/visits/history/recent.jsonl", "accept visits"),
        (f"{STATE}/datasets/visits/history/archive.json", "sql --file runs.sql"),
        (f"{STATE}/monitoring/expectations_report/*", "sql --file report.sql"),
        (f"{STATE}/schedules/*", "audit --due"),
        (f"{STATE}/operations/*", "status --log"),
        (f"{STATE}/lineage/current.json", "lineage graph"),
        (f"{STATE}/lineage/inbox/*", "lineage graph"),
        ("lake/quarantine/orders/*", "replay orders"),
        ("published/_published/*.json", "publish --rollback published/ --dry-run"),
    ],
    ids=lambda text: text.removeprefix(f"{STATE}/"),
)
def test_a_newer_format_is_refused_by_name_and_left_as_it_is(shop, files, command):
    shop.write("lake/landing/orders/new.csv", "id,email,country,total\n71,new@example.org,no,10\n")
    shop.write("runs.sql", "SELECT * FROM system.monitoring.runs")
    shop.write("report.sql", "SELECT * FROM system.monitoring.expectations_report")
    paths = list(shop.folder.glob(files))
    for path in paths:
        as_version_99(path)
    newer = {path: path.read_bytes() for path in paths}

    refusal = shop.run(*command.split(), "--now", shop.now, status=2).stderr
    assert "format version 99" in refusal
    assert "upgrade lakegate" in refusal
    assert any(path.name in refusal for path in paths)
    assert {path: path.read_bytes() for path in paths} == newer
