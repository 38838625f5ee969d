"""Iceberg tables in Glue and behind REST, written by the stack and the command line, and read by others."""

import collections
import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import duckdb
import polars
import pyarrow
import pytest
from pyiceberg.table import StaticTable
from rig.function import started
from rig.glue_iceberg import catalog, rows, storage
from rig.loopback import Reply, receiving
from rig.proxy import recording
from rig.waiting import eventually

CONFIG = """
lake = "@LAKE@"

[datasets.burst]
partition_by = ["day"]
table = "lakegate.burst"

[datasets.hourly]
source = "@LAKE@quiet/hourly"
table = "lakegate.hourly"

[datasets.changing]
source = "@LAKE@quiet/changing"
table = "lakegate.changing"
on_overwrite = "replace"
"""


@pytest.fixture(scope="module")
def frozen(emulator, deploy, publish):
    # The emulator takes a bucket whose name begins with "iceberg" for its REST endpoint.
    stack = deploy(emulator, "frozen", GuardConcurrency=4)
    publish(stack, CONFIG)
    return stack


def gate(stack, path, text):
    reply = stack.guard({"bucket": stack.bucket, "key": stack.put(path, text)})
    assert reply.get("outcome") == "loaded", reply
    return reply["result"]


class Bucket:
    """A lake with the dataset `d`, for the command line. The database has the bucket's name."""

    def __init__(self, emulator, lakegate, folder, name):
        self.lakegate, self.name, self.config = lakegate, name, folder / "lakegate.toml"
        self.s3, self.glue, self.table = emulator.client("s3"), emulator.client("glue"), f"{name}.d"
        self.s3.create_bucket(Bucket=name)
        self.configure()

    def configure(self, *lines):
        head = [f'lake = "s3://{self.name}"', "[datasets.d]", f'table = "{self.table}"']
        self.config.write_text("\n".join([*head, *lines]))

    def land(self, name, text):
        self.s3.put_object(Bucket=self.name, Key=f"landing/d/{name}", Body=text)

    def do(self, *arguments, status=0):
        shown = self.lakegate(*arguments, "--json", "--config", self.config, status=status)
        return [json.loads(line) for line in shown.splitlines()] if status < 2 else shown

    def load(self, name, text):
        self.land(name, text)
        [result] = self.do("run")
        return result

    def findings(self):
        [report] = self.do("validate", "--online")
        return [found["message"] for found in report["diagnostics"]]

    def entry(self):
        return self.glue.get_table(DatabaseName=self.name, Name="d")["Table"]

    def keys(self, prefix):
        return [
            it["Key"] for it in self.s3.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", [])
        ]


@pytest.fixture
def bucket(emulator, lakegate, tmp_path):
    return lambda name: Bucket(emulator, lakegate, tmp_path, name)


def types(entry):
    return {column["Name"]: column["Type"] for column in entry["StorageDescriptor"]["Columns"]}


@pytest.mark.filterwarnings("ignore:Iceberg scan planning")
def test_a_new_table_is_iceberg_for_pyiceberg_and_polars(emulator, bucket):
    lake = bucket("fresh")
    lake.configure('columns.at = "timestamp"')
    run_id = lake.load("a.jsonl", '{"id": 1, "at": "2025-03-03T09:00:00.000001Z", "who": {"age": 7}}')[
        "run_id"
    ]
    entry = lake.entry()
    assert (entry["TableType"], entry["Parameters"]["table_type"]) == ("EXTERNAL_TABLE", "ICEBERG")
    assert entry["StorageDescriptor"]["Location"] == "s3://fresh/curated/d"
    assert types(entry) == {
        "id": "bigint",
        "at": "timestamp",
        "who": "struct<age:bigint>",
        "lakegate_run": "string",
    }

    lake.load("b.jsonl", '{"id": 2, "vip": true}')
    assert (
        lake.entry()["Parameters"]["previous_metadata_location"] == entry["Parameters"]["metadata_location"]
    )
    assert types(lake.entry())["vip"] == "boolean"
    assert rows(emulator, lake.table, "id", "who", "vip") == [(1, {"age": 7}, None), (2, None, True)]
    frame = (
        polars.scan_iceberg(catalog(emulator).load_table(lake.table)).filter(polars.col("id") == 1).collect()
    )
    assert frame.select("lakegate_run", polars.col("at").dt.microsecond()).rows() == [(run_id, 1)]


