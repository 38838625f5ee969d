"""The stream function on scripted events, with a local lake that DuckDB reads back."""

import base64
import contextlib
import gzip
import json
import shutil
import subprocess

import duckdb
import pytest
from rig.function import started
from rig.streams import MILLISECONDS, SEQUENCE, aggregated, encoded, firehose, kafka, kinesis

POSITIVE = """
[[datasets.d.expect]]
name = "positive"
sql = "n > 0"
on_violation = "quarantine"
"""


class Lake:
    def __init__(self, binaries, folder, stack):
        self.binaries, self.folder, self.stack = binaries, folder, stack

    def configure(self, settings):
        """Starts a new function, which has no config in its cache."""
        (self.folder / "lakegate.toml").write_text(f'lake = "lake"\n[datasets.d]\n{settings}')
        variables = {"LAKEGATE_CONFIG": str(self.folder / "lakegate.toml")}
        variables["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"] = "1769"
        self.invoke = self.stack.enter_context(
            started(self.binaries / "stream", self.folder / "log", **variables)
        )

    def cli(self, *arguments, status=0):
        done = subprocess.run(
            [self.binaries / "lakegate", *arguments], cwd=self.folder, text=True, capture_output=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + (done.stderr if status == 2 else "")

    def curated(self, columns="n"):
        if not any(self.folder.glob("lake/curated/d/**/*.parquet")):
            return []
        files = f"read_parquet('{self.folder}/lake/curated/d/**/*.parquet', union_by_name = true)"
        rows = duckdb.sql(f"SELECT {columns} FROM {files} ORDER BY ALL").fetchall()
        return [row[0] if len(row) == 1 else row for row in rows]

    def quarantine(self):
        files = self.folder.glob("lake/quarantine/d/*.jsonl")
        lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        return sorted(lines, key=lambda line: line.get("position", ""))

    def transform(self, *messages, **options):
        event = firehose(messages, **options)
        reply = self.invoke(event)
        assert [it["recordId"] for it in reply["records"]] == [it["recordId"] for it in event["records"]], (
            reply
        )
        field = "kafkaRecordValue" if options.get("is_msk") else "data"
        return [
            base64.b64decode(it[field]) if it["result"] == "Ok" else it["result"] for it in reply["records"]
        ]


@pytest.fixture
def lake(binaries, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Lake(binaries, tmp_path, stack)


def n(*numbers):
    return [json.dumps({"n": number}) for number in numbers]


def test_batches_with_other_bounds_load_each_record_once(lake):
    lake.configure('stream.kinesis = "clicks"\nprovenance = true\ninclude = ["*.csv"]' + POSITIVE)
    messages = n(1, -2, 3, 3, 5)
    for first, end, landed in [(0, 3, 3), (0, 3, 0), (1, 2, 0), (1, 5, 2)]:
        [shard] = lake.invoke(kinesis(messages[first:end], first))["shards"]
        assert (shard["landed"], shard["repeated"]) == (landed, end - first - landed)
    # The child of a split shard, and the same stream through a consumer of enhanced fan-out.
    lake.invoke(kinesis(messages[:1], shard=1))
    lake.invoke(kinesis(messages, stream="clicks/consumer/lakegate:1767225600"))

    place = "shardId-00000000000{}:{}".format
    expected = [(1, 0, 0), (1, 1, 0), (3, 0, 2), (3, 0, 3), (5, 0, 4)]
    assert lake.curated("n, lakegate_stream_position") == [
        (v, place(s, SEQUENCE + at)) for v, s, at in expected
    ]
    assert [(it["position"], it["failed"]) for it in lake.quarantine()] == [
        (place(0, SEQUENCE + 1), ["positive"])
    ]
    assert place(0, SEQUENCE + 1) in lake.cli("sql", "SELECT position FROM quarantine.d", "--json")
    lake.cli("reconcile", "d")

    status = json.loads(lake.cli("status", "--json"))
    assert [(it["offset"], it["batches"]) for it in status["shards"]] == [
        (str(SEQUENCE + 4), 2),
        (str(SEQUENCE), 1),
    ]
    assert f"shardId-000000000001  at {SEQUENCE}  newest message" in lake.cli("status")
    assert "clicks" in lake.cli("lineage", "impact", "d", "--upstream")


def test_messages_as_producers_really_send_them(lake):
    lake.configure('stream.kinesis = "clicks"\nhold_above = "100%"' + POSITIVE)
    good = [
        aggregated(*n(1, 2), gzip.compress(b'{"n": 3}')),
        gzip.compress(b'{"n": 4}\n') + gzip.compress(b'{"n": 5}\n'),
        '{"n": 6}{"n": 7}',
        '{\n  "n": 8\n}\n',
        '[{"n": 9}, {"n": 10}]',
        '\ufeff{"n": 11}\r\n{"n": oops}\r\n{"n": 12}\r\n',
        "",
    ]
    bad = [
        "hello, world",
        b"\x00\xff",
        gzip.compress(b'{"n": 13}')[:-9],
        '[{"n": 14}',
        aggregated(*n(15, -1)),
    ]
    assert lake.invoke(kinesis(good + bad))["batchItemFailures"] == []
    assert lake.curated() == [*range(1, 13), 15]
    kept = [it.get("raw") or base64.b64decode(it["raw_base64"]) for it in lake.quarantine()]
    assert sorted(map(repr, kept)) == sorted(map(repr, ['{"n": oops}', *bad[:4], '{"n": -1}']))
    assert lake.quarantine()[-1]["position"].endswith(f":{SEQUENCE + 11}.1")


def test_a_lone_bad_message_goes_to_quarantine_like_one_among_others(lake):
    lake.configure('stream.kinesis = "clicks"\ncolumns.n = "bigint"' + POSITIVE)
    for number, message in enumerate(["junk", *n(1), '{"other": 1}', *n("x", 2)]):
        lake.invoke(kinesis([message], number))
    assert (lake.curated(), len(lake.quarantine())) == ([1, 2], 3)
    lake.cli("status")


def test_cloudwatch_logs_and_csv(lake):
    lake.configure('stream.kinesis = "clicks"')
    events = [{"id": str(number), "timestamp": 1, "message": "hi"} for number in (1, 2)]
    logs = {"messageType": "DATA_MESSAGE", "logGroup": "g", "logStream": "s", "logEvents": events}
    lake.invoke(kinesis([gzip.compress(json.dumps(logs).encode())]))
    assert lake.curated("id, loggroup") == [("1", "g"), ("2", "g")]

    shutil.rmtree(lake.folder / "lake")
    lake.configure('stream.kinesis = "clicks"\nread.format = "csv"\ncolumns = { n = "int", note = "string" }')
    lake.invoke(kinesis(['1,"a\nb"\n2,c\n', "3", "4,d"]))
    assert lake.curated("n, note") == [(1, "a\nb"), (2, "c"), (4, "d")]
    assert [it["raw"] for it in lake.quarantine()] == ["3"]


def test_replay_and_erase_work_on_batches(lake):
    lake.configure('stream.kinesis = "clicks"\nprovenance = true' + POSITIVE)
    lake.invoke(kinesis(n(1, -2, -3)))
    lake.invoke(kinesis(n(-4, 5), 3))
    lake.cli("erase", "d", "--where", "n = -3")
    next(lake.folder.glob("lake/landing/d/*/*/000000000002.jsonl.gz")).unlink()
    lake.configure('stream.kinesis = "clicks"\nprovenance = true')
    lake.cli("replay", "d")
    offsets = lake.curated("n, right(lakegate_stream_position, 3)")
    assert offsets == [(value, str(SEQUENCE + at)[-3:]) for value, at in [(-4, 3), (-2, 1), (1, 0), (5, 4)]]


def test_a_pause_or_a_broken_rule_does_not_block_the_shard(lake):
    lake.configure('stream.kinesis = "clicks"')
    lake.cli("pause", "d", "--reason", "test")
    assert lake.invoke(kinesis(n(1)))["shards"][0]["landed"] == 1
    lake.cli("resume", "d")

    lake.configure('stream.kinesis = "clicks"' + POSITIVE.replace("n > 0", "n >"))
    assert lake.invoke(kinesis(n(2), 1))["errorType"] == "BadConfig"
    assert lake.invoke(kinesis(n(2), 1))["shards"][0]["repeated"] == 1
    lake.configure('stream.kinesis = "clicks"')
    lake.cli("run")
    assert lake.curated() == [1, 2]


def test_an_unknown_stream_or_event_fails(lake):
    lake.configure('stream.kinesis = "clicks"')
    refusal = lake.invoke(kinesis(n(1), stream="views"))
    assert refusal["errorType"] == "BadConfig"
    assert 'kinesis = "views"' in refusal["errorMessage"]
    for event in ({}, {"Records": [{"eventSource": "aws:sqs"}]}, []):
        assert lake.invoke(event)["errorType"] == "BadEvent"


@pytest.mark.parametrize("is_msk", [True, False])
def test_kafka_has_partitions_and_tombstones(lake, is_msk):
    (lake.folder / "rules.dqdl").write_text('Rules = [IsComplete "n"]')
    lake.configure('stream.kafka = "orders"\nrules = "rules.dqdl"' + POSITIVE)
    for _ in range(2):
        lake.invoke(kafka([[*n(1), None, *n(-2)], n(1), [None]], is_msk=is_msk))
    assert lake.curated() == [1, 1]
    assert [it["position"] for it in lake.quarantine()] == ["orders-0:2"]
    landed = duckdb.sql(
        f"SELECT shard, \"offset\", data FROM '{lake.folder}/lake/landing/d/*/0/*.jsonl.gz' ORDER BY 2"
    )
    assert landed.fetchall() == [
        ("orders-0", "0", n(1)[0]),
        ("orders-0", "1", None),
        ("orders-0", "2", n(-2)[0]),
    ]
    lake.cli("status")
    # A batch of nothing but a tombstone is no failure.
    query = "SELECT count(*) AS runs FROM system.monitoring.runs WHERE state = 'FAILED'"
    assert json.loads(lake.cli("sql", query, "--json")) == {"runs": 1}


def test_an_upsert_that_cannot_follow_a_tombstone_says_so(lake):
    lake.configure('stream.kafka = "orders"\nupsert.key = ["n"]')
    lake.invoke(kafka([[*n(1), None]]))
    [tombstone] = lake.quarantine()
    assert "tombstone" in tombstone["failed"][0]
    assert tombstone["position"] == "orders-0:1"


@pytest.mark.parametrize("is_landing_gone", [False, True])
def test_a_topic_that_was_created_anew_fails_until_the_epoch_is_raised(lake, is_landing_gone):
    lake.configure('stream.kafka = "orders"')
    lake.invoke(kafka([n(1, 2)]))
    if is_landing_gone:
        shutil.rmtree(lake.folder / "lake/landing")
    anew = kafka([n(1, 4, 5), n(6)], time=MILLISECONDS + 60_000)
    for _ in range(2):
        assert "set `epoch = 2`" in lake.invoke(anew)["errorMessage"]
    assert lake.curated() == [1, 2, 6]
    lake.configure('stream = { kafka = "orders", epoch = 2 }')
    lake.invoke(anew)
    assert lake.curated() == [1, 1, 2, 4, 5, 6]


@pytest.mark.parametrize("is_msk", [False, True])
def test_firehose_gets_good_records_as_they_came(lake, is_msk):
    lake.configure('stream.firehose = "search"' + POSITIVE)
    packed = gzip.compress(b'{"n": 4}')
    messages = ['{ "n": 1.0 }\n', *n(-1), '{"n": 2}{"n": -2}{"n": 3}\n', packed, "junk", ""]
    for _ in range(2):
        verdicts = lake.transform(*messages, is_msk=is_msk)
        assert verdicts == [
            b'{ "n": 1.0 }\n',
            "Dropped",
            b'{"n": 2}\n{"n": 3}\n',
            packed,
            "Dropped",
            "Dropped",
        ]
    assert [it["raw"] for it in lake.quarantine()] == ['{"n": -1}', '{"n": -2}', "junk"]
    assert lake.curated() == []
    assert not (lake.folder / "lake/landing").exists()
    [partly] = lake.transform(gzip.compress(b'{"n": 5}\n{"n": -5}'), first=10)
    assert gzip.decompress(partly) == b'{"n": 5}'
    assert lake.transform(*n(*[-9] * 20), first=20) == ["Dropped"] * 20
    lake.cli("reconcile", "d")

    lake.cli("erase", "d", "--where", "n = -9")
    lake.configure('stream.firehose = "search"')
    assert lake.transform(*n(-9, 6), first=50) == ["Dropped", b'{"n": 6}']
    lake.cli("replay", "d")
    assert lake.curated() == [-5, -2, -1]


def test_firehose_gets_cleaned_records_within_its_limit(lake):
    lake.configure(
        """stream.firehose = "search"\nignore_columns = ["ip"]\nclean.text = "repeat(trim(text), 3)" """
    )
    [cleaned] = lake.transform('{"text": " a ", "ip": "10.0.0.1"}\n')
    assert cleaned == b'{"text":"aaa"}\n'
    # Neither the columns nor the types of other records show.
    odd = ['{"p":5,"text":"a","wide":[1,"a"]}', '{"p":"n/a","IP":"10.0.0.1"}', '{"p":7.10}']
    expected = [b'{"p":5,"text":"aaa","wide":[1,"a"]}', b'{"p":"n/a","text":null}', b'{"p":7.10,"text":null}']
    assert lake.transform(*odd, first=100) == expected

    event = firehose([json.dumps({"text": "x" * 100_000})] * 30, first=1)
    reply = lake.invoke(event)
    results = [record["result"] for record in reply["records"]]
    assert results == ["Ok"] * 14 + ["ProcessingFailed"] * 16
    assert len(json.dumps(reply)) < 6_000_000
    assert '"RecordsDiverted":16' in (lake.folder / "log").read_text()


def test_firehose_gets_tags(lake):
    (lake.folder / "rules.dqdl").write_text('Rules = [ColumnValues "n" > 0]')
    lake.configure('stream.firehose = "search"\nrules = "rules.dqdl"\non_row_failure = "tag"')
    records = [json.loads(it) for it in lake.transform(*n(1, -1))]
    assert [(it["n"], it["DataQualityEvaluationResult"]) for it in records] == [(1, "Passed"), (-1, "Failed")]


def test_the_size_limit_is_for_each_record_and_firehose_keeps_a_longer_one(lake):
    lake.configure('stream.firehose = "search"\nread.max_record_bytes = 10000')
    many = "\n".join(n(*range(2000))).encode()
    assert lake.transform(many, *n("x" * 10_000)) == [many, "ProcessingFailed"]


def test_a_quarantine_of_nothing_but_junk_stays_there_in_a_replay(lake):
    lake.configure('stream.firehose = "search"')
    assert lake.transform("junk") == ["Dropped"]
    lake.cli("replay", "d")
    assert (lake.curated(), [it["raw"] for it in lake.quarantine()]) == ([], ["junk"])


def test_datasets_that_share_a_source_take_only_their_own_stream(lake):
    shared = 'source = "lake/landing/x"\ninclude = ["{0}/**"]\nstream.kinesis = "{0}"\n'.format
    lake.configure(f"{shared('clicks')}[datasets.e]\n{shared('clicks-2')}")
    lake.invoke(kinesis(n(1)))
    lake.invoke(kinesis(n(2), stream="clicks-2"))
    lake.cli("run")
    assert lake.curated() == [1]


def test_firehose_diverts_what_cannot_be_judged_or_set_aside(lake):
    lake.configure('stream.firehose = "search"' + POSITIVE)
    assert lake.transform('{"other": 1}') == ["ProcessingFailed"]
    (lake.folder / "lake/quarantine").write_text("no folder")
    assert lake.transform(*n(1, -1), first=1) == [b'{"n": 1}', "ProcessingFailed"]
    lake.cli("pause", "d", "--reason", "test")
    assert lake.transform(*n(1), first=3) == ["ProcessingFailed"]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ('stream.firehose = "s"\nrules = "rules.dqdl"', "needs a whole object"),
        ('stream.firehose = "s"\ndedupe_by = ["n"]', "`dedupe_by` needs"),
        ('stream.firehose = "s"' + POSITIVE.replace('"quarantine"', '"fail"'), "on_violation"),
        ('stream.firehose = "s"\n[datasets.e]\nstream.firehose = "s"', "already that of `d`"),
        ('stream = { kinesis = "s", kafka = "s" }', "has one of"),
        ('stream.kinesis = "arn:aws:kinesis:us-east-1:1:stream/s"', "not an ARN"),
        ('stream.kafka = "s"\nread.format = "csv"', "declare its `columns`"),
        ('stream.kafka = "s"\ndelivery.marker = "_SUCCESS"', "is for files"),
    ],
)
def test_a_config_that_cannot_work_is_refused(lake, settings, complaint):
    (lake.folder / "rules.dqdl").write_text('Rules = [IsComplete "n", IsUnique "n"]')
    lake.configure(settings)
    assert complaint in lake.cli("validate", status=2)


