"""Times a rule with and without 10,000 groups, in a run that has a history. Linux only."""

import argparse
import os
import tempfile
from pathlib import Path

from measure import Reading, lake, measure
from run import data

GROUPS = 10_000
RULES = [
    "RowCount > last() * 0.5",
    'Mean "amount" between 0 and 1000',
    'Completeness "email" > 0.9',
    'IsUnique "id"',
]
RECORDS = f"""SELECT range AS id, 'store-' || hash(range) % {GROUPS} AS store,
    hash(range, 1) % 100000 / 100 AS amount, md5(range::varchar)[:12] || '@example.org' AS email,
    TIMESTAMP '2026-01-01' + to_seconds(range) AS paid_at FROM range({{rows}})"""


def second_run(binary: Path, source: Path, rule: str) -> Reading:
    with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
        root, run = Path(scratch), [str(binary), "run", "--json"]
        lake(root, [source], "", f"Rules = [{rule}]")
        measure(run, root)
        os.link(source, root / "lake/landing/payments/next.csv")
        return measure(run, root)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("folder", type=lambda text: Path(text).resolve(), help="keeps the inputs")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    name, query = f"stores-{arguments.rows}.csv", RECORDS.format(rows=arguments.rows)
    source = data(arguments.folder, f"written(folder / {name!r}, {query!r})")
    for rule in RULES:
        variants = [rule, f'{rule} labels=["by"="store"]']
        turns = [[second_run(arguments.binary, source, it) for it in variants] for _ in range(arguments.runs)]
        whole, by_group = (sorted(readings)[arguments.runs // 2] for readings in zip(*turns, strict=True))
        print(f"{rule:36}{whole}{by_group}{by_group.seconds / whole.seconds:8.2f} times", flush=True)
