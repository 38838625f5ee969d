"""Pauses, backfills, rollbacks and retention, on a stack of their own."""

import json

import pytest
from rig.inbox import Inbox
from rig.waiting import eventually

CONFIG = """
lake = "@LAKE@"

[datasets.paused]
rules = "orders.dqdl"

[datasets.closed]
source = "@LAKE@quiet/closed"
rules = "orders.dqdl"
hold_above = 0

[datasets.old]
source = "@LAKE@quiet/old"
rules = "orders.dqdl"
partition_by = ["$event_date"]
source_layout = "{yyyy}/{MM}/{dd}"
"""


@pytest.fixture(scope="module")
def operated(emulator, deploy, publish):
    stack = deploy(emulator, "operated", DigestSeconds=5)
    publish(stack, CONFIG)
    return stack


@pytest.fixture
def command(operated, lakegate):
    def run(*arguments, status=0):
        shown = lakegate(*arguments, "--config", operated.outputs["Config"], "--json", status=status)
        return [json.loads(line) for line in shown.splitlines()]

    return run


def test_the_guard_leaves_a_paused_dataset_alone_and_resume_catches_up(operated, command):
    command("pause", "paused", "--reason", "vendor outage")
    landed = {"bucket": operated.bucket, "key": operated.put("landing/paused/a.csv", "id,total\n1,10\n")}
    eventually(lambda: '"paused"' in operated.log(operated.outputs["GuardFunction"]), "the S3 event")
    assert operated.guard(landed)["outcome"] == "paused"
    assert operated.guard(landed | {"fail_if_held": True})["errorType"] == "DatasetPaused"
    given = {"bucket": operated.bucket, "prefix": "landing/paused/"}
    assert operated.execute("BackfillStateMachine", given)["status"] == "FAILED"
    assert len(command("status", "paused", status=1)[0]["pending"]) == 1
    assert operated.keys("curated/paused/") == []

    command("resume", "paused")
    assert len(operated.keys("curated/paused/")) == 1
    assert command("status", "paused", "--wait")[0]["paused"] is None
    resumed = command("status", "paused", "--log")[0]
    assert (resumed["command"], resumed["who"][:8]) == ("resume", "arn:aws:")


@pytest.mark.parametrize(
    ("verb", "total", "outcome"), [("retract", 1, "retracted"), ("dismiss", -1, "dismissed")]
)
def test_an_event_does_not_bring_back_a_closed_run(operated, command, verb, total, outcome):
    landed = {
        "bucket": operated.bucket,
        "key": operated.put(f"quiet/closed/{verb}.csv", f"id,total\n1,{total}\n"),
    }
    command(verb, "closed", "--run", operated.guard(landed)["result"]["run_id"], "--reason", "junk")
    assert operated.guard(landed)["outcome"] == outcome
    assert operated.keys("curated/closed/") == []


def test_a_backfill_keeps_to_its_days_and_gives_one_digest(emulator, operated):
    alerts = Inbox.of_topic(emulator, "backfilled", operated.outputs["AlertTopic"])
    for day in range(1, 6):
        key = operated.put(f"quiet/old/2021/03/0{day}/a.csv", "id,total\n1,10\n2,-1\n")
    given = {"bucket": operated.bucket, "prefix": "quiet/old/", "since": "2021-03-02", "until": "2021-03-04"}
    assert operated.execute("BackfillStateMachine", given | {"since": "soon"})["status"] == "FAILED"
    execution = operated.execute("BackfillStateMachine", given)
    assert execution["status"] == "SUCCEEDED", execution
    assert [key.split("/")[2][-2:] for key in operated.keys("curated/old/")] == ["02", "03", "04"]

    eventually(lambda: len(operated.keys("_lakegate/alerts/backlog/")) == 3, "the failures")
    eventually(
        lambda: (
            operated.invoke(operated.outputs["NotifyFunction"], {"flush": True})
            and not operated.keys("_lakegate/alerts/backlog/")
        ),
        "the digest",
    )
    assert alerts.wait_for("quiet/old/2021")["Subject"] == "[lakegate] old: 3 failures in a backfill"

    last = {"bucket": operated.bucket, "key": key, "backfill": True}
    assert operated.guard(last | {"until": "2021-03-04"})["outcome"] == "out_of_range"
    assert operated.guard(last)["result"]["backfill"] is True


def test_a_rollback_restores_the_published_config(operated, publish, lakegate):
    before = operated.read("config/lakegate.toml")
    publish(operated, CONFIG + "[datasets.added]\n")
    assert "datasets.added" in lakegate("publish", "--rollback", operated.outputs["Config"])
    assert operated.read("config/lakegate.toml") == before
