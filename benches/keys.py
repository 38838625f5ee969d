"""Times a check against many loaded keys, and a merge beside DuckDB's rebuild of the table. Linux only."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Reading, lake, measure
from run import data

SMALL = 10_000
FILE_ROWS = 5_000_000
UPSERT = """upsert = { key = ["id"], latest_by = "seq", delete_when = "op = 'D'" }"""
COLUMNS = """md5(seq::varchar)[:12] || '@example.org' AS email, (hash(seq) % 100000) / 100 AS balance,
    TIMESTAMP '2026-01-01' + to_seconds(seq) AS updated_at"""
# The cheapest rebuild: it trusts that no change is older than its row, and keeps no tombstones.
REBUILD = """SET enable_progress_bar = false;
COPY (
    FROM '{table}' ANTI JOIN '{changes}' USING (id) UNION ALL BY NAME FROM '{changes}' WHERE op <> 'D'
) TO 'rebuilt.parquet'"""


def land(root: Path, folder: Path, name: str, query: str) -> Path:
    source = data(folder, f"written(folder / {name!r}, {query!r})")
    os.link(source, root / "lake/landing/payments" / name)
    return source


def median(readings: list[Reading]) -> Reading:
    return sorted(readings)[len(readings) // 2]


def keys(binary: Path, folder: Path, count: int, runs: int) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root, run = Path(scratch), [str(binary), "run", "--json"]
        lake(root, [], 'dedupe_by = ["id"]\ndedupe_within = "dataset"', "Rules = [RowCount > 0]")
        for first in range(0, count, FILE_ROWS):
            end = min(first + FILE_ROWS, count)
            land(
                root, folder, f"keys-{first}-{end}.parquet", f"SELECT range AS id FROM range({first}, {end})"
            )
        print(f"{f'load {count:,} keys':40}{measure(run, root)}", flush=True)
        for copies in [0, SMALL // 100, SMALL // 2]:
            readings = []
            for turn in range(runs):
                loaded = f"range * {count // SMALL} + {turn}"
                key = f"if(range < {copies}, {loaded}, -1 - range - {SMALL} * ({turn} + {copies} * {runs}))"
                land(
                    root,
                    folder,
                    f"keys-{count}-{runs}-{copies}-{turn}.csv",
                    f"SELECT {key} AS id FROM range({SMALL})",
                )
                readings.append(measure(run, root))
            if any(reading.curated != SMALL - copies for reading in readings):
                raise SystemExit(f"{copies} copies were to be dropped: {readings}")
            print(f"{f'{SMALL:,} records, {copies:,} of them loaded':40}{median(readings)}", flush=True)


def merges(binary: Path, folder: Path, rows: int, runs: int) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root, merge = Path(scratch), [str(binary), "merge", "payments", "--json"]
        lake(root, [], UPSERT, "Rules = [RowCount > 0]")
        query = f"SELECT 'I' AS op, range AS id, range AS seq, {COLUMNS} FROM range({rows})"
        table = land(root, folder, f"rows-{rows}.parquet", query)
        measure([binary, "run", "--json"], root)
        print(f"{f'first merge of {rows:,} rows':40}{measure(merge, root)}", flush=True)
        ours, theirs = [], []
        for turn in range(runs):
            key = f"range * {rows // SMALL} + {turn}"
            query = f"""SELECT if(range % 10 = 0, 'D', 'U') AS op, {key} AS id, {rows} + id AS seq, {COLUMNS}
                FROM range({SMALL})"""
            changes = land(root, folder, f"changes-{rows}-{turn}.parquet", query)
            measure([binary, "run", "--json"], root)
            ours.append(measure(merge, root))
            script = f"import duckdb; duckdb.sql({REBUILD.format(table=table, changes=changes)!r})"
            theirs.append(measure([sys.executable, "-c", script], root))
        left = json.loads(subprocess.check_output(merge, cwd=root))["rows"]
        if left != rows - runs * SMALL // 10:
            raise SystemExit(f"the table has {left} rows")
        print(f"{f'merge of {SMALL:,} changes':40}{median(ours)}\n{'DuckDB':40}{median(theirs)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("folder", type=lambda text: Path(text).resolve(), help="keeps the inputs")
    parser.add_argument("--keys", type=int, default=100_000_000, help="0 leaves the keys out")
    parser.add_argument("--rows", type=int, default=20_000_000, help="0 leaves the merges out")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.keys:
        keys(arguments.binary, arguments.folder, arguments.keys, arguments.runs)
    if arguments.rows:
        merges(arguments.binary, arguments.folder, arguments.rows, arguments.runs)
