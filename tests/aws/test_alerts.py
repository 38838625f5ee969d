"""What reaches the topic's subscribers."""

import json

from rig.inbox import Inbox
from rig.waiting import eventually


def test_a_flood_of_bad_files_gives_an_alert_and_digests_for_their_owner(emulator, stack, events):
    def subscriber(owner):
        policy = json.dumps({"owner": [owner]})
        return Inbox.of_topic(emulator, f"for-{owner}", stack.outputs["AlertTopic"], FilterPolicy=policy)

    owner, stranger = subscriber("flood-watch"), subscriber("someone-else")
    keys = [stack.put(f"landing/flood/{number:02}.csv", "id,total\n1,5\n2,-5\n") for number in range(15)]

    def all_are_reported():
        stack.invoke(stack.outputs["NotifyFunction"], {"flush": True})
        return all(owner.about(key) for key in keys)

    eventually(all_are_reported, "every file to be named")
    assert len(owner.about("flood")) < len(keys)
    assert stranger.about("") == []


def test_a_call_for_attention_reaches_the_topic(emulator, stack, alerts):
    detail = {
        "id": "a-1",
        "name": "nightly",
        "subject": "the crawler is late",
        "message": "it last ran on Monday",
    }
    entry = {"Source": "lakegate.operations", "DetailType": "Attention Needed", "Detail": json.dumps(detail)}
    emulator.client("events").put_events(Entries=[entry])
    assert "the crawler is late" in alerts.wait_for("it last ran on Monday")["Subject"]


def test_an_alert_names_what_is_downstream(stack, alerts):
    key = stack.put("landing/fares/bad.csv", "id,total\n1,-5\n")
    assert "Downstream:\n  Fare board (team:stations)\n" in alerts.wait_for(key)["Message"]
