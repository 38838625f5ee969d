"""Iceberg tables in a folder, as PyIceberg and Polars read them."""

import math
import shutil
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars
import pyarrow as arrow
import pyarrow.dataset
import pyarrow.parquet
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import EqualTo, GreaterThanOrEqual, IsNaN, IsNull, LessThanOrEqual, NotNaN
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import StringType
from pyiceberg.utils.datetime import datetime_to_micros
from rig.iceberg import SCALARS, TIMES, Project, files_in, found, traces, tuples, with_ids
from rig.pages import ROOT

LONG = {
    "long": arrow.array(["a" * 200 + "b", "é" * 15 + "\ud7ff" * 90, "\U0010ffff" * 40]),
    "bytes": arrow.array([b"", b"\x00\xff", b"\xff" * 100]),
}
pytestmark = pytest.mark.filterwarnings("ignore:Iceberg scan planning with the polars_iceberg plugin")

PEOPLE = "id,region,email\n1,eu,ada@example.org\n2,eu,bo@example.org\n3,us,cy@example.org\n"


@pytest.fixture
def lake(binaries, tmp_path):
    lake = Project(binaries, tmp_path / "project")
    lake.dataset()
    return lake


def assert_filters_lose_nothing(table, records, names):
    """PyIceberg is asked only for its choice of files, which is what bounds and partitions decide."""
    ids_in = {
        task.file.file_path: pyarrow.parquet.read_table(task.file.file_path)["id"].to_pylist()
        for task in table.scan().plan_files()
    }
    for name in names:
        for id, value in enumerate(records[name].to_pylist()):
            kinds = [EqualTo] if isinstance(value, bool) else [EqualTo, LessThanOrEqual, GreaterThanOrEqual]
            for condition in [IsNull(name)] if value is None else [kind(name, value) for kind in kinds]:
                tasks = table.scan(row_filter=condition).plan_files()
                assert any(id in ids_in[task.file.file_path] for task in tasks), condition


def test_every_scalar_type_comes_back_and_no_bound_loses_a_row(lake):
    records = with_ids(SCALARS | LONG)
    lake.load("a.parquet", records[:1])
    lake.load("b.parquet", records[1:3])
    lake.load("c.parquet", records[3:])
    assert lake.rows(" ".join(records.column_names)) == tuples(records)
    table = lake.table()
    assert [str(field.field_type) for field in table.schema().fields[1:-1]] == [
        *["boolean", "int", "int", "int", "long", "float", "double"],
        *["decimal(1, 0)", "decimal(9, 2)", "decimal(18, 6)", "decimal(38, 10)"],
        *["string", "date", "timestamptz", "string", "binary"],
    ]
    assert_filters_lose_nothing(table, records, records.column_names)
    for name in SCALARS:
        least = records[name][0].as_py()
        assert len(list(table.scan(row_filter=EqualTo(name, least)).plan_files())) == 1, name
        frame = polars.scan_iceberg(table).filter(
            polars.col(name) == polars.Series(records[name][:1]).first()
        )
        assert frame.collect()["id"].to_list() == [0], name

    lake.do("compact", "t")
    assert lake.rows(" ".join(records.column_names)) == tuples(records)
    assert_filters_lose_nothing(lake.table(), records, records.column_names)


def test_nan_and_the_two_zeros_hide_no_row(lake):
    lake.load("a.parquet", arrow.table({"id": [1, 2], "x": [math.nan, 1.0]}))
    lake.load("b.parquet", arrow.table({"id": [3], "x": [math.nan]}))
    lake.load("c.parquet", arrow.table({"id": [4, 5, 6], "x": [-0.0, math.inf, -math.inf]}))
    table = lake.table()
    assert (found(table, IsNaN("x")), found(table, NotNaN("x"))) == ([1, 3], [2, 4, 5, 6])
    assert [found(table, it) for it in ["x = 1", "x = 0", "x > 5", "x < 0"]] == [[2], [4], [5], [6]]
    assert sorted(polars.scan_iceberg(table).filter(polars.col("x").is_nan()).collect()["id"]) == [1, 3]


