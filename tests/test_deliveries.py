"""Folders that PyArrow's dataset writer has written, gated as deliveries."""

import pyarrow as arrow
import pyarrow.dataset
import pytest
from rig.iceberg import Project


@pytest.fixture
def lake(binaries, tmp_path):
    return Project(binaries, tmp_path / "project")


def write(lake, folder, ids, file_format):
    table = arrow.table({"id": ids, "shop": [f"s{id % 3}" for id in ids]})
    path = lake.folder / "lake/landing/t" / folder
    sizes = {"max_rows_per_file": 10, "max_rows_per_group": 10}
    pyarrow.dataset.write_dataset(
        table, path, format=file_format, partitioning=["shop"], partitioning_flavor="hive", **sizes
    )
    assert lake.do("run") == []
    (path / "_SUCCESS").touch()


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_each_snapshot_is_one_run_and_one_version_of_the_table(lake, file_format):
    (lake.folder / "t.dqdl").write_text('Rules = [ RowCount = 90, RowCount = 30 labels=["by"="shop"] ]')
    lake.dataset('rules = "t.dqdl"\ndelivery = { marker = "_SUCCESS", mode = "snapshot" }')
    for day, first in enumerate([0, 30]):
        ids = list(range(first, first + 90))
        write(lake, f"day{day}", ids, file_format)
        [result] = lake.do("run")
        assert result["state"] == "SUCCEEDED"
        assert lake.rows("id shop") == [(id, f"s{id % 3}") for id in ids]
    versions = [lake.table().scan(snapshot_id=each.snapshot_id) for each in lake.table().snapshots()]
    assert [len(version.to_arrow()) for version in versions] == [90, 90]
