"""Times a load into Iceberg beside plain Parquet, and weighs the metadata of many small loads. Linux only."""

import argparse
import tempfile
from pathlib import Path

from gates import CONFIG, RULES
from measure import Reading, lake, measure
from run import data

FORMATS = ["parquet", "iceberg"]


def load(binary: Path, source: Path, table_format: str) -> Reading:
    with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
        lake(Path(scratch), [source], f'table_format = "{table_format}"\n{CONFIG}', RULES)
        return measure([binary, "run", "--json"], Path(scratch))


def large(binary: Path, folder: Path, rows: int, runs: int) -> None:
    print(" " * 8 + "".join(f"{name:>20}" for name in FORMATS))
    for extension in ["csv", "jsonl"]:
        source = data(folder, f"payments(folder, {rows}, {extension!r})")
        rounds = [[load(binary, source, name) for name in FORMATS] for _ in range(runs)]
        medians = (sorted(readings)[runs // 2] for readings in zip(*rounds, strict=True))
        ratio = sorted(iceberg.seconds / plain.seconds for plain, iceberg in rounds)[runs // 2]
        print(f"{extension:8}" + "".join(map(str, medians)) + f"{ratio:8.2f}", flush=True)


def live_metadata(folder: Path) -> tuple[int, int]:
    """The number of snapshots, and the bytes of all metadata that the table still names."""
    # Late, since a child's peak memory starts from its parent's.
    from pyiceberg.table import StaticTable

    table = StaticTable.from_metadata(str(folder))
    files = {table.metadata_location, *(logged.metadata_file for logged in table.metadata.metadata_log)}
    for snapshot in table.snapshots():
        files |= {
            snapshot.manifest_list,
            *(manifest.manifest_path for manifest in snapshot.manifests(table.io)),
        }
    return len(table.snapshots()), sum(Path(file.removeprefix("file://")).stat().st_size for file in files)


def small(binary: Path, folder: Path, count: int) -> None:
    source = data(folder, "payments(folder, 20, 'csv')")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        root = Path(scratch)
        lake(root, [source] * count, f'table_format = "iceberg"\n{CONFIG}', RULES)
        reading = measure([binary, "run", "--json"], root)
        snapshots, size = live_metadata(root / "lake/curated/payments")
    print(f"{count:,} objects: {reading.seconds:.0f} s, {snapshots} snapshots, {size / 1e6:.2f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("folder", type=lambda text: Path(text).resolve(), help="keeps the inputs")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=9, help="0 leaves the large objects out")
    parser.add_argument("--objects", type=int, default=10_000, help="0 leaves the small ones out")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.runs:
        large(arguments.binary, arguments.folder, arguments.rows, arguments.runs)
    if arguments.objects:
        small(arguments.binary, arguments.folder, arguments.objects)
