"""Times `lineage import` and `lineage impact` on an invented warehouse."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

NAMESPACE = "hive://metastore:9083"
COLUMNS = [f"column_{number}" for number in range(8)]


def table(number: int) -> dict[str, object]:
    return {"namespace": NAMESPACE, "name": f"warehouse.table_{number}"}


def events(jobs: int, count: int) -> Iterator[dict[str, object]]:
    """Each job makes a table from two earlier ones, every day. All are downstream of the first table."""
    chance = random.Random(1)
    inputs = [[table(chance.randrange(job + 1)) for _ in range(2)] for job in range(jobs)]
    for run in range(count // 2):
        day, job = divmod(run, jobs)
        started = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=day, seconds=job)
        owners = {"ownership": {"owners": [{"name": f"team:{job % 50}"}]}}
        common: dict[str, object] = {
            "run": {"runId": str(uuid.UUID(int=chance.getrandbits(128)))},
            "job": {"namespace": "airflow", "name": f"job_{job}", "facets": owners},
        }
        fields = {name: {"inputFields": [it | {"field": name} for it in inputs[job]]} for name in COLUMNS}
        output = table(job + 1) | {"facets": {"columnLineage": {"fields": fields}}}
        ended = (started + timedelta(minutes=5)).isoformat()
        yield common | {"eventType": "START", "eventTime": started.isoformat(), "inputs": inputs[job]}
        yield common | {"eventType": "COMPLETE", "eventTime": ended, "outputs": [output]}


def seconds(binary: Path, folder: Path, *arguments: str) -> float:
    start = time.perf_counter()
    command = [str(binary), "lineage", *arguments, "--json"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "lakegate.toml").write_text('lake = "lake"\n')
        with (folder / "events.jsonl").open("w") as file:
            file.writelines(json.dumps(event) + "\n" for event in events(options.jobs, options.events))
        print(f"import: {seconds(options.binary, folder, 'import', 'events.jsonl'):.1f} s")
        stored = sum(path.stat().st_size for path in (folder / "lake").rglob("*") if path.is_file())
        print(f"stored: {stored / 2**20:.0f} MiB")
        for flags in [[], ["--column", COLUMNS[0]]]:
            times = [seconds(options.binary, folder, "impact", "warehouse.table_0", *flags) for _ in range(5)]
            print(f"{' '.join(['impact', *flags])}: {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()
