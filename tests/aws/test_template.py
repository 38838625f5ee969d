"""The template's other shapes, and what it promises about the resources."""

import json
import subprocess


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


def test_a_stack_without_the_gate_can_gain_it_and_deleting_it_keeps_the_data(emulator, deploy):
    stack = deploy(emulator, "alerts-only", EnableGate="false")
    resources = emulator.client("cloudformation").describe_stack_resources(StackName=stack.name)
    names = {resource["LogicalResourceId"] for resource in resources["StackResources"]}
    assert {"Bucket", "Notify", "Alerts"} <= names
    assert [name for name in names if name.startswith(("Guard", "Gate", "Backfill"))] == []

    stack.update(EnableGate="true")
    assert stack.guard({"Event": "s3:TestEvent"}) == {"objects": []}

    key = stack.put("curated/orders/a.parquet", "kept")
    stack.delete()
    assert stack.read(key) == b"kept"


def test_parameters_may_span_lines(root):
    show = 'show: ; @printf %s "$$PARAMETERS"'
    parameters = 'PARAMETERS=A=*/{yyyy}\n    B="3 months"'
    command = ["make", "--no-print-directory", "--eval", show, "show", parameters]
    assert subprocess.check_output(command, cwd=root, text=True) == 'A=*/{yyyy} B="3 months"'