def test_nested_types_come_back(lake):
    point = arrow.struct({"x": arrow.int32(), "price": arrow.decimal128(5, 2)})
    first = {"x": 1, "price": Decimal("1.50")}
    records = with_ids(
        {
            "point": arrow.array([first, {"x": None}, {"x": 7}], point),
            "path": arrow.array([[first, None], [], [{}]], arrow.list_(point)),
            "grid": arrow.array([[[1], [], None], [[None]], []], arrow.list_(arrow.list_(arrow.int8()))),
            "places": arrow.array([[("a", first)], [], [("b", None)]], arrow.map_(arrow.string(), point)),
            "deep": arrow.array([{"inner": {"key": ["a"], "at": TIMES[2]}}, {"inner": None}, {"inner": {}}]),
        }
    )
    lake.load("a.parquet", records[:2])
    lake.load("b.parquet", records[2:])
    for _ in range(2):
        assert lake.rows("id point grid deep") == tuples(records.drop_columns(["path", "places"]))
        # PyIceberg reads a list or a map of structs as empty where it is null.
        by_pyiceberg = lake.table().scan().to_arrow().sort_by("id").select(records.column_names)
        assert tuples(by_pyiceberg[:3]) == tuples(records[:3])
        by_polars = polars.scan_iceberg(lake.table()).sort("id").select(records.column_names).collect()
        assert by_polars.rows() == polars.from_arrow(records).rows()
        assert lake.sql("SELECT id FROM t WHERE path IS NULL AND places IS NULL") == [(3,)]
        assert found(lake.table(), "point.x = 7") == [2]
        lake.do("compact", "t")


def test_columns_and_fields_that_come_later_are_null_before(lake):
    lake.load("a.jsonl", [{"id": 1, "late": None, "tags": [], "who": {"name": "a", "age": None}}])
    assert lake.sql("SELECT id, late FROM t") == [(1, None)]
    lake.load("b.jsonl", [{"id": 2, "new": True, "who": {"zip": "007", "age": 5}, "items": [{"n": 1}]}])
    # These wait together, and each takes the next free ids for its own columns.
    lake.land("c.jsonl", [{"id": 3, "late": 1.5, "items": [{"n": 2, "sku": "x"}]}])
    lake.land("d.jsonl", [{"id": 4, "tags": ["t"]}])
    lake.do("run")
    assert lake.rows("id late new tags who") == [
        (1, None, None, None, {"name": "a", "age": None, "zip": None}),
        (2, None, True, None, {"name": None, "age": 5, "zip": "007"}),
        (3, 1.5, None, None, None),
        (4, None, None, ["t"], None),
    ]
    items = polars.scan_iceberg(lake.table()).sort("id").collect()["items"].to_list()
    assert items == [None, [{"n": 1, "sku": None}], [{"n": 2, "sku": "x"}], None]
    assert (found(lake.table(), "late > 1"), found(lake.table(), "late IS NULL")) == ([3], [1, 2, 4])


def test_identity_partitions_of_every_type(lake):
    lake.dataset(f"partition_by = {list(SCALARS)}")
    # PyIceberg reads the doubles of a manifest with the precision of floats.
    records = with_ids(SCALARS | {"fraction": SCALARS["single"].cast(arrow.float64())})
    lake.load("a.parquet", records)
    table = lake.table()
    assert lake.rows(" ".join(records.column_names)) == tuples(records)
    assert [field.name for field in table.spec().fields] == list(SCALARS)
    partitions = table.inspect.partitions()["partition"].to_pylist()
    assert (
        sorted(partitions, key=lambda it: (it["big"] is None, it["big"]))
        == records.drop_columns("id").to_pylist()
    )
    assert_filters_lose_nothing(table, records, SCALARS)

    # That reads the partitions from the manifest, and writes them again.
    lake.do("erase", "t", "--where", "id = 1")
    lake.load("b.parquet", records.set_column(0, "id", [[4, 5, 6, 7]]))
    assert lake.do("compact", "t")[0]["files_after"] == 3
    assert_filters_lose_nothing(lake.table(), records[:1], SCALARS)
    assert lake.ids() == [0, 2, 3, 4, 5, 6, 7]


def test_partitions_by_an_odd_name_a_field_and_the_event_date(lake):
    lake.dataset('partition_by = ["1st", "who.land", "$event_date"]\nsource_layout = "{yyyy}/{MM}/{dd}"')
    lake.load("2024/03/05/a.jsonl", [{"id": 1, "1st": "x", "who": {"land": "NO"}}, {"id": 2, "1st": None}])
    lake.load("2024/03/06/a.jsonl", [{"id": 3, "1st": "", "who": {"land": "SE"}}])
    assert lake.rows("id 1st who_land event_date") == [
        (1, "x", "NO", date(2024, 3, 5)),
        (2, None, None, date(2024, 3, 5)),
        (3, "", "SE", date(2024, 3, 6)),
    ]
    conditions = [EqualTo("1st", ""), "who.land = 'NO'", "who_land IS NULL", "event_date > '2024-03-05'"]
    assert [found(lake.table(), condition) for condition in conditions] == [[3], [1], [2], [3]]


