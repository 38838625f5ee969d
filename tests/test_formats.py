"""Files from the libraries that people really write them with."""

import bz2
import datetime
import gzip
import json
import subprocess
from decimal import Decimal

import duckdb
import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt

ROWS = [
    [1, "01234", 'Zoë "Z"\nAdler', 12.5, datetime.date(2025, 3, 4), True],
    [2, "99501", "Ng, Al", 7, None, False],
]
HEADER = ["id", "zip", "name", "total", "day", "paid"]
EXPECTED = [dict(zip(HEADER, row, strict=True)) for row in json.loads(json.dumps(ROWS, default=str))]


@pytest.fixture
def lakegate(binaries):
    def run(*arguments):
        return subprocess.run(
            [binaries / "lakegate", *arguments], text=True, capture_output=True, check=False
        )

    return run


@pytest.fixture
def peek(lakegate):
    def records(path, *flags):
        shown = lakegate("peek", path, "--json", "--rows", "all", *flags)
        assert shown.returncode == 0, shown.stderr
        return [json.loads(line, parse_float=Decimal) for line in shown.stdout.splitlines()]

    return records


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None, *row])
    book.save(path)
    return path


def test_a_sheet_reads_like_a_clean_table_and_lines_are_its_rows(tmp_path, peek, lakegate):
    path = workbook(tmp_path / "export", notes=[["Read me"]], orders=[["Sales\nreport"], [], HEADER, *ROWS])
    assert peek(path) == EXPECTED
    assert f"{path}:5 " in lakegate("check", path, "--expect", "id < 2").stdout


def test_several_tables_need_a_choice(tmp_path, peek, lakegate):
    path = workbook(tmp_path / "a.xlsx", May=[HEADER, ROWS[0]], June=[HEADER, *ROWS])
    assert "set `sheet` to one of `June`, `May`" in lakegate("peek", path).stderr
    assert peek(path, "--sheet", "may") == EXPECTED[:1]


def test_an_old_workbook_is_read(tmp_path, peek):
    book = xlwt.Workbook()
    sheet, day = book.add_sheet("orders"), xlwt.easyxf(num_format_str="dd/mm/yyyy")
    for row, cells in enumerate([HEADER, *ROWS]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, *[day] * isinstance(cell, datetime.date))
    book.save(tmp_path / "a.xls")
    assert peek(tmp_path / "a.xls") == EXPECTED


def avro(path, codec):
    types = {
        "id": "long",
        "state": {"type": "enum", "name": "state", "symbols": ["NEW", "PAID"]},
        "total": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}],
        "at": {"type": "long", "logicalType": "timestamp-millis"},
        "either": ["null", "long", "string"],
        "tags": {"type": "map", "values": {"type": "array", "items": "int"}},
    }
    schema = {"type": "record", "name": "order", "fields": [{"name": n, "type": t} for n, t in types.items()]}
    record = {"state": "PAID", "total": Decimal("1.50"), "at": 1500, "tags": {"a": [1]}}
    with path.open("wb") as out:
        records = (record | {"id": n, "either": [None, 5, "x"][n % 3]} for n in range(3000))
        fastavro.writer(out, schema, records, codec=codec, sync_interval=2000)
    return path


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2"])
def test_avro_keeps_its_values(tmp_path, peek, codec):
    records = peek(avro(tmp_path / "part-0", codec))
    same = {"state": "PAID", "total": Decimal("1.50"), "at": "1970-01-01T00:00:01.500Z", "tags": {"a": [1]}}
    assert records == [same | {"id": n, "either": [None, "5", "x"][n % 3]} for n in range(3000)]


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_from_arrow_keeps_its_values(tmp_path, peek, codec):
    columns = {
        "u": pa.array([2**64 - 1], pa.uint64()),
        "kind": pa.array(["a"]).dictionary_encode(),
        "until": pa.array([datetime.datetime(9999, 12, 31, tzinfo=datetime.UTC)]),
        "items": pa.array([[{"n": 1, "price": Decimal("0.10")}]]),
        "nothing": pa.array([None]),
    }
    pq.write_table(pa.table(columns), tmp_path / "a", compression=codec, use_deprecated_int96_timestamps=True)
    items = [{"n": 1, "price": Decimal("0.10")}]
    expected = {"u": 2**64 - 1, "kind": "a", "until": "9999-12-31T00:00:00Z", "items": items, "nothing": None}
    assert peek(tmp_path / "a") == [expected]


def test_parquet_from_duckdb_keeps_its_values(tmp_path, peek):
    uuid = "01234567-89ab-cdef-0123-456789abcdef"
    values = f"map {{1: 'a'}} m, time '10:30' t, 1.25::decimal(38, 2) d, '{uuid}'::uuid id, '{{}}'::json j"
    duckdb.sql(f"COPY (SELECT {values}) TO '{tmp_path}/a.parquet'")
    expected = {"m": {"1": "a"}, "t": "10:30:00", "d": Decimal("1.25"), "id": uuid, "j": "{}"}
    assert peek(tmp_path / "a.parquet") == [expected]


def test_a_file_that_is_cut_off_is_held(tmp_path, lakegate):
    text = "".join(f"{n},x\n" for n in range(5000)).encode()
    wholes = [
        avro(tmp_path / "a.avro", "null").read_bytes(),
        workbook(tmp_path / "a.xlsx", orders=[HEADER, *ROWS]).read_bytes(),
        gzip.compress(text),
        bz2.compress(text),
    ]
    for whole in wholes:
        (tmp_path / "cut").write_bytes(whole[: len(whole) * 2 // 3])
        result = json.loads(lakegate("check", tmp_path / "cut", "--json").stdout)
        assert (result["hold"]["cause"], result["rows"]["curated"]) == ("unreadable", 0)
