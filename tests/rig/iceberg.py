"""A project whose dataset `t` is an Iceberg table, and what other readers make of that."""

import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import polars
import pyarrow as arrow
import pyarrow.parquet as parquet
from pyiceberg.table import StaticTable

from rig.lineage import Lake

TIMES = [
    datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC),
    datetime(1970, 1, 1, tzinfo=UTC),
    datetime(2026, 3, 1, 8, 30, 0, 123_456, UTC),
]


def extremes(precision, scale):
    most = "9" * (precision - scale) + "." + "9" * scale
    return arrow.array([Decimal(f"-{most}"), Decimal(0), Decimal(most)], arrow.decimal128(precision, scale))


# Three values each, in rising order.
SCALARS = {
    "flag": arrow.array([False, True, True]),
    "tiny": arrow.array([-128, 0, 127], arrow.int8()),
    "small": arrow.array([-32768, 1, 32767], arrow.int16()),
    "whole": arrow.array([-(2**31), 256, 2**31 - 1], arrow.int32()),
    "big": arrow.array([-(2**63), 2**32, 2**63 - 1]),
    "single": arrow.array([-1.5, 0.25, 2.0**100], arrow.float32()),
    "fraction": arrow.array([-1e300, 0.1, 1e300]),
    "d1": extremes(1, 0),
    "d9": extremes(9, 2),
    "d18": extremes(18, 6),
    "d38": extremes(38, 10),
    "word": arrow.array(["", "a/b=c %2F+d", "größe 日本 🦀"]),
    "day": arrow.array([time.date() for time in TIMES]),
    "at": arrow.array(TIMES),
}


class Project(Lake):
    def dataset(self, settings="", table_format="iceberg", more=""):
        self.configure(f'[datasets.t]\ntable_format = "{table_format}"\n{settings}\n{more}')

    def do(self, *arguments, status=0):
        lines = self.run(*arguments, "--json", status=status).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def land(self, key, content, dataset="t"):
        """`content` is text, a list of records for JSON Lines, or an Arrow table for Parquet."""
        path = self.folder / "lake/landing" / dataset / key
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, arrow.Table):
            parquet.write_table(content, path)
        elif isinstance(content, list):
            path.write_text("".join(f"{json.dumps(record)}\n" for record in content))
        else:
            path.write_text(content)

    def load(self, key, content, dataset="t"):
        """Gives the id of the run, which must load every record."""
        self.land(key, content, dataset)
        [result] = self.do("run", dataset)
        assert result["rows"]["curated"] == result["rows"]["read"], result
        return result["run_id"]

    def sql(self, query):
        self.run("sql", query, "--out", "answer.parquet")
        return tuples(parquet.read_table(self.folder / "answer.parquet"))

    def table(self, folder="lake/curated/t"):
        return StaticTable.from_metadata(str(self.folder / folder))

    def rows(self, columns, dataset="t", folder=None):
        """The rows in order of the first column, on which PyIceberg, Polars and lakegate must agree."""
        table, names = self.table(folder or f"lake/curated/{dataset}"), columns.split()
        rows = tuples(table.scan().to_arrow().select(names).sort_by(names[0]))
        assert tuples(polars.scan_iceberg(table).select(names).sort(names[0]).collect().to_arrow()) == rows
        assert (
            self.sql(f"SELECT {', '.join(f'`{name}`' for name in names)} FROM {dataset} ORDER BY 1") == rows
        )
        return rows

    def ids(self, dataset="t", folder=None):
        return [id for (id,) in self.rows("id", dataset, folder)]


def with_ids(columns):
    """The ids 0 to 2 have the values, and 3 has nulls."""
    padded = {name: arrow.concat_arrays([it, arrow.nulls(1, it.type)]) for name, it in columns.items()}
    return arrow.table({"id": range(4)} | padded)


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def found(table, condition):
    """The ids that PyIceberg finds, once it has left out files by their bounds and partitions."""
    return sorted(table.scan(row_filter=condition).to_arrow()["id"].to_pylist())


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def traces(files, text):
    """The names of those `files` that have `text` in their name, their bytes, or what these decode to."""

    def decoded(content):
        if content.startswith(b"Obj\x01"):
            return list(fastavro.reader(io.BytesIO(content)))
        return parquet.ParquetFile(io.BytesIO(content)).read().to_pylist() if content[:4] == b"PAR1" else ""

    return [name for name, content in files.items() if text in repr((name, content, decoded(content)))]