def test_a_partition_column_may_be_null_at_first(lake):
    lake.dataset('partition_by = ["region", "day(at)"]')
    lake.load("a.jsonl", [{"id": 1, "region": None, "at": None}])
    lake.load("b.jsonl", [{"id": 2, "region": "eu", "at": "2026-03-01T08:00:00Z"}])
    assert lake.rows("id region at_day") == [(1, None, None), (2, "eu", date(2026, 3, 1))]
    assert (found(lake.table(), "region IS NULL"), found(lake.table(), "at IS NOT NULL")) == ([1], [2])


def assert_partitions_are_pyicebergs(table):
    tasks = list(table.scan().plan_files())
    assert tasks
    for task in tasks:
        rows = pyarrow.parquet.read_table(task.file.file_path)
        for at, field in enumerate(table.specs()[task.file.spec_id].fields):
            source = table.schema().find_field(field.source_id)
            values = map(field.transform.transform(source.field_type), rows[source.name].to_pylist())
            values = {datetime_to_micros(it) if isinstance(it, datetime) else it for it in values}
            assert values == {task.file.partition[at]}, field


@pytest.mark.parametrize("period", ["year", "month", "day", "hour"])
def test_periods_are_icebergs_own(lake, period):
    lake.dataset(f'partition_by = ["{period}(at)", "{period}(day)"]')
    records = with_ids({name: SCALARS[name] for name in ["at", "day"]})
    lake.load("a.parquet", records)
    table = lake.table()
    assert str(table.spec().fields[0].transform) == period
    assert_partitions_are_pyicebergs(table)
    assert_filters_lose_nothing(table, records, ["at", "day"])


def test_buckets_are_icebergs_own(lake):
    names = [name for name in SCALARS if name not in ["flag", "single", "fraction"]]
    lake.dataset(f"partition_by = {[f'bucket(1009, {name})' for name in names]}")
    records = with_ids(SCALARS)
    lake.load("a.parquet", records)
    table = lake.table()
    assert [field.transform for field in table.spec().fields] == [BucketTransform(1009)] * len(names)
    assert_partitions_are_pyicebergs(table)
    bucket = BucketTransform(1009).transform(table.schema().find_type("word"))
    assert lake.rows("id word_bucket") == list(enumerate(map(bucket, records["word"].to_pylist())))


def test_tags_and_provenance_are_columns(lake):
    lake.write("t.dqdl", 'Rules = [ ColumnValues "n" > 0 ]')
    lake.dataset('rules = "t.dqdl"\non_row_failure = "tag"\nprovenance = true')
    run = lake.load("a.csv", "id,n\n1,5\n2,-5\n")
    source = str(lake.folder / "lake/landing/t/a.csv")
    columns = "id dataqualityevaluationresult dataqualityrulesfail lakegate_source lakegate_line lakegate_run"
    assert lake.rows(columns) == [
        (1, "Passed", [], source, 2, run),
        (2, "Failed", ['ColumnValues "n" > 0'], source, 3, run),
    ]


@pytest.mark.parametrize(
    "partitions",
    [
        [],
        ["$event_date", "Region", "who.land"],
        ["year(at)", "month(at)", "day(at)", "hour(at)", "bucket(4, id)"],
    ],
    ids=["none", "identities", "transforms"],
)
def test_the_same_sql_gives_the_same_rows_in_both_formats(lake, partitions):
    lake.write("t.dqdl", 'Rules = [ ColumnValues "id" > 1 ]')
    settings = f"""partition_by = {partitions}
        rules = "t.dqdl"
        on_row_failure = "tag"
        columns = {{ n = "tinyint", at = "timestamp" }}"""
    lake.dataset(settings, more=f"[datasets.plain]\n{settings}")
    record = {
        "id": 1,
        "Region": "eu",
        "at": "2026-03-01T08:30:00Z",
        "n": 1,
        "who": {"land": "NO"},
        "no": None,
    }
    for dataset in ["t", "plain"]:
        lake.load("a.jsonl", [record, {"id": 2}], dataset)
        lake.load("b.jsonl", [record | {"id": 3, "Net Total": 1.5, "Region": "us"}], dataset)
    rows, plain = (lake.do("sql", f"SELECT * FROM {name} ORDER BY id") for name in ["t", "plain"])
    assert all(row.pop("lakegate_run") for row in rows)
    assert (len(rows), rows) == (3, plain)
    assert list(rows[0]) == list(plain[0])


