"""Arrow streams and files as PyArrow and Polars write them, and rules on the command line."""

import datetime as dt
import decimal
import gzip
import io
import json
import os
import subprocess
import uuid
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 20_000
NAMES = ["Ada", None, "a name that is too long for a view", "Žofie"] * (ROWS // 4)
LISTS = [["a", None], None, [], ["b"]] * (ROWS // 4)
PLAIN = pa.table(
    {
        "id": pa.array(range(ROWS), pa.uint32()),
        "name": NAMES,
        "tags": LISTS,
        "home": [{"city": name} for name in NAMES],
        "day": [dt.date(2026, 1, 2)] * ROWS,
        "at": pa.array([dt.datetime(2026, 1, 2, 3, 4, 5)] * ROWS, pa.timestamp("ms", "Europe/Prague")),
        "price": [decimal.Decimal("1.50")] * ROWS,
    }
)


def lakegate(folder, *arguments, stdin=b""):
    binary = Path(os.environ["LAKEGATE_BINARIES"]) / "lakegate"
    return subprocess.run([binary, *arguments], cwd=folder, input=stdin, capture_output=True, timeout=120)


def by_pyarrow(table, new=pa.ipc.new_stream, compression=None):
    sink = io.BytesIO()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=15_000)
    return sink.getvalue()


def by_polars(write, **options):
    frame = pl.from_arrow(PLAIN).with_columns(pl.col("name").cast(pl.Categorical))
    return write(frame, None, **options).getvalue()


def laid_out(**columns):
    return by_pyarrow(pa.table({name: columns.get(name, PLAIN[name]) for name in PLAIN.column_names}))


def records(folder, content):
    ran = lakegate(folder, "check", "-", "--rows-out", "rows.parquet", stdin=content)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return pq.read_table(folder / "rows.parquet")


def as_parquet(table):
    sink = io.BytesIO()
    pq.write_table(table, sink)
    return sink.getvalue()


WRITERS = {
    "stream": lambda: by_pyarrow(PLAIN),
    "gzip": lambda: gzip.compress(by_pyarrow(PLAIN, pa.ipc.new_file)),
    "feather": lambda: by_pyarrow(PLAIN, pa.ipc.new_file, "lz4"),
    "zstd": lambda: by_pyarrow(PLAIN, compression="zstd"),
    "polars file": lambda: by_polars(pl.DataFrame.write_ipc),
    "polars stream": lambda: by_polars(pl.DataFrame.write_ipc_stream, compression="zstd"),
    "large": lambda: laid_out(
        name=pa.array(NAMES, pa.large_string()),
        tags=pa.array(LISTS, pa.large_list(pa.string_view())),
        day=PLAIN["day"].cast(pa.date64()),
    ),
    "encoded": lambda: laid_out(
        name=pa.array(NAMES, pa.run_end_encoded(pa.int32(), pa.string())),
        tags=pa.array(LISTS, pa.list_view(pa.string())),
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_layout_gives_the_records_that_parquet_gives(tmp_path, writer):
    expected = records(tmp_path, as_parquet(PLAIN))
    assert expected["name"].to_pylist() == NAMES
    assert records(tmp_path, WRITERS[writer]()).equals(expected)


def test_types_that_glue_lacks_are_text_as_in_parquet(tmp_path):
    table = pa.table({"id": pa.array([uuid.UUID(int=7).bytes], pa.uuid()), "at": [dt.time(3, 4, 5)]})
    read = records(tmp_path, by_pyarrow(table))
    assert read["id"].to_pylist() == [str(uuid.UUID(int=7))]
    assert read.equals(records(tmp_path, as_parquet(table)))


def test_a_bad_record_is_quarantined_by_its_row_and_replayed(tmp_path):
    config = 'lake = "lake"\n[[datasets.t.expect]]\nname = "low"\nsql = "id < {}"\n'
    (tmp_path / "lakegate.toml").write_text(config.format(ROWS - 1))
    (tmp_path / "lake/landing/t").mkdir(parents=True)
    (tmp_path / "lake/landing/t/a.arrow").write_bytes(WRITERS["polars file"]())
    lakegate(tmp_path, "run")
    assert json.loads(lakegate(tmp_path, "sql", "SELECT line FROM quarantine.t", "--json").stdout) == {
        "line": ROWS
    }
    (tmp_path / "lakegate.toml").write_text(config.format(ROWS))
    assert lakegate(tmp_path, "replay", "t").returncode == 0
    assert pq.read_table(tmp_path / "lake/curated/t").sort_by("id")["name"].to_pylist() == NAMES


def test_rules_may_be_given_inline(tmp_path):
    ran = lakegate(
        tmp_path, "check", "-", "--json", "--rules", 'Rules=[IsUnique "id"]', stdin=b"id\n1\n1\n2\n"
    )
    assert (ran.returncode, json.loads(ran.stdout)["rules"][0]["failed_rows"]) == (1, 2)
    ran = lakegate(tmp_path, "validate", "--rules", 'Rules = [ IsUniqe "id" ]')
    assert b"--rules:1:11" in ran.stderr