@pytest.mark.parametrize("separator", ["\r\n", ""])
def test_the_files_that_firehose_has_diverted_are_gated(lake, separator):
    lake.configure(POSITIVE)
    failure = {"attemptsMade": 4, "arrivalTimestamp": 1, "errorCode": "Lambda.FunctionError"}
    messages = [*n(1, -1), gzip.compress(b'{"n": 2}\n{"n": 3}\n')]
    lines = [json.dumps(failure | {"rawData": encoded(data), "lambdaARN": "arn"}) for data in messages]
    folder = lake.folder / "lake/landing/d/processing-failed/2026/01/01/00"
    folder.mkdir(parents=True)
    (folder / "search-1").write_text(separator.join([*lines, '{"rawData": "*"}']))
    lake.cli("run")
    assert lake.curated() == [1, 2, 3]
    assert [it["raw"] for it in lake.quarantine()] == ['{"n": -1}', '{"rawData": "*"}']


def test_the_sample_events_are_taken(lake, root):
    samples = root / "infra/events/stream"
    lake.configure("")
    shutil.copy(samples / "lakegate.toml", lake.folder)
    for sample in samples.glob("*.json"):
        lake.invoke(json.loads(sample.read_text()))
    rows = [json.loads(line)["last_load"]["rows"] for line in lake.cli("status", "--json").splitlines()]
    assert [(it["curated"], it["quarantined"]) for it in rows] == [(1, 1)] * 3
