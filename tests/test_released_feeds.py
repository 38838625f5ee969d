"""The Iceberg table, keys, upsert, deliveries and stream of each release open, and work goes on in them."""

import shutil

import pytest
from rig.feeds import Feeds
from rig.pages import ROOT

LAKES = sorted(ROOT.glob("tests/released/*/feeds"))


@pytest.fixture(params=LAKES, ids=lambda path: path.parent.name)
def feeds(request, binaries, tmp_path):
    shutil.copytree(request.param, tmp_path / "feeds", copy_function=shutil.copyfile)
    return Feeds(binaries, tmp_path / "feeds", now="2025-03-03T13:30:00Z")


def test_it_holds_what_it_held_and_loads_nothing_again(feeds):
    assert feeds.do("run") == []
    tables = {"events": [1, 2, 4, 5], "parts": [1, 2], "stock": [2, 3], "clicks": [0, 1, 2, 3, 4]}
    assert {table: feeds.ids(table) for table in tables} == tables
    assert feeds.do("sql", "SELECT id, city FROM latest.customers") == [{"id": 1, "city": "Kyiv"}]
    assert feeds.do("sql", "SELECT line FROM quarantine.events") == [{"line": 4}]
    for dataset in tables:
        feeds.do("reconcile", dataset)


def test_its_iceberg_table_keeps_its_keys_and_its_runs(feeds):
    # Its files are named by absolute paths, and the lake has moved.
    feeds.do("migrate", "events")
    assert feeds.events("d.csv", 5, 6)["rows"]["dropped"] == 1
    feeds.do("retract", "events", "a.csv")
    assert feeds.ids("events") == [4, 5, 6]
    feeds.do("reconcile", "events")


def test_its_tombstone_keeps_a_late_update_out(feeds):
    feeds.write("lake/landing/customers/b.csv", "op,id,seq,city\nU,2,4,Pune\nI,3,6,Lyon\n")
    feeds.do("run", "customers")
    feeds.do("merge", "customers")
    assert feeds.ids("latest.customers") == [1, 3]


def test_its_deliveries_go_on(feeds):
    feeds.deliver("parts", "tuesday")
    feeds.deliver("stock", "2025-03-03", 4)
    assert (feeds.ids("parts"), feeds.ids("stock")) == ([1, 2, 3], [4])


def test_its_shard_knows_its_offsets(feeds):
    feeds.stream(range(2, 7))
    assert feeds.ids("clicks") == list(range(7))
