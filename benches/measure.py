"""Times one process."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Reading:
    seconds: float
    peak_mib: int
    curated: int

    def __str__(self) -> str:
        return f"{self.seconds:8.3f} s {self.peak_mib:5} MiB"


def measure(command: Sequence[str | Path], folder: Path) -> Reading:
    """`command` prints results as `lakegate run --json` or `merge --json` does."""
    with (folder / "printed").open("w+") as printed:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=printed, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{command} ended with status {process.returncode}")
        printed.seek(0)
        counts = [json.loads(line)["rows"] for line in printed]
        # A merge gives one number.
        curated = sum(rows["curated"] for rows in counts if isinstance(rows, dict))
        return Reading(seconds, usage.ru_maxrss // 1024, curated)


def lake(folder: Path, objects: Sequence[Path], settings: str, rules: str) -> None:
    """A config in `folder`, and `objects` landed under it."""
    landing = folder / "lake/landing/payments"
    landing.mkdir(parents=True)
    for number, path in enumerate(objects):
        os.link(path, landing / f"{number:05}-{path.name}")
    (folder / "rules.dqdl").write_text(rules)
    # The objects may be links to one file.
    dataset = f'rules = "rules.dqdl"\non_duplicate = "load"\n{settings}'
    (folder / "lakegate.toml").write_text(f'lake = "lake"\n[datasets.payments]\n{dataset}')
