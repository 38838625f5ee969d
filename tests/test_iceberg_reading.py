"""Iceberg tables that PyIceberg wrote, as lakegate reads them."""

import json
import uuid
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as arrow
import pyarrow.parquet as parquet
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.typedef import Record
from pyiceberg.types import DecimalType, DoubleType, LongType, StringType
from rig.iceberg import Project


@pytest.fixture
def lake(binaries, tmp_path):
    return Project(binaries, tmp_path)


@pytest.fixture
def create(tmp_path):
    catalog = SqlCatalog("other", uri="sqlite:///:memory:", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("db")

    def create(records, version=2):
        return catalog.create_table("db.t", records.schema, properties={"format-version": str(version)})

    return create


def local(uri):
    return Path(uri.removeprefix("file://"))


def read(lake, table):
    return sorted(lake.do("peek", local(table.metadata_location), "--rows", "all"), key=lambda row: row["id"])


def refusal(lake, table):
    return lake.run("peek", local(table.metadata_location), status=2).stderr


def edit_avro(path, change):
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        records, header = list(reader), reader.metadata
    change(records)
    with path.open("wb") as file:
        fastavro.writer(file, json.loads(header.pop("avro.schema")), records, metadata=header)


def add_file(table, path, rows, content=0, file_format=FileFormat.PARQUET, partition=()):
    """PyIceberg writes no deletes, so the manifest that it has just added is made one of those."""
    file = DataFile.from_args(
        content=content,
        file_path=f"file://{path}",
        file_format=file_format,
        partition=Record(*partition),
        record_count=rows,
        file_size_in_bytes=path.stat().st_size,
    )
    file.spec_id = table.spec().spec_id
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        append.append_data_file(file)
    if content:
        edit_avro(local(table.current_snapshot().manifest_list), lambda all: all[0].update(content=1))


def test_columns_are_found_by_their_ids(lake, create):
    records = arrow.table(
        {
            "id": arrow.array([1], arrow.int32()),
            "a": ["first"],
            "b": ["second"],
            "gone": ["old"],
            "x": arrow.array([0.1], arrow.float32()),
            "price": arrow.array([Decimal("1.50")], arrow.decimal128(5, 2)),
            "items": [[{"n": 1, "sku": "k"}]],
        }
    )
    table = create(records)
    table.append(records)
    table.update_schema().rename_column("a", "c").delete_column("gone").commit()
    with table.update_schema() as update:
        update.rename_column("b", "a").move_first("c").rename_column("items.n", "count")
        update.update_column("id", LongType()).update_column("x", DoubleType())
        update.update_column("price", DecimalType(20, 2)).add_column("gone", StringType())
    table.append(arrow.table({"id": [2**40], "gone": ["new"]}))
    old, new = read(lake, table)
    assert Decimal(str(old.pop("price"))) == Decimal("1.50")
    assert list(old.items()) == [
        ("c", "first"),
        ("id", 1),
        ("a", "second"),
        ("x", records["x"][0].as_py()),
        ("items", [{"count": 1, "sku": "k"}]),
        ("gone", None),
    ]
    assert (new["id"], new["gone"]) == (2**40, "new")


def test_files_without_ids_are_read_by_the_name_mapping(lake, create):
    records = arrow.table({"id": [1], "name": ["ada"], "who": [{"zip": "007"}], "tags": [["a"]]})
    parquet.write_table(records.select([3, 2, 1, 0]), lake.folder / "hive.parquet")
    table = create(records)
    table.add_files([f"file://{lake.folder}/hive.parquet"])
    table.update_schema().rename_column("name", "client").rename_column("who.zip", "postcode").commit()
    assert read(lake, table) == [{"id": 1, "client": "ada", "who": {"postcode": "007"}, "tags": ["a"]}]


def test_a_column_that_only_the_partition_has(lake, create):
    records = arrow.table({"id": [1], "region": ["eu"], "day": arrow.array([0], arrow.date32())})
    table = create(records)
    table.update_spec().add_identity("region").add_identity("day").commit()
    table.transaction().set_properties(
        {"schema.name-mapping.default": table.schema().name_mapping.model_dump_json()}
    ).commit_transaction()
    for id, partition in enumerate([("a/b", 1), (None, None)]):
        path = lake.folder / f"region=x%2F{id}/part.parquet"
        path.parent.mkdir()
        parquet.write_table(arrow.table({"id": [id]}), path)
        add_file(table, path, 1, partition=partition)
    assert read(lake, table) == [
        {"id": 0, "region": "a/b", "day": "1970-01-02"},
        {"id": 1, "region": None, "day": None},
    ]


def test_types_that_lakegate_does_not_write(lake, create):
    key = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
    records = arrow.table(
        {
            "id": [1],
            "key": arrow.array([key.bytes], arrow.uuid()),
            "clock": [time(8, 30, 1, 500)],
            "code": arrow.array([b"abc"], arrow.binary(3)),
            "naive": [datetime(2026, 3, 1, 8)],
        }
    )
    table = create(records)
    table.append(records)
    [row] = read(lake, table)
    assert (row["key"], row["clock"]) == (str(key), "08:30:01.000500")
    condition = "hex(code) = '616263' AND naive = TIMESTAMP '2026-03-01 08:00:00'"
    lake.do("check", local(table.metadata_location), "--expect", condition)


@pytest.mark.parametrize("version", [1, 2])
def test_only_the_current_rows_are_read(lake, create, version):
    records = arrow.table({"id": [1, 2, 3], "region": ["eu", "eu", "us"]})
    table = create(records, version)
    assert lake.do("check", local(table.metadata_location), "--expect", "id > 0")[0]["rows"]["read"] == 0
    table.update_spec().add_identity("region").commit()
    table.append(records)
    table.delete("id = 2")
    assert read(lake, table) == [{"id": 1, "region": "eu"}, {"id": 3, "region": "us"}]
    assert "only its catalog knows" in lake.run("peek", local(table.location()), status=2).stderr


def test_the_oldest_metadata_has_one_schema_and_one_spec(lake, create):
    records = arrow.table({"id": [1]})
    table = create(records, version=1)
    table.append(records)
    path = local(table.metadata_location)
    metadata = json.loads(path.read_text())
    for key in [
        "schemas",
        "current-schema-id",
        "partition-specs",
        "default-spec-id",
        "last-partition-id",
        "refs",
    ]:
        del metadata[key]
    del metadata["schema"]["schema-id"]
    path.write_text(json.dumps(metadata))
    assert read(lake, table) == [{"id": 1}]


def test_position_deletes_are_applied(lake, create):
    records = arrow.table({"id": range(30_000)})
    table = create(records)
    table.transaction().set_properties({"write.parquet.row-group-limit": "7000"}).commit_transaction()
    table.append(records)
    [data] = table.inspect.files()["file_path"].to_pylist()
    deleted = [[0, 6999, 7000], [7000, 8192, 29_999]]
    for number, positions in enumerate(deleted):
        path = lake.folder / f"deletes-{number}.parquet"
        parquet.write_table(arrow.table({"file_path": [data] * 3, "pos": positions}), path)
        add_file(table, path, 3, content=1)
    expected = sorted(set(range(30_000)).difference(*deleted))
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == expected
    assert [row["id"] for row in read(lake, table)] == expected


@pytest.mark.parametrize(
    ("content", "file_format", "name"),
    [(2, FileFormat.PARQUET, "equality deletes"), (0, FileFormat.ORC, "ORC"), (0, FileFormat.AVRO, "AVRO")],
)
def test_files_that_cannot_be_read_are_refused_by_name(lake, create, content, file_format, name):
    records = arrow.table({"id": [1]})
    table = create(records)
    table.append(records)
    parquet.write_table(records, lake.folder / "other")
    add_file(table, lake.folder / "other", 1, content, file_format)
    assert name in refusal(lake, table)


def test_format_version_3_is_refused_by_name(lake, create):
    table = create(arrow.table({"id": [1]}))
    path = local(table.metadata_location)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format-version": 3, "next-row-id": 0}))
    assert "format version 3" in refusal(lake, table)
