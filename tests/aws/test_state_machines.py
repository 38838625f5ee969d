import json

from rig.waiting import eventually


def test_the_gate_succeeds_with_the_result_of_a_loaded_object(stack):
    key = stack.put("landing/strict/good.csv", "id,total\n1,10\n")
    execution = stack.execute("GateStateMachine", {"bucket": stack.bucket, "key": key})
    assert execution["status"] == "SUCCEEDED", execution
    assert json.loads(execution["output"])["result"]["rows"]["curated"] == 1


def test_the_gate_alerts_and_fails_when_the_object_is_held(stack, alerts):
    key = stack.put("landing/strict/bad.csv", "id,total\n1,-10\n")
    execution = stack.execute("GateStateMachine", {"bucket": stack.bucket, "key": key})
    assert (execution["status"], execution["error"]) == ("FAILED", "ObjectHeld")
    alert = alerts.wait_for(execution["executionArn"])
    assert "held" in alert["Subject"]
    assert key in alert["Message"]
    assert "hold_above" in alert["Message"]


def test_the_gate_does_not_pass_an_object_that_is_not_there(stack, alerts):
    execution = stack.execute("GateStateMachine", {"bucket": stack.bucket, "key": "landing/strict/none.csv"})
    assert (execution["status"], execution["error"]) == ("FAILED", "NotLoaded")
    assert "gone" in alerts.wait_for(execution["executionArn"])["Message"]


def test_a_backfill_goes_past_a_held_object_and_can_be_repeated(stack, curated):
    for number, name in enumerate(["2019/a.csv", "2019/b c+d.csv", "2020/e%3Df.csv"]):
        stack.put(f"quiet/history/{name}", f"id,total\n{number},10\n")
    stack.put("quiet/history/2019/held.csv", "id,total\n9,-1\n")
    stack.put("quiet/history/2020/", "")

    for _ in range(2):
        execution = stack.execute(
            "BackfillStateMachine", {"bucket": stack.bucket, "prefix": "quiet/history/"}
        )
        assert execution["status"] == "SUCCEEDED", execution
        assert curated("history") == [(0,), (1,), (2,)]
        assert len(stack.keys("_lakegate/datasets/history/results/")) == 4


def test_a_backfill_that_cannot_list_alerts_and_fails(stack, alerts):
    execution = stack.execute("BackfillStateMachine", {"bucket": "no-such-bucket", "prefix": "a/"})
    assert execution["status"] == "FAILED"
    assert "s3://no-such-bucket/a/" in alerts.wait_for(execution["executionArn"])["Message"]


def test_a_backfill_stops_without_a_config_and_queues_what_fails_otherwise(emulator, deploy):
    stack = deploy(emulator, "unpublished")
    functions, sqs = emulator.client("lambda"), emulator.client("sqs")
    key = stack.put("old/a.csv", "id\n1\n")
    given = {"bucket": stack.bucket, "prefix": "old/"}
    execution = stack.execute("BackfillStateMachine", given)
    assert (execution["status"], execution["error"]) == ("FAILED", "States.ExceedToleratedFailureThreshold")

    guard = stack.outputs["GuardFunction"]
    for mapping in functions.list_event_source_mappings(FunctionName=guard)["EventSourceMappings"]:
        functions.delete_event_source_mapping(UUID=mapping["UUID"])
    functions.delete_function(FunctionName=guard)
    assert stack.execute("BackfillStateMachine", given)["status"] == "SUCCEEDED"
    queue = sqs.get_queue_url(QueueName=stack.outputs["GateQueue"].rpartition(":")[2])["QueueUrl"]
    [message] = eventually(lambda: sqs.receive_message(QueueUrl=queue).get("Messages"), "the queued object")
    assert json.loads(message["Body"]) == {
        "bucket": stack.bucket,
        "key": key,
        "backfill": True,
        "since": "",
        "until": "",
    }
