"""Deliveries and arrival through the deployed stack."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pyarrow as arrow
import pyarrow.dataset
from rig.inbox import Inbox

LATE = """
lake = "@LAKE@"

[datasets.listed]
source = "@LAKE@quiet/listed"
delivery = { manifest = "manifest" }
arrival = { every = "1 day", by = "09:00" }
"""


def test_shuffled_and_repeated_events_load_a_delivery_once(stack, events, curated, tmp_path):
    table = arrow.table({"id": range(60)})
    sizes = {"max_rows_per_file": 10, "max_rows_per_group": 10}
    pyarrow.dataset.write_dataset(table, tmp_path, format="parquet", **sizes)
    keys = [f"{stack.prefix}landing/parts/mon/{part.name}" for part in tmp_path.iterdir()]
    for key, part in zip(keys, tmp_path.iterdir(), strict=True):
        stack.s3.put_object(Bucket=stack.bucket, Key=key, Body=part.read_bytes())

    def deliver(key):
        return stack.guard({"bucket": stack.bucket, "key": key})

    assert {deliver(key)["outcome"] for key in keys} == {"incomplete"}
    keys = [*keys, stack.put("landing/parts/mon/_SUCCESS", "")] * 2
    random.Random(1).shuffle(keys)
    with ThreadPoolExecutor(3) as pool:
        runs = {(reply["outcome"], reply["result"]["run_id"]) for reply in pool.map(deliver, keys)}
    assert [outcome for outcome, _ in runs] == ["loaded"]
    assert events.wait_for("parts/mon/_SUCCESS")["detail"]["state"] == "SUCCEEDED"
    assert curated("parts") == [(id,) for id in range(60)]


def test_the_schedule_tells_of_what_does_not_come(emulator, deploy, publish):
    stack = deploy(emulator, "overdue")
    publish(stack, LATE)
    pattern = {"source": ["lakegate.operations"], "detail": {"name": ["listed"]}}
    inbox = Inbox.of_events(emulator, "overdue", pattern)
    entries = [{"url": f"s3://vendor/unload/{name}"} for name in ["0000_part_00", "0001_part_00"]]
    stack.put("quiet/listed/mon/manifest", json.dumps({"entries": entries}))
    stack.put("quiet/listed/mon/0000_part_00", "id\n1\n")
    for _ in range(2):
        stack.invoke(stack.outputs["AuditFunction"], {"now": "2099-01-01T10:00:00Z", "upkeep": False})
    assert inbox.wait_for("listed is late")
    assert inbox.wait_for("it lacks `0001_part_00`")
    assert len(inbox.about("listed")) == 2

    last = stack.put("quiet/listed/mon/0001_part_00", "id\n2\n")
    assert stack.guard({"bucket": stack.bucket, "key": last})["result"]["rows"]["curated"] == 2
