"""`check` and its kin, on the frames of other libraries."""

import datetime as dt
import json
import pickle
import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

RULES = 'Rules = [ IsPrimaryKey "id", ColumnValues "total" > 0 ]'
DATA = {"id": [1, 2, 2, 4, 5], "total": [5.0, 1.0, 1.0, -3.0, 2.5], "note": ["a", None, "c", "d", "e"]}
KINDS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "table": pa.table,
    "batch": pa.record_batch,
    "reader": lambda data: pa.table(data).to_reader(2),
    "duckdb": lambda data: duckdb.from_arrow(pa.table(data)),
}
FAILURES = "DataQualityRulesFail"


def columns(frame):
    return pa.table(frame.collect() if isinstance(frame, pl.LazyFrame) else frame).to_pydict()


@pytest.mark.parametrize("kind", KINDS)
def test_rows_come_back_in_the_kind_that_they_came_in(lakegate, kind):
    frame = KINDS[kind](DATA)
    result = lakegate.check(frame, RULES)
    frames = [*result.split(), result.tagged()]
    assert [type(each) for each in frames] == [type(frame)] * 3
    good, bad, tagged = map(columns, frames)
    assert (good["id"], good["note"], FAILURES in good) == ([1, 5], ["a", "e"], False)
    assert bad[FAILURES] == [['IsPrimaryKey "id"']] * 2 + [['ColumnValues "total" > 0']]
    assert tagged["DataQualityEvaluationResult"] == ["Passed", "Failed", "Failed", "Failed", "Passed"]


def test_a_frame_gets_the_result_that_its_file_gets(lakegate, binaries):
    pq.write_table(pa.table(DATA), "a.parquet")
    command = [binaries / "lakegate", "check", "a.parquet", "--json", "--rules", RULES]
    printed = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    for data in ("a.parquet", pl.DataFrame(DATA)):
        result = lakegate.check(data, RULES)
        assert (result.rules, result.rows, result.score) == (printed["rules"], printed["rows"], 0)
        assert result.to_dict().keys() == printed.keys()
        assert [columns(rows)["id"] for rows in result.split()] == [[1, 5], [2, 2, 4]]


def test_outcomes_stay_with_their_rows_across_batches(lakegate):
    ids = pa.table({"id": range(50_000)})
    table = pa.concat_tables(ids.slice(start, 7_001) for start in range(0, 50_000, 7_001))
    good, bad = lakegate.check(table, expect={"odd": "id % 7 <> 3"}).split()
    assert bad["id"].to_pylist() == list(range(3, 50_000, 7))
    assert len(good) + len(bad) == 50_000


def test_pandas_keeps_its_index_and_its_types(lakegate):
    frame = pd.DataFrame(DATA, index=[9, 9, 7, 3, 1]).astype({"note": "category", "id": "Int8"})
    result = lakegate.check(frame, 'Rules = [ ColumnCount = 3, ColumnValues "total" > 0 ]')
    expected = frame[frame.total > 0].copy()
    frame["total"] = 0
    good, bad = result.split()
    pd.testing.assert_frame_equal(good, expected)
    assert (list(bad.index), result.rules[0]["outcome"]) == ([3], "PASS")
    assert lakegate.check(frame.set_index("id"), 'Rules = [ IsComplete "id" ]')


def test_polars_keeps_its_types(lakegate):
    frame = (
        pl.DataFrame(DATA)
        .cast({"note": pl.Enum(list("edca"))})
        .with_columns(none=None, all=pl.concat_list("id"), empty=pl.lit([]))
    )
    good, _ = lakegate.check(frame, expect={"noted": "note IN ('a', 'e')"}).split()
    assert (good.schema, good["id"].to_list()) == (frame.schema, [1, 5])


def test_no_rows_and_only_bad_rows_are_split_too(lakegate):
    for count in (0, 30):
        frame = pa.table({"id": pa.array(range(count), pa.int64())})
        good, bad = lakegate.check(frame, expect={"negative": "id < 0"}).split()
        assert (len(good), len(bad), good.schema) == (0, count, frame.schema)