@pytest.mark.parametrize(
    ("partition", "before", "after", "condition"),
    [
        ("x", "10", "9.5", "x > 9.9"),
        ("x", "2026-03-02", "2026-03-01 08:00:00", "x > '2026-03-01T09:00:00+00:00'"),
        ("day(x)", "2026-03-02", "2026-03-01 08:00:00", "x > '2026-03-01T09:00:00+00:00'"),
        ("hour(x)", "2026-03-02", "2026-03-01 08:00:00", "x > '2026-03-01T09:00:00+00:00'"),
        ("bucket(8, x)", "2026-03-02", "2026-03-01 08:00:00", "x = '2026-03-02T00:00:00+00:00'"),
    ],
)
def test_a_column_that_a_partition_reads_widens(lake, partition, before, after, condition):
    lake.dataset(f'partition_by = ["{partition}"]')
    lake.load("a.csv", f"id,x\n1,{before}\n")
    lake.land("b.csv", f"id,x\n2,{after}\n")
    # Only periods stay what they were, so the others need a declared type.
    needs_declaring = partition in ["x", "bucket(8, x)"]
    assert lake.do("run")[0]["rows"]["quarantined"] == needs_declaring
    if needs_declaring:
        kind = "double" if after == "9.5" else "timestamp"
        lake.dataset(f'partition_by = ["{partition}"]\ncolumns = {{ x = "{kind}" }}')
        lake.do("migrate", "t")
    assert len(lake.rows("id x")) == 2
    assert found(lake.table(), condition) == [1]
    assert_partitions_are_pyicebergs(lake.table())
    lake.do("reconcile", "t")


def test_time_travel_shows_the_rows_and_types_of_the_time(lake):
    first = lake.load("a.csv", "id,price\n1,10\n")
    lake.load("b.csv", "id,price,note\n2,9.5,x\n")
    lake.do("retract", "t", "--run", first)
    table = lake.table()
    listed = lake.sql("SELECT snapshot_id, operation, total_records FROM snapshots.t ORDER BY committed_at")
    assert [id for id, *_ in listed] == [snapshot.snapshot_id for snapshot in table.snapshots()]
    assert [row[1:] for row in listed] == [("append", 1), ("overwrite", 1), ("append", 2), ("delete", 1)]
    for snapshot in table.snapshots():
        expected = tuples(table.scan(snapshot_id=snapshot.snapshot_id).to_arrow().sort_by("id"))
        time = datetime.fromtimestamp(snapshot.timestamp_ms / 1000, UTC).strftime("%F %T.%f")
        for travel in [f"VERSION AS OF {snapshot.snapshot_id}", f"TIMESTAMP AS OF '{time}'"]:
            assert repr(lake.sql(f"SELECT * FROM t FOR {travel} ORDER BY id")) == repr(expected)
    gone = (
        f"SELECT a.id FROM t FOR VERSION AS OF {listed[2][0]} a LEFT JOIN t ON a.id = t.id WHERE t.id IS NULL"
    )
    assert lake.sql(gone) == [(1,)]
    for travel in ["VERSION AS OF 7", "TIMESTAMP AS OF '2001-01-01'"]:
        assert "snapshots.t" in lake.run("sql", f"SELECT * FROM t FOR {travel}", status=2).stderr


def test_migrate_changes_types_names_and_columns(lake):
    first = lake.load("a.csv", "id,zip,client,remark\n1,150,ada,confidential\n")
    lake.load("b.csv", "id,zip,client,remark\n2,99,bo,\n")
    lake.dataset(
        'columns = { zip = "string" }\naliases = { customer = ["client"] }\nignore_columns = ["remark"]'
    )
    before = files_in(lake.folder / "lake/curated")
    lake.do("migrate", "t", "--dry-run")
    assert files_in(lake.folder / "lake/curated") == before
    lake.do("migrate", "t")
    lake.load("c.csv", "id,zip,client,remark\n3,007,cy,confidential\n")
    assert lake.table().schema().column_names == ["id", "zip", "customer", "lakegate_run"]
    assert lake.rows("id zip customer") == [(1, "150", "ada"), (2, "99", "bo"), (3, "007", "cy")]
    assert found(lake.table(), "zip > '2'") == [2]
    assert len(lake.table().snapshots()) == 2
    lake.do("compact", "t", "--now", (datetime.now(UTC) + timedelta(days=4)).isoformat())
    assert traces(files_in(lake.folder / "lake/curated"), "confidential") == []
    lake.do("retract", "t", "--run", first)
    assert lake.ids() == [2, 3]
    lake.do("reconcile", "t")


