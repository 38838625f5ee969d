"""Times `check` and `split` on a frame in memory, beside the libraries that do the same."""

import argparse
import os
import statistics
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

STATUSES = ["paid", "open", "refunded"]
EMAIL = "^[^@]+@[^@]+$"
RULES = f"""Rules = [
    IsPrimaryKey "id", IsComplete "customer", ColumnValues "amount" > 0,
    ColumnValues "status" in {STATUSES}, ColumnValues "email" matches "{EMAIL}"
]""".replace("'", '"')

Split = Callable[[Any], tuple[Any, Any]]


def payments(rows: int) -> Any:
    """About one row in a hundred fails some rule."""
    pl = import_module("polars")
    at = pl.int_range(rows, dtype=pl.Int64)

    def unless(remainder: int, odd: Any, usual: Any) -> Any:
        return pl.when(at % 500 == remainder).then(odd).otherwise(usual)

    return pl.select(
        id=unless(1, at - 1, at),
        customer=unless(2, None, at * 7 % 100_003),
        amount=unless(3, -1.0, at % 9_973 / 100 + 1),
        status=unless(4, pl.lit("lost"), (at % 3).replace_strict(range(3), STATUSES)),
        email=unless(5, pl.lit("nobody"), pl.format("user{}@example.org", at)),
    )


def by_lakegate() -> Split:
    lakegate = import_module("lakegate")
    return lambda frame: lakegate.check(frame, RULES).split()


def by_dataframely() -> Split:
    dy = import_module("dataframely")
    columns = {
        "id": dy.Int64(primary_key=True),
        "customer": dy.Int64(nullable=False),
        "amount": dy.Float64(min_exclusive=0),
        "status": dy.String(check=lambda status: status.is_in(STATUSES)),
        "email": dy.String(regex=EMAIL),
    }
    schema: Any = type("Payments", (dy.Schema,), columns)

    def split(frame: Any) -> tuple[Any, Any]:
        good, failure = schema.filter(frame)
        return good, failure.details()

    return split


def by_pandera(library: str) -> Split:
    pa, errors = import_module(f"pandera.{library}"), import_module("pandera.errors")
    schema = pa.DataFrameSchema(
        {
            "id": pa.Column(unique=True),
            "customer": pa.Column(nullable=False),
            "amount": pa.Column(checks=pa.Check.gt(0)),
            "status": pa.Column(checks=pa.Check.isin(STATUSES)),
            "email": pa.Column(checks=pa.Check.str_matches(EMAIL)),
        }
    )

    def split(frame: Any) -> tuple[Any, Any]:
        try:
            return schema.validate(frame, lazy=True), []
        except errors.SchemaErrors as found:
            return by_position(frame, found.failure_cases["index"].to_list())

    return split


def by_great_expectations() -> Split:
    gx = import_module("great_expectations")
    source = gx.get_context(mode="ephemeral").data_sources.add_pandas("frames")
    whole = source.add_dataframe_asset("payments").add_batch_definition_whole_dataframe("all")
    expectations = [
        gx.expectations.ExpectColumnValuesToBeUnique(column="id"),
        gx.expectations.ExpectColumnValuesToNotBeNull(column="customer"),
        gx.expectations.ExpectColumnValuesToBeBetween(column="amount", min_value=0, strict_min=True),
        gx.expectations.ExpectColumnValuesToBeInSet(column="status", value_set=STATUSES),
        gx.expectations.ExpectColumnValuesToMatchRegex(column="email", regex=EMAIL),
    ]
    suite = gx.ExpectationSuite(name="payments", expectations=expectations)

    def split(frame: Any) -> tuple[Any, Any]:
        results = whole.get_batch({"dataframe": frame}).validate(suite, result_format="COMPLETE").results
        return by_position(frame, [at for it in results for at in it.result["unexpected_index_list"]])

    return split


def by_position(frame: Any, failing: list[int]) -> tuple[Any, Any]:
    mask = import_module("numpy").zeros(len(frame), dtype=bool)
    mask[failing] = True
    return (
        (frame[~mask], frame[mask]) if hasattr(frame, "iloc") else (frame.filter(~mask), frame.filter(mask))
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    warnings.simplefilter("ignore")
    polars = payments(arguments.rows)
    pandas, counts = polars.to_pandas(), set()
    for name, split, frame in [
        ("lakegate, Polars", by_lakegate(), polars),
        ("dataframely, Polars", by_dataframely(), polars),
        ("pandera, Polars", by_pandera("polars"), polars),
        ("lakegate, pandas", by_lakegate(), pandas),
        ("pandera, pandas", by_pandera("pandas"), pandas),
        ("Great Expectations, pandas", by_great_expectations(), pandas),
    ]:
        times = []
        for _ in range(arguments.runs):
            started = time.perf_counter()
            good, bad = split(frame)
            times.append(time.perf_counter() - started)
        counts.add((len(good), len(bad)))
        print(f"{name:28}{statistics.median(times):8.3f} s {len(bad):8,} bad", flush=True)
    if len(counts) > 1:
        raise SystemExit("the libraries disagree")
