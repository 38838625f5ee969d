"""Real streams of the emulator, read through the deployed stack under its roles."""

import json

import pytest
from pyiceberg.table import StaticTable
from rig.emulator import running
from rig.streams import aggregated
from rig.waiting import eventually

CONFIG = """
lake = "@LAKE@"

[datasets.clicks]
stream.kinesis = "clicks"
rules = "orders.dqdl"
table_format = "iceberg"
provenance = true

[datasets.search]
stream.firehose = "search"
rules = "orders.dqdl"
"""


@pytest.fixture(scope="module")
def streaming(root, deploy, publish, tmp_path_factory):
    with running(
        root / ".venv/emu/bin/ministack", tmp_path_factory.mktemp("streams"), enforce_roles=True
    ) as emulator:
        kinesis = emulator.client("kinesis")
        kinesis.create_stream(StreamName="clicks", ShardCount=2)
        arn = kinesis.describe_stream(StreamName="clicks")["StreamDescription"]["StreamARN"]
        s3, events = emulator.client("s3"), {"EventBridgeConfiguration": {}}
        s3.create_bucket(Bucket="lake")
        s3.put_bucket_notification_configuration(Bucket="lake", NotificationConfiguration=events)
        stack = deploy(emulator, "streams", LakeBucket="lake", KinesisStreamArn=arn, StreamBatchSeconds=0)
        publish(stack, CONFIG)
        yield stack


def order(number):
    return json.dumps({"id": number, "total": -1 if number % 10 == 0 else number})


def test_records_of_kinesis_arrive_in_an_iceberg_table(streaming, lakegate):
    messages = [*map(order, range(40)), aggregated(*map(order, range(40, 100)))]
    for start in range(0, len(messages), 15):
        records = [
            {"Data": data, "PartitionKey": str(key)} for key, data in enumerate(messages[start : start + 15])
        ]
        streaming.emulator.client("kinesis").put_records(StreamName="clicks", Records=records)

    def ids():
        if not streaming.keys("curated/clicks/metadata/version-hint.text"):
            return None
        access = {"s3.endpoint": streaming.emulator.url, "s3.region": "us-east-1"}
        access |= {"s3.access-key-id": "test", "s3.secret-access-key": "test"}
        rows = StaticTable.from_metadata(f"s3://{streaming.bucket}/curated/clicks", access).scan().to_arrow()
        return len(rows) >= 90 and rows

    rows = eventually(ids, "the records of both shards")
    assert sorted(rows["id"].to_pylist()) == [number for number in range(100) if number % 10]
    assert len(set(rows["lakegate_stream_position"].to_pylist())) == 90

    config = ("--config", streaming.outputs["Config"])
    status = json.loads(lakegate("status", "clicks", "--wait", "--json", *config, on=streaming.emulator))
    assert status["quarantined"] == 10
    lakegate("reconcile", "clicks", *config, on=streaming.emulator)


def test_firehose_delivers_only_the_good_records(streaming):
    streaming.s3.create_bucket(Bucket="search")
    function = {"ParameterName": "LambdaArn", "ParameterValue": streaming.outputs["StreamFunction"]}
    firehose = streaming.emulator.client("firehose")
    firehose.create_delivery_stream(
        DeliveryStreamName="search",
        ExtendedS3DestinationConfiguration={
            "RoleARN": streaming.outputs["StreamRole"],
            "BucketARN": "arn:aws:s3:::search",
            "ProcessingConfiguration": {
                "Enabled": True,
                "Processors": [{"Type": "Lambda", "Parameters": [function]}],
            },
        },
    )
    firehose.put_record_batch(DeliveryStreamName="search", Records=[{"Data": order(it)} for it in (1, 10, 2)])

    def delivered():
        keys = [it["Key"] for it in streaming.s3.list_objects_v2(Bucket="search").get("Contents", [])]
        found = sorted(
            streaming.s3.get_object(Bucket="search", Key=key)["Body"].read().decode() for key in keys
        )
        return len(found) >= 2 and streaming.keys("quarantine/search/") and found

    assert eventually(delivered, "the good records") == [order(1), order(2)]