def test_bad_rows_can_be_checked_again(lakegate):
    _, bad = lakegate.check(pl.DataFrame(DATA), RULES).split()
    good, bad = lakegate.check(bad, expect={"positive": "total > 0"}).split()
    assert (good.columns, bad[FAILURES].to_list()) == (list(DATA), [["positive"]])


def test_references_and_the_clock(lakegate):
    orders = pl.DataFrame({"customer": [1, 3], "at": [dt.datetime(2020, 1, 1, 12)] * 2})
    rules = 'Rules = [ ReferentialIntegrity "customer" "c.id" = 1, DataFreshness "at" <= 1 days ]'
    now = dt.datetime(2020, 1, 2, tzinfo=dt.UTC)
    result = lakegate.check(orders, rules, references={"c": pd.DataFrame({"id": [1, 2]})}, now=now)
    assert [rule["outcome"] for rule in result.rules] == ["FAIL", "PASS"]
    with pytest.raises(lakegate.LakegateError, match="time zone"):
        lakegate.check(orders, rules, now=now.replace(tzinfo=None))


def test_a_failure_raises_shows_and_pickles(lakegate):
    result = lakegate.check(pa.table(DATA), expect={"<b>": "note <> '<i>' AND total > 0"})
    copy = pickle.loads(pickle.dumps(result))
    assert (bool(copy), copy.to_dict()) == (False, result.to_dict())
    with pytest.raises(AssertionError, match=r"(?s)FAILED  <frame>  5 records.* <frame>:4"):
        copy.raise_for_failure()
    with pytest.raises(lakegate.LakegateError, match="check the data again"):
        copy.split()
    assert "&lt;i&gt;" in result._repr_html_()
    assert "<i>" not in result._repr_html_()


def test_mistakes_raise(lakegate):
    with pytest.raises(lakegate.RulesError, match="IsUnique") as raised:
        lakegate.check(pa.table(DATA), 'Rules = [\n  IsUniqe "id" ]')
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.line, copy.column, copy.kind) == (2, 3, "config")
    with pytest.raises(lakegate.LakegateError, match="missing.csv"):
        lakegate.check("missing.csv", RULES)
    with pytest.raises(TypeError, match="`dict` is no frame"):
        lakegate.check(DATA, RULES)
    with pytest.raises(TypeError, match="nothing to check"):
        lakegate.check(pa.table(DATA))


def test_suggest_profile_and_parse(lakegate):
    frame = pl.DataFrame({"id": range(200)})
    assert lakegate.check(frame, lakegate.suggest(frame))
    assert [column["name"] for column in lakegate.profile(frame)["columns"]] == ["id"]
    rules = 'Rules = [ IsComplete "id" labels=["name"="filled"] ]'
    [parsed], [judged] = lakegate.parse(rules), lakegate.check(frame, rules).rules
    assert parsed == {key: judged[key] for key in ("name", "rule", "labels")}


def test_no_rows_are_given_without_a_verdict_that_holds(lakegate):
    with pytest.raises(lakegate.LakegateError, match="no row is known to be good"):
        lakegate.check(pa.table(DATA), expect={"typo": "totl > 0"}).split()
    Path("a.csv").write_text("id,total\n1,2\n")
    result = lakegate.check(Path("a.csv"), RULES)
    Path("a.csv").write_text("id,total\n1,-2\n")
    with pytest.raises(lakegate.LakegateError, match="has changed"):
        result.split()


def test_values_that_arrow_lacks_are_judged_as_they_look(lakegate):
    frame = pd.DataFrame({"mixed": [1, "a", None], "month": pd.period_range("2020-01", periods=3, freq="M")})
    good, _ = lakegate.check(frame, expect={"a": "mixed IS NOT NULL", "b": "month <> '2020-01'"}).split()
    pd.testing.assert_frame_equal(good, frame[1:2])
    assert lakegate.check(pl.DataFrame({"x": pl.Series([2**100], dtype=pl.Int128)}), expect={"a": "x > 0"})
    with pytest.raises(TypeError, match="`Object`"):
        lakegate.check(pl.DataFrame({"x": pl.Series([object()], dtype=pl.Object)}), RULES)
    with pytest.raises(TypeError, match="`Series` is no frame"):
        lakegate.check(frame["mixed"], RULES)
