"""One gate in each peer: `gates.py duckdb|polars|spark INPUT…` runs it in the current folder."""

import importlib
import json
import sys
from pathlib import Path

EMAIL = "^[a-z0-9]+@[a-z.]+$"
RULES = f"""Rules = [
    ColumnValues "email" matches "{EMAIL}",
    ColumnValues "currency" in ["EUR", "SEK", "USD"],
    ColumnValues "amount" > 0,
    Mean "amount" > 1
]"""
CONFIG = """
columns = { paid_at = "timestamp", settles_on = "date" }
expect = [
    { name = "has_id", sql = "payment_id <> ''" },
    { name = "settles_later", sql = "settles_on >= CAST(paid_at AS DATE)" },
]
"""


def faults_in_sql(matches: str) -> str:
    """A bit for each rule that a record fails. `matches` is the engine's function for regular expressions."""
    tests = [
        "payment_id <> ''",
        f"{matches}(email, '{EMAIL}')",
        "currency IN ('EUR', 'SEK', 'USD')",
        "amount > 0",
        "settles_on >= CAST(paid_at AS DATE)",
    ]
    return " + ".join(f"CASE WHEN {test} THEN 0 ELSE {1 << bit} END" for bit, test in enumerate(tests))


def with_duckdb(source: str) -> int:
    import duckdb

    faults, name = faults_in_sql("regexp_matches"), Path(source).stem
    duckdb.sql(f"CREATE OR REPLACE TABLE judged AS SELECT *, {faults} AS faults FROM '{source}'")
    duckdb.sql(f"COPY (FROM judged WHERE faults > 0) TO '{name}.jsonl'")
    duckdb.sql(f"COPY (SELECT * EXCLUDE faults FROM judged WHERE faults = 0) TO '{name}.parquet'")
    [(good, _mean)] = duckdb.execute(
        "SELECT count(*) FILTER (faults = 0), avg(amount) FROM judged"
    ).fetchall()
    return int(good)


def with_polars(source: str) -> int:
    import polars as pl

    types = {"paid_at": pl.Datetime, "settles_on": pl.Date}
    scan = pl.scan_ndjson if source.endswith(".jsonl") else pl.scan_csv
    tests = [
        pl.col("payment_id") != "",
        pl.col("email").str.contains(EMAIL),
        pl.col("currency").is_in(["EUR", "SEK", "USD"]),
        pl.col("amount") > 0,
        pl.col("settles_on") >= pl.col("paid_at").dt.date(),
    ]
    faults = pl.sum_horizontal(test.fill_null(False).not_() * (1 << bit) for bit, test in enumerate(tests))
    judged, is_good = scan(source, schema_overrides=types).with_columns(faults=faults), pl.col("faults") == 0
    totals, *_ = pl.collect_all(
        [
            judged.select(is_good.sum(), pl.col("amount").mean()),
            judged.filter(is_good)
            .drop("faults")
            .sink_parquet("good.parquet", compression="snappy", lazy=True),
            judged.filter(~is_good).sink_ndjson("bad.jsonl", lazy=True),
        ],
        engine="streaming",
    )
    return int(totals.item(0, 0))


def with_spark(source: str) -> int:
    spark = importlib.import_module("pyspark.sql").SparkSession.builder.master("local[*]")
    for setting in ["spark.driver.host", "spark.driver.bindAddress"]:
        spark = spark.config(setting, "127.0.0.1")
    reader = spark.config("spark.ui.enabled", "false").getOrCreate().read
    # With declared types, it reads the input once.
    types = (
        "payment_id string, paid_at timestamp, account long, email string, {}, "
        "currency string, amount double, settles_on date"
    )
    if source.endswith(".jsonl"):
        records = reader.json(source, schema=types.format("merchant struct<shop: string, country: string>"))
    else:
        records = reader.csv(
            source, schema=types.format("shop string, country string"), header=True, escape='"'
        )
    judged = records.selectExpr("*", f"{faults_in_sql('regexp_like')} AS faults").cache()
    judged.where("faults > 0").write.json("bad")
    judged.where("faults = 0").drop("faults").write.parquet("good")
    return int(judged.selectExpr("count_if(faults = 0)", "avg(amount)").first()[0])


if __name__ == "__main__":
    peer = {"duckdb": with_duckdb, "polars": with_polars, "spark": with_spark}[sys.argv[1]]
    print(json.dumps({"rows": {"curated": sum(map(peer, sys.argv[2:]))}}))
