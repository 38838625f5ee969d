"""The user's own buckets, on an emulator that enforces roles. It is no fair judge of Glue."""

import io
import json

import pyarrow.parquet as pq
import pytest
from rig.emulator import running
from rig.inbox import Inbox
from rig.waiting import eventually

CONFIG = """
lake = "@LAKE@"

[datasets.clicks]
source = "s3://own-source/in/clicks"
rules = "orders.dqdl"

[datasets.corrected]
source = "s3://own-source/in/corrected"
rules = "orders.dqdl"
on_overwrite = "replace"
quarantine_retention = "90 days"

[datasets.frozen]
source = "s3://own-source/in/frozen"
table_format = "iceberg"
on_overwrite = "replace"

[datasets.current]
source = "s3://own-source/in/current"
on_overwrite = "replace"
dedupe_by = ["id"]
dedupe_within = "dataset"
upsert = { key = ["id"], every = "1 hour" }

[datasets.looping]
source = "s3://own-source/in/looping"
curated = "s3://own-source/in/curated"

[datasets.private]
source = "s3://own-source/private"

[datasets.managed]
source = "s3://own-source/in/managed"
table = "db.managed"
catalog = { url = "@EMULATOR@/iceberg", warehouse = "@BUCKETS@/granted", sigv4 = "s3tables" }
"""
BUCKETS = "arn:aws:s3tables:us-east-1:000000000000:bucket"


@pytest.fixture(scope="module")
def own(root, deploy, publish, tmp_path_factory):
    folder = tmp_path_factory.mktemp("enforcing")
    with running(root / ".venv/emu/bin/ministack", folder, enforce_roles=True) as emulator:
        s3 = emulator.client("s3")
        for bucket in ("own-lake", "own-source"):
            s3.create_bucket(Bucket=bucket)
        s3.put_bucket_notification_configuration(
            Bucket="own-source", NotificationConfiguration={"EventBridgeConfiguration": {}}
        )
        lake = {"LakeBucket": "own-lake", "LakePrefix": "data/lake/"}
        emulator.client("s3tables").create_table_bucket(name="granted")
        lake["TableBucketArns"] = f"{BUCKETS}/granted"
        stack = deploy(emulator, "own", SourceBucket="own-source", SourcePrefix="in/", **lake)
        publish(stack, CONFIG.replace("@EMULATOR@", emulator.url).replace("@BUCKETS@", BUCKETS))
        yield stack


def land(stack, key):
    stack.s3.put_object(Bucket="own-source", Key=key, Body=b"id,total\n1,10\n2,-1\n")
    return {"bucket": "own-source", "key": key}


def test_the_roles_suffice_from_the_upload_to_the_alert(own):
    alerts = Inbox.of_topic(own.emulator, "alerts", own.outputs["AlertTopic"])
    land(own, "in/clicks/a.csv")
    alerts.wait_for("s3://own-source/in/clicks/a.csv")
    [curated] = own.keys("curated/clicks/")
    assert curated.startswith("data/lake/curated/clicks/")
    assert len(own.keys("quarantine/clicks/")) == 1


def test_the_role_of_the_audit_function_suffices(own):
    own.guard(land(own, "in/clicks/audited.csv"))
    assert "rolled_up" in own.invoke(own.outputs["AuditFunction"], {})
    assert own.keys("_lakegate/datasets/clicks/history/archive.json")


def test_the_roles_suffice_to_replace_an_object_and_to_expire_its_quarantine(own):
    landed = land(own, "in/corrected/a.csv")
    own.guard(landed)
    [curated] = own.keys("curated/corrected/")
    own.s3.put_object(Bucket="own-source", Key=landed["key"], Body=b"id,total\n3,10\n4,-1\n")
    run_id = own.guard(landed)["result"]["run_id"]
    # A correction takes the name of the file that it replaces.
    assert own.keys("curated/corrected/") == [curated]
    content = own.s3.get_object(Bucket=own.bucket, Key=curated)["Body"].read()
    assert pq.read_table(io.BytesIO(content))["id"].to_pylist() == [3]
    assert [run_id in key for key in own.keys("quarantine/corrected/")] == [True]

    reply = own.invoke(own.outputs["AuditFunction"], {"now": "2100-01-01T00:00:00Z"})
    assert reply.get("expired") == {"corrected": 1}, reply
    assert own.keys("quarantine/corrected/") == []


def test_the_roles_suffice_to_commit_to_an_iceberg_table_and_to_maintain_it(own):
    for name, number in [*zip("abcdefgh", range(8), strict=True), ("a", 8)]:
        key = f"in/frozen/{name}.csv"
        own.s3.put_object(Bucket="own-source", Key=key, Body=f"id\n{number}\n")
        reply = own.guard({"bucket": "own-source", "key": key})
        assert reply.get("outcome") == "loaded", reply

    for event in ({}, {"now": "2100-01-01T00:00:00Z"}):
        reply = own.invoke(own.outputs["AuditFunction"], event)
        assert "rolled_up" in reply, reply
    [merged] = own.keys("curated/frozen/data/")
    assert sorted(pq.read_table(io.BytesIO(own.read(merged)))["id"].to_pylist()) == list(range(1, 9))


def test_the_roles_suffice_for_a_table_bucket(own):
    # The emulator keeps a table's files in an ordinary bucket, where AWS asks for `s3tables:PutTableData`.
    files = {
        "Effect": "Allow",
        "Action": ["s3:GetObject", "s3:PutObject"],
        "Resource": "arn:aws:s3:::granted/*",
    }
    for role in ("GuardRole", "AuditRole"):
        own.emulator.client("iam").put_role_policy(
            RoleName=own.outputs[role].rsplit("/")[-1],
            PolicyName="files",
            PolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [files]}),
        )
    for name in "ab":
        own.s3.put_object(Bucket="own-source", Key=f"in/managed/{name}.csv", Body=f"id\n{name}\n")
        reply = own.guard({"bucket": "own-source", "key": f"in/managed/{name}.csv"})
        assert reply.get("outcome") == "loaded", reply
    reply = own.invoke(own.outputs["AuditFunction"], {})
    assert "rolled_up" in reply, reply


def test_the_guard_cannot_write_where_it_would_trigger_itself(own):
    assert "s3:PutObject" in own.guard(land(own, "in/looping/a.csv"))["errorMessage"]
    assert own.s3.list_objects_v2(Bucket="own-source", Prefix="in/curated")["KeyCount"] == 0


def test_the_guard_cannot_read_outside_the_source(own):
    assert "s3:GetObject" in own.guard(land(own, "private/a.csv"))["errorMessage"]


def test_the_roles_suffice_for_keys_and_upserts(own):
    own.guard(land(own, "in/current/a.csv"))
    # Other tests have taken the turns up to their own clocks.
    event = {"now": "2200-01-01T00:00:00Z", "upkeep": False}
    assert own.invoke(own.outputs["AuditFunction"], event)["merged"]["current"]["rows"] == 2
    before = own.keys("iceberg/current/data/")
    own.s3.put_object(Bucket="own-source", Key="in/current/a.csv", Body=b"id,total\n1,20\n")
    assert own.guard({"bucket": "own-source", "key": "in/current/a.csv"})["result"]["rows"]["curated"] == 1
    eventually(lambda: len(own.keys("iceberg/current/data/")) > len(before), "the corrected row")