def test_an_upsert_table_is_entered_in_glue(emulator, bucket):
    lake = bucket("current")
    lake.configure('cdc = "dms"', 'upsert = { table = "current.latest", key = ["id"] }')
    lake.load("LOAD00000001.csv", "id,v\n1,a\n2,a\n3,a\n4,a\n")
    lake.do("merge", "d")
    wrong = lake.load("20260105-101010123.csv", "Op,id,v\nD,2,\nI,5,b\n")["run_id"]
    lake.do("merge", "d")
    assert rows(emulator, "current.latest", "id") == [1, 3, 4, 5]
    lake.do("retract", "d", "--run", wrong)
    assert rows(emulator, "current.latest", "id") == [1, 2, 3, 4]


def test_a_plain_table_that_glue_has_already_stays_plain(bucket):
    lake = bucket("adopted")
    place = {"Location": "s3://adopted/curated/d/", "Columns": [{"Name": "id", "Type": "bigint"}]}
    lake.glue.create_database(DatabaseInput={"Name": lake.name})
    lake.glue.create_table(DatabaseName=lake.name, TableInput={"Name": "d", "StorageDescriptor": place})
    run_id = lake.load("a.csv", "id\n1\n")["run_id"]
    assert lake.keys("curated/") == [f"curated/d/{run_id}.parquet"]
    assert "table_type" not in lake.entry().get("Parameters", {})


def test_a_burst_is_loaded_once_and_each_event_follows_its_rows(emulator, frozen, events):
    def land(number):
        key = frozen.put(f"landing/burst/{number}.csv", f"id,day\n{number},d{number % 3}\n")
        # Beside the queue's own delivery.
        return frozen.guard({"bucket": frozen.bucket, "key": key})

    def announced():
        return {int(it["detail"]["source"].split("/")[-1][:-4]) for it in events.about("landing/burst/")}

    def are_all_announced():
        numbers = announced()
        assert not numbers or numbers <= set(rows(emulator, "lakegate.burst", "id"))
        return len(numbers) == 24

    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(land, range(24))
        eventually(are_all_announced, "24 results", seconds=300)
        assert [reply.get("outcome", reply) for reply in replies] == ["loaded"] * 24
    assert rows(emulator, "lakegate.burst", "id") == list(range(24))
    assert len({event["detail"]["resultId"] for event in events.about("landing/burst/")}) == 24


def test_the_hourly_function_merges_small_files(emulator, frozen):
    for number in range(8):
        gate(frozen, f"quiet/hourly/{number}.csv", f"id\n{number}\n")

    def optimized(**event):
        reply = frozen.invoke(frozen.outputs["AuditFunction"], event)
        assert "rolled_up" in reply, reply
        return reply.get("optimized", {}).get("hourly")

    assert optimized() == 8
    assert len(catalog(emulator).load_table("lakegate.hourly").scan().plan_files()) == 1
    assert optimized(now="2100-01-01T00:00:00Z") is None
    assert len(catalog(emulator).load_table("lakegate.hourly").snapshots()) == 1
    assert len(frozen.keys("curated/hourly/data/")) == 1
    assert rows(emulator, "lakegate.hourly", "id") == list(range(8))


def test_a_replacement_a_widening_a_retraction_and_an_erasure(emulator, frozen, lakegate):
    def do(*arguments):
        return json.loads(lakegate(*arguments, "--json", "--config", frozen.outputs["Config"]))

    def table():
        return rows(emulator, "lakegate.changing", "who", "n")

    gate(frozen, "quiet/changing/a.csv", "who,n\nold,1\n")
    gate(frozen, "quiet/changing/a.csv", "who,n\nada@example.org,2\nbo,3\n")
    assert table() == [("ada@example.org", 2), ("bo", 3)]

    widening = gate(frozen, "quiet/changing/b.csv", "who,n\ncy,0.5\n")
    assert table() == [("ada@example.org", 2), ("bo", 3), ("cy", 0.5)]
    entry = emulator.client("glue").get_table(DatabaseName="lakegate", Name="changing")["Table"]
    assert types(entry)["n"] == "double"

    do("retract", "changing", "--run", widening["run_id"], "--reason", "a test file")
    assert table() == [("ada@example.org", 2), ("bo", 3)]

    assert do("erase", "changing", "--where", "who = 'ada@example.org'")["curated"] == 1
    assert table() == [("bo", 3)]
    erased = catalog(emulator).load_table("lakegate.changing")
    assert len(erased.snapshots()) == 1
    live = [task.file.file_path.split("/", 3)[3] for task in erased.scan().plan_files()]
    assert frozen.keys("curated/changing/data/") == live
    assert do("reconcile", "changing")["differences"] == []


