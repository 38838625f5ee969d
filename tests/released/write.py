"""Writes two small lakes with every stored format in them: write.py BINARIES FOLDER"""

import json
import os
import sys
from pathlib import Path

from rig.feeds import Feeds
from rig.lineage import event
from rig.loopback import call
from rig.notifier import notifier
from rig.shop import Shop

CONFIG = """
[datasets.orders]
rules = "orders.dqdl"
partition_by = ["country"]
on_overwrite = "replace"
hold_above = "50%"
provenance = true
owner = "payments"
columns = { total = "decimal(8,2)" }
expect = [{ name = "not_small", sql = "total >= 5" }]

[datasets.visits]
rules = "visits.dqdl"

[datasets.refunds]
partition_by = ["country"]

[datasets.members]
clean = { email = "lower(email)" }

[audits.all_orders]
dataset = "orders"
rules = "at_rest.dqdl"
every = "1 day"
"""
FEEDS = """
[datasets.events]
table_format = "iceberg"
partition_by = ["bucket(2, id)"]
dedupe_by = ["id"]
dedupe_within = "dataset"
expect = [{ name = "positive", sql = "id > 0" }]

[datasets.customers]
upsert = { key = ["id"], latest_by = "seq", delete_when = "op = 'D'" }

[datasets.parts]
delivery = { marker = "_SUCCESS" }

[datasets.stock]
delivery = { marker = "_SUCCESS", mode = "snapshot" }

[datasets.clicks]
stream = { kinesis = "clicks" }
provenance = true
"""
RULES = {
    "orders.dqdl": 'Rules = [ IsUnique "id" ]\n',
    "visits.dqdl": 'Rules = [ DetectAnomalies "RowCount" ]\n',
    "at_rest.dqdl": 'Rules = [ IsUnique "id", RowCount >= last() ]\n',
}


def load_and_correct(shop):
    shop.order("a.csv", (1, "no", 10), (2, "se", 20), (3, "no", 1))
    shop.order("b.csv", (4, "no", 10), (5, "no", 10), (6, "no", 10), (7, "se", 3), (8, "se", "many"))
    shop.order("a.csv", (11, "no", 10), (12, "se", 20), (13, "no", 4))
    mistaken = shop.order("c.csv", (21, "no", 10))
    shop.order("d.csv", (31, "no", 10), (32, "se", 10))
    shop.do("compact", "orders")
    shop.do("retract", "orders", "--run", mistaken["run_id"], "--reason", "a test file")
    shop.do("erase", "orders", "--where", "email = 'customer5@example.org'", "--reason", "request 77")
    shop.configure(CONFIG.replace(">= 5", ">= 4"))
    shop.do("replay", "orders")
    junk = shop.order("junk.csv", (41, "no", -1), status=1)
    shop.do("dismiss", "orders", "--run", junk["run_id"], "--reason", "junk")
    shop.order("held.csv", (51, "no", 2), (52, "no", 2), status=1)


def erase_a_number_and_a_cleaned_value(shop):
    shop.write("lake/landing/members/a.csv", "id,email\n1,A@example.org\n2,B@example.org\n3,C@example.org\n")
    shop.do("run", "members")
    for condition in ["id = 1", "email = 'B@example.org'"]:
        shop.do("erase", "members", "--where", condition, "--reason", "a request")


def learn_a_new_normal(shop):
    for minute, rows in enumerate([10, 10, 10, 10, 40]):
        shop.now = f"2025-03-03T10:0{minute}:00Z"
        shop.write(f"lake/landing/visits/{minute}.jsonl", f'{{"page": {{"path": "/{minute}"}}}}\n' * rows)
        shop.do("run", "visits")
    shop.do("accept", "visits")
    shop.do("pause", "visits", "--reason", "a change of vendor")


def audit_and_roll_up(shop):
    shop.now = "2025-03-03T11:00:00Z"
    shop.do("audit", "--due")
    # Maintenance retires results by their files' age. Those of the other datasets stay.
    for result in shop.folder.glob("lake/_lakegate/datasets/visits/results/**/*.json"):
        os.utime(result, (0, 0))
    shop.now = "2025-03-03T13:00:00Z"
    shop.do("sql", "SELECT 1")


def leave_a_commit_unpublished(shop):
    shop.write("lake/landing/refunds/a.csv", "id,country\n1,no\n")
    obstacle = "lake/curated/refunds/country=no"
    shop.write(obstacle, "")
    shop.do("run", "refunds", status=2)
    (shop.folder / obstacle).unlink()


def record_lineage(shop):
    shop.write("daily.sql", "CREATE TABLE marts.daily AS SELECT sum(total) AS revenue FROM orders;")
    shop.do("lineage", "import", "daily.sql")
    (shop.folder / "daily.sql").unlink()
    with shop.serving() as url:
        reply = call(
            f"{url}/api/v1/lineage", json.dumps(event("clicks", "funnel")), content_type="application/json"
        )
        assert reply.status < 300, reply


def publish_and_edit(shop):
    for owner in ["first", "second"]:
        shop.write(
            "draft.toml", f'lake = "lake"\n[datasets.news]\nowner = "{owner}"\nrules = "orders.dqdl"\n'
        )
        shop.do("publish", "published/", "--config", "draft.toml")
    edit = "ALTER JOB news ADD EXPECTATION known EXPECT id > 0 ON VIOLATION WARN"
    shop.do("sql", edit, "--config", "published/lakegate.toml")


def leave_an_alert_waiting(shop, binaries):
    log = shop.folder / "log"
    with notifier(binaries, shop.folder / "alerts", log, window_seconds=300) as (invoke, _):
        for id in ["told", "waiting"]:
            detail = {"id": id, "name": "nightly", "subject": "the crawler is late", "message": f"it is {id}"}
            invoke({"source": "lakegate.operations", "detail-type": "Attention Needed", "detail": detail})
    log.unlink()


def load_the_feeds(feeds):
    feeds.configure(FEEDS)
    feeds.events("a.csv", 1, 2, -3)
    feeds.events("b.csv", 2, 4)
    feeds.do("compact", "events")
    feeds.events("c.csv", 5)
    feeds.write(
        "lake/landing/customers/a.csv", "op,id,seq,city\nI,1,1,Oslo\nI,2,2,Lima\nU,1,3,Kyiv\nD,2,5,\n"
    )
    feeds.do("run", "customers")
    feeds.do("merge", "customers")
    feeds.deliver("parts", "monday", 1, 2)
    feeds.deliver("stock", "2025-03-01", 1, 2)
    feeds.deliver("stock", "2025-03-02", 2, 3)
    feeds.write("lake/landing/parts/tuesday/3.csv", "id\n3\n")
    feeds.stream(range(3), range(3, 5))


if __name__ == "__main__":
    binaries, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    shop = Shop(binaries, folder, now="2025-03-03T09:00:00Z")
    shop.configure(CONFIG)
    for name, text in RULES.items():
        shop.write(name, text)
    load_and_correct(shop)
    erase_a_number_and_a_cleaned_value(shop)
    learn_a_new_normal(shop)
    audit_and_roll_up(shop)
    leave_a_commit_unpublished(shop)
    record_lineage(shop)
    publish_and_edit(shop)
    leave_an_alert_waiting(shop, binaries)
    load_the_feeds(Feeds(binaries, folder / "feeds", now="2025-03-03T09:00:00Z"))
