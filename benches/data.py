"""Invented card payments, about one in forty of them faulty."""

import os
from pathlib import Path

import duckdb

PAYMENTS = """
    SELECT
        CASE WHEN fault = 0 THEN NULL ELSE 'pay_' || substr(md5(n::varchar), 1, 16) END AS payment_id,
        timestamp '2025-06-01' + to_seconds((hash(n, 1) % 86400)::bigint) AS paid_at,
        (hash(n, 2) % 500000)::bigint AS account,
        CASE WHEN fault = 1 THEN 'unknown' ELSE 'user' || hash(n, 2) % 500000 || '@example.org' END AS email,
        ['Café Nord', 'Books, Maps & More', 'The "Corner" Shop', 'Fuel 24', 'Transit']
            [1 + (hash(n, 3) % 5)::int] AS shop,
        ['DE', 'FR', 'NL', 'SE', 'US'][1 + (hash(n, 4) % 5)::int] AS country,
        CASE WHEN fault = 2 THEN 'XXX' ELSE ['EUR', 'SEK', 'USD'][1 + (hash(n, 5) % 3)::int] END AS currency,
        CASE WHEN fault = 3 THEN -1 ELSE (1 + hash(n, 6) % 99999)::double / 100 END AS amount,
        date '2025-06-01' + CASE WHEN fault = 4 THEN -9 ELSE (hash(n, 7) % 4)::int END AS settles_on
    FROM (SELECT range AS n, hash(range) % 200 AS fault FROM range({rows}))
"""
NESTED = "SELECT * EXCLUDE (shop, country), {'shop': shop, 'country': country} AS merchant FROM "


def written(path: Path, query: str) -> Path:
    """The result of `query` in the format that the name of `path` says. A file that exists is kept."""
    if not path.exists():
        draft = path.with_name(f"draft-{path.name}")
        duckdb.sql(f"COPY ({query}) TO '{draft}'")
        draft.rename(path)
        os.sync()
    return path


def payments(folder: Path, rows: int, extension: str) -> Path:
    query = PAYMENTS.format(rows=rows)
    return written(
        folder / f"payments-{rows}.{extension}", f"{NESTED}({query})" if extension == "jsonl" else query
    )


def small_objects(folder: Path, count: int) -> Path:
    """A folder of so many CSV files of 20 payments, no two alike."""
    objects = folder / f"small-{count}"
    if not objects.exists():
        header, *lines = payments(folder, count * 20, "csv").read_text().splitlines(keepends=True)
        draft = folder / "draft-small"
        draft.mkdir(exist_ok=True)
        for number in range(count):
            (draft / f"{number:05}.csv").write_text(header + "".join(lines[number * 20 :][:20]))
        draft.rename(objects)
        os.sync()
    return objects