def test_migrate_changes_the_partitions_and_the_folder(lake):
    lake.dataset('partition_by = ["region"]')
    lake.load("a.csv", "id,region,at\n1,eu,2026-03-01 08:00:00\n2,us,2026-04-01 08:00:00\n")
    for partitions, names in [(["month(at)"], ["month"]), ([], []), (["region"], ["identity"])]:
        lake.dataset(f"partition_by = {partitions}")
        assert "migrate" in lake.run("compact", "t", status=2).stderr
        lake.do("migrate", "t")
        assert [str(field.transform) for field in lake.table().spec().fields] == names
        assert ("at_month" in lake.table().schema().column_names) == (names == ["month"])
        assert lake.rows("id region") == [(1, "eu"), (2, "us")]
        assert_partitions_are_pyicebergs(lake.table())
    lake.dataset('partition_by = ["region"]\ncurated = "gold"')
    lake.do("migrate", "t")
    lake.load("b.csv", "id,region\n3,eu\n")
    assert (lake.ids(folder="gold"), files_in(lake.folder / "lake/curated")) == ([1, 2, 3], {})
    lake.do("reconcile", "t")


def test_parquet_becomes_iceberg_and_parquet_again(lake):
    settings = 'partition_by = ["region", "$event_date"]\nsource_layout = "{yyyy}"'
    lake.dataset(settings, "parquet")
    first = lake.load("2024/a.csv", PEOPLE)
    second = lake.load("2025/b.csv", "id,region\n4,eu\n")
    lake.do("erase", "t", "--where", "id = 2")
    before = lake.sql("SELECT id, region, email, event_date FROM t ORDER BY id")
    lake.dataset(settings)
    lake.do("migrate", "t")
    assert lake.rows("id region email event_date") == before
    lake.do("reconcile", "t")
    lake.load("2026/c.csv", "id,region\n5,us\n")
    lake.do("retract", "t", "--run", second)
    assert lake.ids() == [1, 3, 5]

    lake.dataset(settings, "parquet")
    lake.do("migrate", "t")
    plain = pyarrow.dataset.dataset(lake.folder / "lake/curated/t", partitioning="hive").to_table()
    assert tuples(plain.select(["id", "event_date"]).sort_by("id")) == [
        (1, "2024-01-01"),
        (3, "2024-01-01"),
        (5, "2026-01-01"),
    ]
    assert "lakegate_run" not in plain.column_names
    assert all(name.startswith("region=") for name in files_in(lake.folder / "lake/curated/t"))
    lake.do("retract", "t", "--run", first)
    assert lake.sql("SELECT id FROM t") == [(5,)]
    lake.do("reconcile", "t")


def test_migrate_from_landing_builds_the_table_again(lake):
    lake.load("a.csv", PEOPLE)
    lake.do("erase", "t", "--where", "id = 2")
    lake.dataset('partition_by = ["region"]\nclean = { email = "upper(email)" }')
    lake.do("migrate", "t", "--from-landing")
    assert lake.rows("id email") == [(1, "ADA@EXAMPLE.ORG"), (3, "CY@EXAMPLE.ORG")]
    assert [field.name for field in lake.table().spec().fields] == ["region"]
    lake.do("reconcile", "t")


def test_the_lake_of_the_first_release_becomes_iceberg(binaries, tmp_path):
    shutil.copytree(ROOT / "tests/released/0.1.0", tmp_path / "shop", copy_function=shutil.copyfile)
    lake = Project(binaries, tmp_path / "shop", config=None)
    query = "SELECT id, email, country, total, lakegate_line FROM orders ORDER BY id"
    before = lake.sql(query)
    lake.config.write_text(lake.config.read_text() + '[defaults]\ntable_format = "iceberg"\n')
    for dataset in ["orders", "refunds", "members"]:
        # One of the orders' objects is held, and stays so.
        lake.do("migrate", dataset, status=int(dataset == "orders"))
        lake.do("reconcile", dataset)
    assert lake.rows("id email country total lakegate_line", "orders") == before
    assert (lake.ids("refunds"), lake.ids("members")) == ([1], [3])
    lake.do("retract", "orders", "d.csv")
    lake.load("a.csv", "id,email,country,total\n14,new@example.org,se,10\n", "orders")
    assert lake.ids("orders") == [4, 6, 14]
    lake.do("reconcile", "orders")