@pytest.mark.parametrize(("name", "folders"), [("stays", "ddd"), ("moves", "def")])
def test_migrate_to_iceberg_and_back_keeps_what_others_wrote_in_glue(
    emulator, bucket, tmp_path, name, folders
):
    lake = bucket(name)

    def configure(table_format, folder):
        place = f'curated = "s3://{name}/curated/{folder}"'
        lake.configure(f'table_format = "{table_format}"', place, 'partition_by = ["part"]')

    def notes():
        entry = lake.entry()
        columns = entry["StorageDescriptor"]["Columns"] + entry.get("PartitionKeys", [])
        comments = {column["Name"]: column["Comment"] for column in columns if column.get("Comment")}
        return entry["Description"], entry["Parameters"]["steward"], comments

    configure("parquet", folders[0])
    lake.load("a.csv", "id,part\n1,x\n2,y\n")
    entry = {key: lake.entry()[key] for key in ("Name", "Parameters", "StorageDescriptor", "PartitionKeys")}
    entry["StorageDescriptor"]["Columns"][0]["Comment"], entry["PartitionKeys"][0]["Comment"] = "Key", "Shelf"
    entry["Parameters"]["steward"] = "ada"
    lake.glue.update_table(DatabaseName=name, TableInput=entry | {"Description": "Parts"})
    written = ("Parts", "ada", {"id": "Key", "part": "Shelf"})

    configure("iceberg", folders[0])
    assert "stays plain Parquet until `lakegate migrate d`" in lake.findings()[0]
    configure("iceberg", folders[1])
    assert lake.do("migrate", "d")[0]["table_format"] == "iceberg"
    entry = lake.entry()
    assert (entry["Parameters"]["table_type"], entry.get("PartitionKeys", [])) == ("ICEBERG", [])
    assert entry["StorageDescriptor"]["Location"] == f"s3://{name}/curated/{folders[1]}"
    assert rows(emulator, lake.table, "id", "part") == [(1, "x"), (2, "y")]
    assert lake.keys(f"curated/{folders[0]}/part=") == []
    lake.load("b.csv", "id,part\n3,z\n")
    assert rows(emulator, lake.table, "id") == [1, 2, 3]
    assert (notes(), lake.findings()) == (written, [])

    configure("parquet", folders[1])
    assert "stays Iceberg until `lakegate migrate d`" in lake.findings()[0]
    configure("parquet", folders[2])
    assert lake.do("migrate", "d")[0]["table_format"] == "parquet"
    entry, location = lake.entry(), f"s3://{name}/curated/{folders[2]}/"
    assert set(entry["Parameters"]) == {"EXTERNAL", "classification", "steward"}
    assert (entry["StorageDescriptor"]["Location"], types(entry)) == (location, {"id": "bigint"})
    partitions = lake.glue.get_partitions(DatabaseName=name, TableName="d")["Partitions"]
    assert sorted(it["StorageDescriptor"]["Location"] for it in partitions) == [
        f"{location}part={part}/" for part in "xyz"
    ]
    assert notes() == written
    for key in lake.keys("curated/"):
        assert key.startswith(f"curated/{folders[2]}/part=")
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        lake.s3.download_file(name, key, tmp_path / key)
    found = duckdb.sql(f"FROM '{tmp_path}/curated/**/*.parquet' ORDER BY id").fetchall()
    assert found == [(1, "x"), (2, "y"), (3, "z")]
    assert lake.do("reconcile", "d")[0]["differences"] == []


def test_a_dropped_table_stops_loads_until_it_is_built_again(emulator, bucket):
    lake = bucket("dropped")
    lake.load("a.csv", "id\n1\n")
    lake.glue.delete_table(DatabaseName=lake.name, Name="d")
    lake.land("b.csv", "id\n2\n")
    for message in (lake.do("run", status=2), *lake.findings()):
        assert "`dropped.d` in Glue is gone" in message
        assert "--from-landing" in message
    assert len(lake.findings()) == 1

    lake.do("migrate", "d", "--from-landing")
    lake.do("run")
    assert rows(emulator, lake.table, "id") == [1, 2]
    assert lake.do("reconcile", "d")[0]["differences"] == []


def test_a_local_audit_reads_the_tables_of_others_and_does_not_count_the_run_column(
    emulator, bucket, tmp_path
):
    lake = bucket("foreign")
    lake.load("a.csv", "id,note\n1,a\n3,c\n")
    data = pyarrow.table({"id": [1, 2, 3], "note": ["a", "b", "c"]})
    theirs = catalog(emulator).create_table("foreign.theirs", data.schema, "s3://foreign/theirs")
    theirs.append(data)
    theirs.delete("id = 2")

    (tmp_path / "a.dqdl").write_text('Rules = [ RowCount = 2, ColumnCount = 2, Sum "id" = 4 ]')
    subjects = {"a": 'table = "foreign.theirs"', "b": 'table = "foreign.d"', "c": 'dataset = "d"'}
    lake.configure("[audits]", *(f'{name} = {{ {it}, rules = "a.dqdl" }}' for name, it in subjects.items()))
    assert [result["state"] for result in lake.do("audit")] == ["SUCCEEDED"] * 3


