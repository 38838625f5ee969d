"""The hourly function, and an outside reader of what it wrote."""

import datetime

import duckdb
import pytest

CONFIG = """
lake = "@LAKE@"

[datasets.orders]
source = "@LAKE@quiet/orders"
"""
POSITIVE = """
[[datasets.orders.expect]]
name = "positive"
sql = "total > 0"
on_violation = "warn"
"""


@pytest.fixture(scope="module")
def audited(emulator, deploy):
    return deploy(emulator, "audited", EnableCrawlerWindow="false")


def audit(stack, **event):
    return stack.invoke(stack.outputs["AuditFunction"], event)


def test_each_hour_gets_one_snapshot_and_each_run_one_row(audited, publish, tmp_path):
    assert "does not exist" in audit(audited)["skipped"]
    publish(audited, CONFIG + POSITIVE)

    def gate(name, totals):
        key = audited.put(f"quiet/orders/{name}.csv", "id,total\n" + "".join(f"1,{n}\n" for n in totals))
        audited.guard({"bucket": audited.bucket, "key": key})

    gate("a", [5, -1, -2])
    assert audit(audited, now="2001-03-03T09:00:00Z") == {"rolled_up": {"orders": 1}, "snapshot": True}
    gate("b", [-3])
    assert audit(audited, now="2001-03-03T09:59:00Z") == {"rolled_up": {"orders": 1}, "snapshot": False}
    assert audit(audited, now="2001-03-03T10:00:00Z") == {"rolled_up": {"orders": 0}, "snapshot": True}

    report = audited.download("_lakegate/monitoring/expectations_report/", tmp_path)
    columns = "epoch(commit_time) % 86400 / 3600, partition_date, job_name, expectation_name, triggered_total"
    day = datetime.date(2001, 3, 3)
    assert duckdb.sql(f"SELECT {columns} FROM '{report}/2001-03.parquet' ORDER BY 1").fetchall() == [
        (9, day, "orders", "positive", 2),
        (10, day, "orders", "positive", 3),
    ]
    assert len(audited.keys("_lakegate/datasets/orders/results/")) == 2


def test_a_time_that_is_none_is_refused(audited):
    assert audit(audited, now="noon")["errorType"] == "BadEvent"


def test_the_schedule_is_hourly(emulator, audited):
    function = emulator.client("lambda").get_function(FunctionName=audited.outputs["AuditFunction"])
    events = emulator.client("events")
    [rule] = events.list_rule_names_by_target(TargetArn=function["Configuration"]["FunctionArn"])["RuleNames"]
    assert events.describe_rule(Name=rule)["ScheduleExpression"] == "cron(0 * * * ? *)"