@pytest.mark.parametrize("bring", [shutil.copytree, shutil.move], ids=["copied", "moved"])
def test_a_project_in_another_place_never_touches_the_original(lake, binaries, tmp_path, bring):
    lake.load("a.csv", PEOPLE)
    lake.load("b.csv", "id\n4\n")
    bring(lake.folder, tmp_path / "other")
    original, other = files_in(lake.folder), Project(binaries, tmp_path / "other", config=None)
    assert other.sql("SELECT count(*) FROM t") == [(4,)]
    other.land("c.csv", "id\n5\n")
    for command in [
        ["run"],
        ["compact", "t"],
        ["erase", "t", "--where", "id = 1"],
        ["retract", "t", "b.csv"],
    ]:
        assert "lakegate migrate t" in other.run(*command, status=2).stderr, command
    other.do("migrate", "t")
    assert files_in(lake.folder) == original
    for command in [
        ["run"],
        ["erase", "t", "--where", "id = 1"],
        ["retract", "t", "b.csv"],
        ["compact", "t"],
    ]:
        other.do(*command)
    assert files_in(lake.folder) == original
    shutil.rmtree(lake.folder, ignore_errors=True)
    assert other.ids() == [2, 3, 5]
    other.do("reconcile", "t")


def test_a_copy_finishes_the_commit_that_the_original_had_begun(lake, binaries, tmp_path):
    lake.load("a.csv", PEOPLE)
    lake.load("b.csv", "id\n4\n")
    [manifests] = (lake.folder / "lake/curated/t").glob(
        f"*/*{lake.table().current_snapshot().snapshot_id}-list.avro"
    )
    manifests.rename(tmp_path / "aside")
    lake.do("retract", "t", "a.csv", status=2)
    (tmp_path / "aside").rename(manifests)
    assert lake.do("status", status=1)[0]["unfinished"]

    shutil.copytree(lake.folder, tmp_path / "other")
    original, other = files_in(lake.folder), Project(binaries, tmp_path / "other", config=None)
    other.do("migrate", "t")
    assert (other.ids(), files_in(lake.folder)) == ([4], original)


def test_a_metadata_file_of_a_copy_leads_to_the_files_of_the_copy(lake):
    lake.load("a.csv", PEOPLE)
    shutil.move(lake.folder / "lake/curated/t", lake.folder / "backup")
    for path in ["backup", "backup/metadata/v1.metadata.json"]:
        assert lake.do("diff", path, "lake/landing/t/a.csv")


@pytest.fixture
def retracted(lake):
    """Its folder still has the row 9, which the table has not."""
    lake.dataset('partition_by = ["region"]')
    lake.load("a.csv", PEOPLE)
    lake.do("retract", "t", "--run", lake.load("b.csv", "id,region,email\n9,eu,zoe@example.org\n"))
    return lake


@pytest.mark.parametrize("reference", ["t", "lake/curated/t"])
def test_a_reference_has_the_current_rows(retracted, reference):
    retracted.write("orders.dqdl", 'Rules = [ ReferentialIntegrity "buyer" "people.id" = 1 ]')
    orders = f'[datasets.orders]\nrules = "orders.dqdl"\nreferences = {{ people = "{reference}" }}'
    retracted.dataset('partition_by = ["region"]', more=orders)
    retracted.land("a.csv", "id,buyer\n1,3\n2,9\n", "orders")
    retracted.do("run", "orders")
    assert retracted.sql("SELECT buyer FROM orders") == [(3,)]


@pytest.mark.parametrize("path", ["lake/curated/t", "lake/curated/t/metadata/v3.metadata.json"])
def test_commands_that_take_data_see_the_current_rows_without_their_run(retracted, path):
    rows = sorted(retracted.do("peek", path, "--rows", "all"), key=lambda row: row["id"])
    assert rows[0] == {"id": 1, "email": "ada@example.org", "region": "eu"}
    assert len(rows) == 3
    retracted.write("t.dqdl", 'Rules = [ RowCount = 3, ColumnCount = 3, ColumnValues "id" < 9 ]')
    retracted.do("check", path, "--rules", "t.dqdl")
    profile = retracted.run("profile", path).stdout
    assert ("email" in profile, "zoe" in profile, "lakegate_run" in profile) == (True, False, False)
    retracted.do("diff", path, "lake/landing/t/a.csv")
    earlier = "lake/curated/t/metadata/v2.metadata.json"
    assert "zoe@" in retracted.run("diff", path, earlier, "--key", "id", status=1).stdout


