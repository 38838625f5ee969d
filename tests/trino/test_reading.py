"""Trino reads the tables of a local folder. It refuses sizes, clocks and names that PyIceberg lets pass."""

import math
import uuid

import pyarrow as arrow
import pytest
from rig.iceberg import SCALARS, Project, with_ids

LITERALS = {
    "flag": "false",
    "tiny": "-128",
    "small": "-32768",
    "whole": "-2147483648",
    "big": "BIGINT '-9223372036854775808'",
    "single": "REAL '-1.5'",
    "fraction": "-1e300",
    "d1": "-9",
    "d9": "-9999999.99",
    "d18": "-999999999999.999999",
    "d38": "-9999999999999999999999999999.9999999999",
    "word": "''",
    "day": "DATE '1969-12-31'",
    "at": "TIMESTAMP '1969-12-31 23:59:59.999999 UTC'",
}


@pytest.fixture
def lake(binaries, tmp_path):
    lake = Project(binaries, tmp_path)
    lake.dataset()
    return lake


@pytest.fixture
def register(lake, trino):
    """Gives Trino's name for the table as it is now."""

    def register():
        name = f"t_{uuid.uuid4().hex}"
        trino(f"CALL iceberg.system.register_table('db', '{name}', 'file://{lake.folder}/lake/curated/t')")
        return f"iceberg.db.{name}"

    return register


@pytest.mark.parametrize(
    "partitions",
    [
        [],
        list(SCALARS),
        [f"bucket(1009, {name})" for name in SCALARS if name not in ["flag", "single", "fraction"]],
        ["hour(at)", "month(day)"],
        ["year(at)", "month(at)", "day(at)", "hour(at)", "year(day)"],
    ],
    ids=["none", "identities", "buckets", "periods", "periods of one column"],
)
def test_each_type_is_found_by_its_value(lake, trino, register, partitions):
    lake.dataset(f"partition_by = {partitions}")
    records = with_ids(SCALARS)
    lake.load("a.parquet", records[:2])
    lake.load("b.parquet", records[2:])
    table = register()
    assert trino(f"SELECT {', '.join(SCALARS)} FROM {table} WHERE id = 2") == [
        (True, 127, 32767, 2**31 - 1, 2**63 - 1, pytest.approx(2.0**100), 1e300)
        + ("9", "9999999.99", "999999999999.999999", "9999999999999999999999999999.9999999999")
        + ("größe 日本 🦀", "2026-03-01", "2026-03-01 08:30:00.123456 UTC")
    ]
    for test, ids in [("= {}", [0]), ("> {}", [1, 2]), ("IS NULL", [3])]:
        conditions = [f"{name} {test.format(literal)}" for name, literal in LITERALS.items()]
        assert trino(f"SELECT id FROM {table} WHERE {' AND '.join(conditions)} ORDER BY id") == [
            (id,) for id in ids
        ]


def test_nested_columns_nan_and_odd_partitions(lake, trino, register):
    lake.dataset('partition_by = ["1st", "who.land", "$event_date"]\nsource_layout = "{yyyy}"')
    places = arrow.array([[("a", 1)], None], arrow.map_(arrow.string(), arrow.int8()))
    first = {"id": [1, 2], "1st": ["x", None], "who": [{"land": "NO"}, None], "x": [math.nan, 1.0]}
    lake.load("2024/a.parquet", arrow.table(first | {"places": places, "bytes": [b"\xff", None]}))
    lake.load("2025/b.jsonl", [{"id": 3, "1st": "", "who": {"land": "SE", "age": 5}, "items": [{"n": 1}]}])
    table = register()
    assert trino(f'SELECT "1st", who, places, to_hex(bytes), items, event_date FROM {table} ORDER BY id') == [
        ("x", ["NO", None], {"a": 1}, "FF", None, "2024-01-01"),
        (None, None, None, None, None, "2024-01-01"),
        ("", ["SE", 5], None, None, [[1]], "2025-01-01"),
    ]
    for condition, id in [("\"1st\" = ''", 3), ("who.land = 'NO'", 1), ("x <> 1", 1), ("who.age > 4", 3)]:
        assert trino(f"SELECT id FROM {table} WHERE {condition}") == [(id,)]


def test_filters_and_time_travel_after_a_widening(lake, trino, register):
    lake.load("a.csv", "id,price\n1,10\n")
    lake.load("b.csv", "id,price,note\n2,9.5,x\n")
    table = register()
    assert trino(f"SELECT id, price, note FROM {table} WHERE price > 9.9") == [(1, 10.0, None)]
    id, time = lake.sql("SELECT snapshot_id, committed_at FROM snapshots.t ORDER BY 2")[0]
    for travel in [f"VERSION AS OF {id}", f"TIMESTAMP AS OF TIMESTAMP '{time:%F %T.%f} UTC'"]:
        assert trino(f"SELECT price, typeof(price) FROM {table} FOR {travel} WHERE price > 9") == [
            (10, "bigint")
        ]


def test_a_table_that_was_parquet_and_has_changed_its_partitions(lake, trino, register):
    lake.dataset('partition_by = ["day(at)"]', "parquet")
    lake.load("a.csv", "id,at\n1,2026-03-01\n2,2026-03-02\n")
    lake.dataset('partition_by = ["day(at)"]')
    lake.do("migrate", "t")
    lake.load("b.csv", "id,at\n3,2026-03-02 08:00:00\n")
    where = "WHERE at >= TIMESTAMP '2026-03-02 00:00:00 UTC' ORDER BY id"
    assert trino(f"SELECT id, at_day FROM {register()} {where}") == [(2, "2026-03-02"), (3, "2026-03-02")]
    lake.dataset('partition_by = ["bucket(2, id)"]')
    lake.do("migrate", "t")
    lake.do("erase", "t", "--where", "id = 2")
    assert trino(f"SELECT id FROM {register()} {where}") == [(3,)]


def test_an_upsert_table_is_read_with_its_position_deletes(lake, trino):
    lake.dataset('cdc = "dms"\ncolumns = { id = "bigint", v = "string" }\nupsert.key = ["id"]')
    lake.load("LOAD00000001.csv", "".join(f"{id},old\n" for id in range(30)))
    for day in range(1, 11):
        lake.do("merge", "t")
        lake.load(
            f"202601{day:02}-000000000.csv", f"U,{day},new\nD,{day + 10},\n" if day < 4 else f"U,0,{day}\n"
        )
    lake.do("merge", "t")
    name = f"t_{uuid.uuid4().hex}"
    trino(f"CALL iceberg.system.register_table('db', '{name}', 'file://{lake.folder}/lake/iceberg/t')")
    changed = {0: "10", 1: "new", 2: "new", 3: "new"}
    wanted = [(id, changed.get(id, "old")) for id in range(30) if id not in (11, 12, 13)]
    assert trino(f"SELECT id, v FROM iceberg.db.{name} ORDER BY id") == wanted
    # The data files have more rows than the table, so deletes were applied.
    stored = f'SELECT sum(record_count) FROM iceberg.db."{name}$files" WHERE content = 0'
    assert trino(stored)[0][0] > len(wanted)
