"""DuckDB reads what the gate wrote to a folder."""

import datetime
import re
import subprocess
from decimal import Decimal

import duckdb
import pytest


@pytest.fixture(scope="module")
def demo(root, binaries, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "shop"
    command = [root / "examples/demo.sh", binaries / "lakegate", folder]
    shown = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return folder / "lake", shown.stdout


def test_curated_records_keep_their_values_and_types(demo):
    lake, _ = demo
    orders = duckdb.sql(f"FROM read_parquet('{lake}/curated/orders/**/*.parquet') ORDER BY order_id")
    rows = orders.select("order_id, order_date, postcode, total").fetchall()
    assert rows[0] == (1001, datetime.date(2025, 3, 3), "02134", Decimal("19.90"))
    assert [row[0] for row in rows] == [1001, 1002, 1003, 1004, 1005, 1006, 1008, 1012, 1013, 1014, 1015]

    countries = f"SELECT customer.address.country FROM '{lake}/curated/signups/**/*.parquet' ORDER BY id"
    assert duckdb.sql(countries).fetchall() == [("USA",), ("USA",), ("CAN",), ("USA",)]
    codecs = f"SELECT DISTINCT compression FROM parquet_metadata('{lake}/curated/**/*.parquet')"
    assert duckdb.sql(codecs).fetchall() == [("SNAPPY",)]


def test_quarantine_is_a_table_too(demo):
    lake, _ = demo
    query = f"SELECT line, record.order_id FROM read_json('{lake}/quarantine/orders/*.jsonl') ORDER BY line"
    assert duckdb.sql(query).fetchall() == [(3, 1007), (5, 1009), (7, None)]


def test_the_transcript_in_the_readme_is_what_the_demo_prints(root, demo):
    _, shown = demo
    [transcript] = re.findall(r"```console\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)
    assert [line for line in transcript.splitlines() if line != "…" and line not in shown] == []


def test_a_large_object_keeps_the_statistics_that_can_prune(binaries, tmp_path):
    (tmp_path / "lakegate.toml").write_text('lake = "."\n[datasets.d]')
    (tmp_path / "landing/d").mkdir(parents=True)
    rows = "".join(f"k{n:05},s{n * 7919 % 1009},{n}\n" for n in range(3000))
    (tmp_path / "landing/d/a.csv").write_text("sorted,shuffled,number\n" + rows)
    subprocess.run([binaries / "lakegate", "run"], cwd=tmp_path, check=True)
    greatest = f"SELECT stats_max_value FROM parquet_metadata('{tmp_path}/curated/d/*') ORDER BY column_id"
    assert duckdb.sql(greatest).fetchall() == [("k02999",), (None,), ("2999",)]