@pytest.mark.parametrize("service", ["glue", "s3tables"])
def test_a_table_behind_a_signed_rest_endpoint(emulator, bucket, service):
    lake, tables = bucket(f"rest{service}"), emulator.client("s3tables")
    warehouse = "0" * 12 if service == "glue" else tables.create_table_bucket(name="tables")["arn"]
    server = f'url = "{emulator.url}/iceberg", warehouse = "{warehouse}", sigv4 = "{service}"'
    lake.configure(f"catalog = {{ {server} }}", 'on_overwrite = "replace"')

    def found():
        if service == "glue":
            return rows(emulator, lake.table, "id", "note")
        pointer = tables.get_table_metadata_location(tableBucketARN=warehouse, namespace=lake.name, name="d")
        table = StaticTable.from_metadata(pointer["metadataLocation"], storage(emulator))
        return sorted((row["id"], row["note"]) for row in table.scan().to_arrow().to_pylist())

    lake.load("a.csv", "id\n1\n")
    lake.load("b.csv", "id,note\n2,new\n")
    assert found() == [(1, None), (2, "new")]
    lake.load("a.csv", "id\n3\n")
    lake.do("compact", "d")
    assert found() == [(2, "new"), (3, None)]
    assert lake.do("reconcile", "d")[0]["differences"] == []


def test_the_functions_take_the_secret_of_a_catalog_from_parameter_store(
    emulator, frozen, binaries, bucket, tmp_path
):
    functions, path = emulator.client("lambda"), frozen.outputs["Secrets"]
    for function in ("GuardFunction", "AuditFunction"):
        settings = functions.get_function_configuration(FunctionName=frozen.outputs[function])
        assert settings["Environment"]["Variables"]["LAKEGATE_SECRETS"] == path
    emulator.client("ssm").put_parameter(Name=f"{path}polaris", Value="a-token", Type="SecureString")

    lake = bucket("secret")
    lake.land("a.csv", "id\n1\n")
    variables = emulator.environment | {"LAKEGATE_CONFIG": str(lake.config), "LAKEGATE_SECRETS": path}
    with (
        receiving(Reply(403)) as (url, requests),
        started(binaries / "guard", tmp_path / "log", **variables) as guard,
    ):
        lake.configure(f'catalog = {{ url = "{url}", secret = "polaris" }}')
        reply = guard({"bucket": lake.name, "key": "landing/d/a.csv"})
    assert {request.headers["authorization"] for request in requests} == {"Bearer a-token"}
    assert "check its `secret`" in reply["errorMessage"]
    assert "a-token" not in json.dumps(reply) + (tmp_path / "log").read_text()


def test_a_small_clean_object_costs_a_warm_function_few_requests(emulator, binaries, bucket, tmp_path):
    lake = bucket("counted")
    with contextlib.ExitStack() as exits:
        (s3, requests), (glue, calls) = (exits.enter_context(recording(emulator.port)) for _ in range(2))
        variables = {
            "LAKEGATE_CONFIG": str(lake.config),
            "AWS_ENDPOINT_URL_S3": s3,
            "AWS_ENDPOINT_URL_GLUE": glue,
        }
        guard = exits.enter_context(
            started(binaries / "guard", tmp_path / "log", **emulator.environment | variables)
        )
        for number in range(3):
            lake.land(f"{number}.csv", f"id\n{number}\n")
            requests.clear()
            calls.clear()
            assert guard({"bucket": lake.name, "key": f"landing/d/{number}.csv"})["outcome"] == "loaded"

    def kind(method, path):
        is_delete = method == "DELETE" or "?delete" in path
        # S3 prices a listing like a write.
        return (
            "delete" if is_delete else "write" if method in ("PUT", "POST") or "list-type" in path else "read"
        )

    counts = collections.Counter(kind(*request) for request in requests) + collections.Counter(
        glue=len(calls)
    )
    limits = {"write": 18, "read": 11, "delete": 2, "glue": 5}
    listed = "\n".join(map(" ".join, requests))
    assert all(1 <= counts[name] <= limit for name, limit in limits.items()), f"{counts}\n{listed}"