def test_an_audit_and_the_report_see_the_current_rows(retracted):
    retracted.write("all.dqdl", 'Rules = [ RowCount = 3, ColumnCount = 3, ColumnValues "region" = "eu" ]')
    retracted.dataset('partition_by = ["region"]', more='[audits.whole]\ndataset = "t"\nrules = "all.dqdl"')
    [result] = retracted.do("audit", status=1)
    assert [rule["outcome"] for rule in result["rules"]] == ["PASS", "PASS", "FAIL"]
    retracted.do("report", "--out", "report.html")
    page = (retracted.folder / "report.html").read_text()
    assert "whole" in page
    assert "zoe@" not in page


def test_reconcile_names_a_file_that_is_gone(retracted):
    assert retracted.do("reconcile", "t")[0]["differences"] == []
    path = retracted.table().inspect.files()["file_path"][0].as_py().removeprefix("file://")
    (retracted.folder / path).unlink()
    [difference] = retracted.do("reconcile", "t", status=1)[0]["differences"]
    assert path in difference.values()


@pytest.mark.parametrize("partition", ["region", "email"])
def test_an_erasure_leaves_no_trace(lake, partition):
    lake.dataset(f'partition_by = ["{partition}"]')
    lake.load("a.csv", PEOPLE)
    lake.do("retract", "t", "--run", lake.load("b.csv", "id,region,email\n4,us,ada@example.org\n"))
    lake.load("c.csv", "id,region,email\n5.5,eu,ada@example.org\n6,eu,di@example.org\n")
    lake.do("compact", "t")
    assert traces(files_in(lake.folder / "lake/curated"), "ada@")
    assert lake.do("erase", "t", "--where", "email = 'ada@example.org'")[0]["curated"] == 2
    # It has widened, and so has another id than in the first schema.
    lake.do("erase", "t", "--where", "id = 6")
    assert lake.ids() == [2, 3]
    shutil.rmtree(lake.folder / "lake/landing")
    assert traces(files_in(lake.folder / "lake"), "ada@") == []


def edit_with_pyiceberg(lake, change):
    """PyIceberg commits only to a catalog, so its version is then put in as the folder's next."""
    catalog, table = SqlCatalog("other", uri="sqlite:///:memory:"), lake.table()
    catalog.create_namespace("db")
    registered = catalog.register_table("db.t", table.metadata_location)
    change(registered)
    hint = lake.folder / "lake/curated/t/metadata/version-hint.text"
    number = int(hint.read_text()) + 1
    written = catalog.load_table("db.t").metadata_location.removeprefix("file://")
    shutil.move(written, hint.with_name(f"v{number}.metadata.json"))
    hint.write_text(str(number))


def test_an_erasure_is_not_done_while_a_tag_keeps_the_row(lake):
    lake.load("a.csv", PEOPLE)
    snapshot = lake.table().current_snapshot().snapshot_id
    edit_with_pyiceberg(
        lake, lambda table: table.manage_snapshots().create_tag(snapshot, "year_end").commit()
    )
    erase = ["erase", "t", "--where", "email = 'ada@example.org'"]
    for _ in range(2):
        assert "year_end" in lake.run(*erase, "--json", status=1).stdout
    assert lake.ids() == [2, 3]
    assert lake.table().scan(snapshot_id=snapshot).to_arrow().num_rows == 3
    edit_with_pyiceberg(lake, lambda table: table.manage_snapshots().remove_tag("year_end").commit())
    lake.do(*erase)
    assert traces(files_in(lake.folder / "lake/curated"), "ada@") == []


@pytest.mark.parametrize("condition", ["email = 'zoe@example.org'", "id = 9"])
def test_an_erasure_reaches_a_row_that_only_old_snapshots_have(retracted, condition):
    shutil.rmtree(retracted.folder / "lake/landing")
    retracted.do("erase", "t", "--where", condition)
    assert retracted.ids() == [1, 2, 3]
    assert traces(files_in(retracted.folder / "lake"), "zoe@") == []


def test_an_erasure_is_not_done_while_another_engine_has_renamed_its_column(lake):
    lake.load("a.csv", PEOPLE)
    edit_with_pyiceberg(lake, lambda table: table.update_schema().rename_column("email", "mail").commit())
    erase = ["erase", "t", "--where", "email = 'ada@example.org'"]
    assert "renamed or dropped `email`" in lake.run(*erase, "--json", status=1).stdout
    lake.do("erase", "t", "--where", "id = 3")
    edit_with_pyiceberg(lake, lambda table: table.update_schema().rename_column("mail", "email").commit())
    lake.do(*erase)
    assert lake.rows("id email") == [(2, "bo@example.org")]
    assert traces(files_in(lake.folder / "lake/curated"), "ada@") == []


