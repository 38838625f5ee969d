"""The lineage function and the guard's own events, in a stack whose roles are enforced."""

import json

import pytest
from rig.emulator import running
from rig.function import function_url
from rig.lineage import KEY, client, edges_of, run_event
from rig.loopback import Reply, call, receiving
from rig.waiting import eventually


@pytest.fixture(scope="module")
def catalog():
    with receiving(Reply(201)) as catalog:
        yield catalog


@pytest.fixture(scope="module")
def own(root, deploy, publish, catalog, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lineage")
    with running(root / ".venv/emu/bin/ministack", folder, enforce_roles=True) as emulator:
        # The stack's own bucket demands TLS, which the emulator lacks.
        s3 = emulator.client("s3")
        s3.create_bucket(Bucket="own-lake")
        s3.put_bucket_notification_configuration(
            Bucket="own-lake", NotificationConfiguration={"EventBridgeConfiguration": {}}
        )
        keys = {"LineageKey": KEY, "OpenLineageApiKey": "key-of-the-catalog"}
        stack = deploy(emulator, "lineage", LakeBucket="own-lake", LakePrefix="data/", **keys)
        config = (
            f'lake = "@LAKE@"\n[lineage]\nemit = "{catalog[0]}"\n[datasets.orders]\nrules = "orders.dqdl"'
        )
        publish(stack, config)
        yield stack


@pytest.fixture
def edges(own, lakegate):
    command = ["lineage", "graph", "--json", "--config", own.outputs["Config"]]
    return lambda: edges_of(lakegate(*command, on=own.emulator))


def test_the_real_client_reaches_the_lake_through_the_function(own, edges):
    assert own.outputs["LineageUrl"]
    with function_url(lambda event: own.invoke(own.outputs["LineageFunction"], event)) as url:
        client(url).emit(run_event("a", "b"))
        client(url, compression="gzip").emit(run_event("b", "c"))
        assert call(f"{url}/api/v1/lineage", "{}").status == 401
    assert {("a", "b"), ("b", "c")} <= set(edges())


def test_the_sample_events_are_stored(root, own, edges):
    def invoke(sample):
        event = json.loads((root / f"infra/events/lineage/{sample}.json").read_text())
        return own.invoke(own.outputs["LineageFunction"], event)

    assert invoke("default") == {"stored": 1, "skipped": 0}
    assert ("curated/orders", "marts/revenue") in edges()
    assert invoke("url")["statusCode"] == 200


def test_the_role_suffices_to_fold_the_inbox(own, edges):
    sent = {("source", f"table{number}") for number in range(38)}
    with function_url(lambda event: own.invoke(own.outputs["LineageFunction"], event)) as url:
        sender = client(url)
        for edge in sent:
            sender.emit(run_event(*edge))
    assert len(own.keys("_lakegate/lineage/inbox/")) < len(sent)
    assert sent <= set(edges())


def test_the_guard_emits_its_runs(own, catalog):
    _, requests = catalog
    own.put("landing/orders/a.csv", "id,total\n1,10\n")
    eventually(lambda: len(requests) == 2, "the run's events")
    assert [json.loads(request.body)["eventType"] for request in requests] == ["START", "COMPLETE"]
    assert {request.headers["authorization"] for request in requests} == {"Bearer key-of-the-catalog"}


def test_a_stack_without_a_key_or_a_cluster_has_no_such_function(stack):
    assert [name for name in stack.outputs if name.startswith("Lineage")] == []
