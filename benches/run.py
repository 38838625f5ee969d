"""Times lakegate beside DuckDB, Polars and any installed Spark, and on awkward shapes of data. Linux only."""

import argparse
import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gates import CONFIG, RULES
from measure import Reading, lake, measure

HERE = Path(__file__).resolve().parent


def data(folder: Path, call: str) -> Path:
    """Makes an input in a process of its own, since a child's peak memory starts from its parent's."""
    script = f"from data import *; folder = Path({str(folder)!r}); print({call})"
    return Path(subprocess.check_output([sys.executable, "-c", script], cwd=HERE, text=True).splitlines()[-1])


def gate(tool: str, binary: Path, objects: list[Path], settings: str = CONFIG, rules: str = RULES) -> Reading:
    with tempfile.TemporaryDirectory(
        dir=objects[0].parent.parent if len(objects) > 1 else objects[0].parent
    ) as scratch:
        if tool != "lakegate":
            return measure([sys.executable, HERE / "gates.py", tool, *objects], Path(scratch))
        lake(Path(scratch), objects, settings, rules)
        return measure([binary, "run", "--json"], Path(scratch))


def small_objects(folder: Path, count: int) -> list[Path]:
    return sorted(data(folder, f"small_objects(folder, {count})").iterdir())


def compare(name: str, tools: list[str], binary: Path, objects: list[Path], runs: int) -> None:
    rounds = [[gate(tool, binary, objects) for tool in tools] for _ in range(runs)]
    if len({reading.curated for readings in rounds for reading in readings}) > 1:
        raise SystemExit(f"the tools disagree on {name}: {rounds}")
    own, *peers = (sorted(readings)[runs // 2] for readings in zip(*rounds, strict=True))
    print(f"{name:30}{min(peers).seconds / own.seconds:6.1f}" + "".join(map(str, [own, *peers])), flush=True)


def side_by_side(binary: Path, folder: Path, rows: int, runs: int) -> None:
    tools = ["lakegate", "duckdb", "polars", *(["spark"] if importlib.util.find_spec("pyspark") else [])]
    print(f"{'ratio':>36}" + "".join(f"{tool:>20}" for tool in tools))
    for extension in ["csv", "jsonl"]:
        for count in [1000, rows]:
            source = data(folder, f"payments(folder, {count}, {extension!r})")
            compare(f"{extension}, {count:,} rows", tools, binary, [source], runs)
    compare("2,000 objects of 20 rows", tools[:2], binary, small_objects(folder, 2000), runs)


def growth(binary: Path, folder: Path, rows: int, runs: int) -> None:
    """What is harder, as a multiple of the time of what is easy."""
    learning = RULES.replace("[", "[ RowCount > avg(last(10)) * 0.5,", 1)
    large = [data(folder, f"payments(folder, {rows}, 'csv')")]
    failing = RULES.replace('"amount" > 0', '"amount" < -1')
    cases = {
        "last(10): 10,000 to 1,000": [(small_objects(folder, n), CONFIG, learning) for n in [1000, 10_000]],
        "all records fail, to few": [
            (large, CONFIG, RULES),
            (large, 'hold_above = "100%"' + CONFIG, failing),
        ],
    }
    for name, pair in cases.items():
        rounds = [[gate("lakegate", binary, *case) for case in pair] for _ in range(runs)]
        easy, hard = (sorted(readings)[runs // 2] for readings in zip(*rounds, strict=True))
        print(f"{name:30}{hard.seconds / easy.seconds:6.1f}{easy}{hard}", flush=True)


def shapes(folder: Path, rows: int) -> Iterator[tuple[str, list[Path], str, str]]:
    """Each case's name, objects, settings and rules."""

    def payments(count: int, extension: str = "csv") -> list[Path]:
        return [data(folder, f"payments(folder, {count}, {extension!r})")]

    def table(name: str, count: int, columns: str) -> list[Path]:
        query = f"SELECT {columns} FROM range({count})"
        return [data(folder, f"written(folder / '{name}-{count}.csv', {query!r})")]

    many_rules = ", ".join(f'ColumnValues "amount" != {bound}.001' for bound in range(200))
    wide = ", ".join(f"hash(range, {column}) % 1000 AS c{column}" for column in range(1000))
    yield "csv", payments(rows), CONFIG, RULES
    yield "csv, ten times the rows", payments(rows * 10), CONFIG, RULES
    yield "jsonl", payments(rows, "jsonl"), CONFIG, RULES
    yield "jsonl, ten times the rows", payments(rows * 10, "jsonl"), CONFIG, RULES
    yield "gzip", payments(rows, "csv.gz"), CONFIG, RULES
    yield "parquet", payments(rows, "parquet"), CONFIG, RULES
    yield "200 rules", payments(rows), "", f"Rules = [{many_rules}]"
    yield "1,000 columns", table("wide", rows // 40, wide), "", "Rules = [RowCount > 0]"
    parts = table("parts", rows, "hash(range) % 1000 AS part, md5(range::varchar) AS text")
    yield "1,000 partitions", parts, 'partition_by = ["part"]', "Rules = [RowCount > 0]"
    yield (
        "IsUnique, ten times the rows",
        table("keys", rows * 10, "range * 7 AS id"),
        "",
        'Rules = [IsUnique "id"]',
    )
    yield "10,000 small objects", small_objects(folder, 10_000), CONFIG, RULES


def alone(binary: Path, folder: Path, rows: int, only: str) -> None:
    for name, objects, settings, rules in shapes(folder, rows):
        if only in name:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                lake(Path(scratch), objects, settings, rules)
                print(f"{name:28}{measure([binary, 'run', '--json'], Path(scratch))}", flush=True)
                if len(objects) > 1:
                    print(f"{'… and nothing new':28}{measure([binary, 'run', '--json'], Path(scratch))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("folder", type=lambda text: Path(text).resolve(), help="keeps the inputs: about 9 GB")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3, help="of the comparisons; 0 leaves them out")
    parser.add_argument("--only", default="", help="just the shapes with this in their name")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    if given.runs:
        side_by_side(given.binary, given.folder, given.rows, given.runs)
        growth(given.binary, given.folder, given.rows, given.runs)
    alone(given.binary, given.folder, given.rows, given.only)
