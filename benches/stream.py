"""Feeds one warm stream function with full batches of Kinesis, on a local lake: stream.py BINARY"""

import base64
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from gates import CONFIG, RULES
from measure import lake

from functions import Runtime, started

BATCHES = 30
# Lambda ends a batch at 10,000 records or at 6 MB of event.
SHAPES = {"Records of 200 bytes": (10_000, 200), "Records of 1,000 bytes": (3_700, 1_000)}


def batch(first: int, records: int, size: int) -> bytes:
    def record(number: int) -> object:
        payment = {
            "payment_id": f"pay_{number}",
            "paid_at": "2025-06-01 10:00:00",
            "email": f"user{number}@example.org",
            "currency": "EUR",
            "amount": -1.0 if number % 100 == 0 else 12.5,
            "settles_on": "2025-06-02",
            "note": "",
        }
        payment["note"] = random.randbytes(size).hex()[: size - len(json.dumps(payment))]
        data = base64.b64encode(json.dumps(payment).encode()).decode()
        fields = {"sequenceNumber": str(10**55 + number), "data": data, "approximateArrivalTimestamp": 1.7e9}
        arn = "arn:aws:kinesis:us-east-1:111122223333:stream/payments"
        return {
            "eventID": f"shardId-000000000000:{10**55 + number}",
            "eventSourceARN": arn,
            "kinesis": fields,
        }

    return json.dumps({"Records": [record(number) for number in range(first, first + records)]}).encode()


def seconds_a_batch(binary: Path, folder: Path, records: int, size: int) -> float:
    settings = 'stream.kinesis = "payments"\ntable_format = "iceberg"'
    lake(folder, [], settings + CONFIG, RULES)
    runtime, seconds = Runtime(), []
    with started("stream", binary, folder, runtime):
        for number in range(BATCHES):
            event, began = batch(number * records, records, size), time.perf_counter()
            reply = runtime.call(event)
            seconds.append(time.perf_counter() - began)
            if json.loads(reply)["shards"][0]["landed"] != records:
                raise SystemExit(reply)
    if len(list(folder.glob("lake/quarantine/payments/*.jsonl"))) != BATCHES:
        raise SystemExit("not every batch was loaded")
    return statistics.median(seconds[1:])


if __name__ == "__main__":
    for name, (records, size) in SHAPES.items():
        with tempfile.TemporaryDirectory(dir=Path(sys.argv[1]).parent) as scratch:
            took = seconds_a_batch(Path(sys.argv[1]).resolve(), Path(scratch).resolve(), records, size)
        rate = records / took
        print(f"{name:24}{took * 1000:5.0f} ms a batch{rate:9,.0f} records/s{rate * size / 1e6:6.1f} MB/s")
