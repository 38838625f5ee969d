"""Other libraries' frames, in and out. A library is imported only once one of its frames is at hand."""

import os
from importlib import import_module
from typing import Any

from lakegate._native import Frame

FAILURES = "DataQualityRulesFail"


def _library(data: object) -> str:
    roots = (kind.__module__.partition(".")[0].lstrip("_") for kind in type(data).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "pyarrow", "duckdb")), "")


def _is_polars(data: object) -> bool:
    return _library(data) == "polars" and hasattr(data, "lazy")


def _exportable(kind: Any) -> Any:
    pl = import_module("polars")
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _exportable(field.dtype) for field in kind.fields})
    if isinstance(kind, pl.Array):
        return pl.Array(_exportable(kind.inner), kind.size)
    if isinstance(kind, pl.List):
        return pl.List(_exportable(kind.inner))
    if kind == pl.Object:
        raise TypeError("a column of Polars' type `Object` has no values that rules can see; cast it")
    if kind in (pl.Int128, pl.UInt128):
        return pl.Decimal(38, 0)
    return pl.String if kind == pl.Null else kind


def _has_arrow_values(column: Any) -> bool:
    """False for mixed objects, and for types that Arrow would get as their internal numbers."""
    pd, arrow = import_module("pandas"), import_module("pyarrow")
    if column.dtype != object:
        return not isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype)
    try:
        return not isinstance(arrow.array(column, from_pandas=True).type, arrow.ExtensionType)
    except (arrow.ArrowException, OverflowError):
        return False


def collected(data: Any) -> Frame:
    if _is_polars(data):
        # Polars exports its type `Null` with a buffer too many, which Arrow's importer refuses.
        data = data.lazy().collect()
        nulls = [name for name, kind in data.schema.items() if kind == import_module("polars").Null]
        return Frame(data.cast({name: _exportable(kind) for name, kind in data.schema.items()}))._nulled(
            nulls
        )
    if _library(data) == "pandas" and data.ndim == 2:
        # An index is a column only if it has a name, and no column has that.
        named = [name for name in data.index.names if name is not None and name not in data.columns]
        data = (data.reset_index(level=named) if named else data).reset_index(drop=True)
        for at, (_, column) in enumerate(data.items()):
            if not _has_arrow_values(column):
                data.isetitem(at, column.astype(object).map(str, na_action="ignore"))
    is_column = _library(data) in ("pandas", "polars") and not hasattr(data, "columns")
    if is_column or not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"`{type(data).__name__}` is no frame; give an object with `__arrow_c_stream__`")
    return Frame(data)


def located(data: Any) -> Frame | str:
    return os.fspath(data) if isinstance(data, str | os.PathLike) else collected(data)


def frozen(data: Any) -> Any:
    """`data` as it is now, since a frame may be changed in place before it is split."""
    if _is_polars(data):
        return _as_lazy_as(data, data.lazy().collect())
    if _library(data) != "pandas":
        return data
    copies_on_write = int(import_module("pandas").__version__.partition(".")[0]) >= 3
    return data.copy(deep=not copies_on_write)


def like(original: Any, rows: Frame) -> Any:
    """`rows` as a frame of the kind of `original`, or else as they are."""
    library = _library(original)
    if library == "duckdb":
        return import_module("duckdb").from_arrow(rows)
    if library == "pyarrow":
        arrow = import_module("pyarrow")
        if isinstance(original, arrow.RecordBatchReader):
            return arrow.RecordBatchReader.from_stream(rows)
        table = arrow.table(rows)
        if isinstance(original, arrow.RecordBatch):
            return arrow.record_batch(
                [column.combine_chunks() for column in table.columns], schema=table.schema
            )
        return table
    return rows


def tagged(original: Any, rows: Frame, tags: Frame) -> Any:
    if _library(original) == "pandas":
        return _assigned(original, tags)
    if _is_polars(original):
        return _as_lazy_as(
            original, original.lazy().collect().with_columns(import_module("polars").DataFrame(tags))
        )
    return like(original, rows._beside(tags))


def split(original: Any, rows: Frame, failures: Frame) -> tuple[Any, Any]:
    if _library(original) == "pandas":
        # A mask keeps the index, and the types that Arrow has no name for.
        mask, reasons = failures._failures()
        failed = import_module("pyarrow").table(mask)["failed"].to_numpy()
        good = original[~failed].drop(columns=FAILURES, errors="ignore")
        return good, _assigned(original[failed], reasons)
    if _is_polars(original):
        pl, frame = import_module("polars"), original.lazy().collect()
        failed, reasons = (pl.DataFrame(it).to_series().rechunk() for it in failures._failures())
        good, bad = frame.filter(~failed).drop(FAILURES, strict=False), frame.filter(failed)
        return _as_lazy_as(original, good), _as_lazy_as(original, bad.with_columns(reasons))
    good_rows, bad_rows = rows._beside(failures)._split()
    return like(original, good_rows), like(original, bad_rows)


def _as_lazy_as(original: Any, frame: Any) -> Any:
    return frame.lazy() if hasattr(original, "collect") else frame


def _assigned(frame: Any, tags: Frame) -> Any:
    columns = import_module("pyarrow").table(tags).to_pandas()
    return frame.assign(**{name: columns[name].array for name in columns})
