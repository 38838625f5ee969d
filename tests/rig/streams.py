"""Events in the shapes of AWS's samples, and records as AWS's own aggregator packs them."""

import base64

from aws_kinesis_agg.aggregator import AggRecord

KINESIS = "arn:aws:kinesis:us-east-1:123456789012:stream/"
SEQUENCE = 49590338271490256608559692538361571095921575989136588898
MILLISECONDS = 1_767_225_600_000


def encoded(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def aggregated(*parts):
    whole = AggRecord()
    for number, part in enumerate(parts):
        whole.add_user_record(f"key {number}", part.encode() if isinstance(part, str) else part)
    return whole.get_contents()[2]


def kinesis(messages, first=0, shard=0, stream="clicks"):
    def record(number, data):
        fields = {
            "kinesisSchemaVersion": "1.0",
            "partitionKey": "1",
            "sequenceNumber": str(SEQUENCE + number),
            "data": encoded(data),
            "approximateArrivalTimestamp": MILLISECONDS / 1000 + number + 0.987,
        }
        return {
            "kinesis": fields,
            "eventSource": "aws:kinesis",
            "eventID": f"shardId-{shard:012}:{SEQUENCE + number}",
            "eventSourceARN": KINESIS + stream,
        }

    return {"Records": [record(number, data) for number, data in enumerate(messages, first)]}


def kafka(partitions, first=0, time=MILLISECONDS, is_msk=True):
    """`partitions` has a list of values for each. None is a tombstone."""

    def record(partition, offset, value):
        fields = {"topic": "orders", "partition": partition, "offset": offset, "timestamp": time + offset}
        fields |= {"timestampType": "CREATE_TIME", "key": encoded(b"\xff"), "headers": [{"h": [104, 105]}]}
        return fields | ({} if value is None else {"value": encoded(value)})

    records = {
        f"orders-{partition}": [
            record(partition, offset, value) for offset, value in enumerate(values, first)
        ]
        for partition, values in enumerate(partitions)
    }
    cluster = {"eventSourceArn": "arn:aws:kafka:us-east-1:123456789012:cluster/main/751d2973-2"}
    source = {"eventSource": "aws:kafka"} | cluster if is_msk else {"eventSource": "SelfManagedKafka"}
    return source | {"bootstrapServers": "b-1:9092,b-2:9092", "records": records}


def firehose(messages, first=0, is_msk=False):
    def record(number, data):
        fields = {"recordId": f"id-{number}", "approximateArrivalTimestamp": MILLISECONDS}
        origin = {"offset": str(number), "partitionId": "0", "approximateArrivalTimestamp": MILLISECONDS}
        of_msk = {"mskRecordMetadata": origin, "kafkaRecordValue": encoded(data)}
        return fields | (of_msk if is_msk else {"data": encoded(data)})

    return {
        "invocationId": "1",
        "deliveryStreamArn": "arn:aws:firehose:us-east-1:123456789012:deliverystream/search",
        "region": "us-east-1",
        "records": [record(number, data) for number, data in enumerate(messages, first)],
    }