def test_an_erasure_is_not_done_while_files_have_a_dropped_column(lake):
    lake.load("a.csv", PEOPLE)
    edit_with_pyiceberg(lake, lambda table: table.update_schema().delete_column("email").commit())
    lake.load("b.csv", "id,region,email\n4,eu,di@example.org\n5,us,ed@example.org\n")
    erase = ["erase", "t", "--where", "email = 'ada@example.org'"]
    assert "renamed or dropped `email`" in lake.run(*erase, "--json", status=1).stdout
    lake.do("compact", "t")
    lake.do(*erase)
    assert traces(files_in(lake.folder / "lake/curated"), "ada@") == []


def test_an_erasure_reaches_rows_that_another_engine_has_added(lake):
    lake.load("a.csv", PEOPLE)

    def add(table):
        table.update_schema().add_column("phone", StringType()).commit()
        table.append(arrow.table({"id": [7, 8], "phone": ["555-0100", "555-0199"]}))

    edit_with_pyiceberg(lake, add)
    lake.do("erase", "t", "--where", "id = 7")
    assert lake.rows("id phone")[3:] == [(8, "555-0199")]
    assert traces(files_in(lake.folder / "lake"), "555-0100") == []


def test_rows_that_another_engine_has_added_outlast_migrations(lake):
    lake.load("a.csv", PEOPLE)
    edit_with_pyiceberg(lake, lambda table: table.append(arrow.table({"id": [7], "region": ["eu"]})))
    assert "lakegate_run IS NULL" in lake.run("reconcile", "t", status=1).stdout
    lake.dataset('partition_by = ["region"]')
    lake.do("migrate", "t")
    assert lake.ids() == [1, 2, 3, 7]
    lake.dataset('partition_by = ["region"]', "parquet")
    lake.do("migrate", "t")
    lake.do("retract", "t", "a.csv")
    assert lake.sql("SELECT id FROM t") == [(7,)]


def test_time_travel_masks_sensitive_columns(lake):
    lake.dataset('sensitive = ["email"]')
    lake.load("a.csv", PEOPLE)
    query = f"SELECT email FROM t FOR VERSION AS OF {lake.table().current_snapshot().snapshot_id}"
    assert "ada@" not in lake.run("sql", query).stdout
    assert "ada@" in lake.run("sql", query, "--reveal").stdout
    assert "ada@" not in lake.run("peek", "lake/curated/t").stdout


def test_a_sensitive_column_stays_masked_as_a_partition_key_and_under_another_name(lake):
    lake.dataset('sensitive = ["email", "born"]\npartition_by = ["day(born)"]')
    lake.load("a.csv", "id,email,born\n1,ada@example.org,1980-01-02\n")
    assert "1980" not in lake.run("peek", "lake/curated/t").stdout
    edit_with_pyiceberg(lake, lambda table: table.update_schema().rename_column("email", "mail").commit())
    assert "ada@" not in lake.run("sql", "SELECT mail FROM t").stdout
    assert "ada@" in lake.run("sql", "SELECT mail FROM t", "--reveal").stdout


def test_a_table_without_rows_keeps_its_columns(lake):
    lake.dataset('partition_by = ["region"]')
    lake.load("0.csv", "id,region,email\n")
    assert lake.sql("SELECT count(*) FROM t") == [(0,)]
    lake.do("retract", "t", "--run", lake.load("a.csv", PEOPLE))
    lake.do("compact", "t")
    assert lake.rows("id region email") == []
    lake.dataset('columns = { id = "string" }')
    lake.do("migrate", "t")
    lake.load("b.csv", "id,region,email\nx,eu,e\n")
    assert lake.ids() == ["x"]


def test_awkward_names_outlast_a_conversion_both_ways(binaries, tmp_path):
    lake = Project(binaries, tmp_path / "größe 100%25")
    record = {"id": 1, "Net Total": 2, "net_total": 3, "a.b": 4, "Who": {"First Name": "x", "L": [{"Q": 1}]}}
    lake.dataset('partition_by = ["Who.First Name"]', "parquet")
    lake.load("a.jsonl", [record])
    [before] = lake.do("sql", "SELECT * FROM t")
    for id, table_format in [(2, "iceberg"), (3, "parquet")]:
        lake.dataset('partition_by = ["Who.First Name"]', table_format)
        lake.do("migrate", "t")
        lake.load(f"{id}.jsonl", [record | {"id": id}])
        rows = lake.do("sql", "SELECT * FROM t ORDER BY id")
        assert [{name: row[name] for name in before} for row in rows] == [
            before | {"id": id} for id in range(1, id + 1)
        ]
