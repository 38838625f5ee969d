"""The template's other shapes, and what it promises about the resources."""

import json

from rig.waiting import eventually


def test_only_the_source_triggers_the_gate(emulator, stack):
    events = emulator.client("events")
    [rule] = events.list_rule_names_by_target(TargetArn=stack.outputs["GateQueue"])["RuleNames"]
    pattern = events.describe_rule(Name=rule)["EventPattern"]

    def triggers(key, bucket=stack.bucket):
        envelope = {"id": "1", "account": "0" * 12, "time": "2025-03-03T00:00:00Z", "region": "us-east-1"}
        detail = {"bucket": {"name": bucket}, "object": {"key": key}}
        event = envelope | {
            "source": "aws.s3",
            "detail-type": "Object Created",
            "resources": [],
            "detail": detail,
        }
        return events.test_event_pattern(EventPattern=pattern, Event=json.dumps(event))["Result"]

    assert triggers("landing/orders/a.csv")
    assert not triggers("landing/orders/a.csv", bucket="another")
    assert not any(
        triggers(f"{folder}/landing/a") for folder in ("curated", "quarantine", "_lakegate", "config")
    )


def test_the_dashboard_is_json_with_every_name_filled_in(emulator, stack):
    body = emulator.client("cloudwatch").get_dashboard(DashboardName="shared-us-east-1")["DashboardBody"]
    assert len(json.loads(body)["widgets"]) > 1
    assert stack.outputs["GuardFunction"] in body
    assert "${" not in body


def test_the_lake_and_the_source_may_be_the_users_own_buckets(emulator, deploy, publish):
    s3 = emulator.client("s3")
    for bucket in ("own-lake", "own-source"):
        s3.create_bucket(Bucket=bucket)
    s3.put_bucket_notification_configuration(
        Bucket="own-source", NotificationConfiguration={"EventBridgeConfiguration": {}}
    )
    stack = deploy("own", LakeBucket="own-lake", LakePrefix="data/lake/", SourceBucket="own-source")
    assert stack.outputs["Lake"] == "s3://own-lake/data/lake/"
    publish(stack, 'lake = "@LAKE@"\n[datasets.clicks]\nsource = "s3://own-source/clicks"\n')

    s3.put_object(Bucket="own-source", Key="clicks/a.csv", Body=b"id\n1\n")
    [curated] = eventually(lambda: stack.keys("curated/clicks/"), "the curated file")
    assert stack.read(curated).startswith(b"PAR1")
    stack.delete()


def test_a_stack_without_the_gate_has_no_guard_and_deleting_it_keeps_the_data(emulator, deploy):
    stack = deploy("alerts-only", EnableGate="false")
    resources = emulator.client("cloudformation").describe_stack_resources(StackName=stack.name)
    names = {resource["LogicalResourceId"] for resource in resources["StackResources"]}
    assert {"Bucket", "Notify", "Alerts"} <= names
    assert [name for name in names if name.startswith(("Guard", "Gate", "Backfill"))] == []

    key = stack.put("curated/orders/a.parquet", "kept")
    stack.delete()
    assert stack.read(key) == b"kept"
