"""Events on their way out of a lake: `emit` and `lineage export`, against stand-ins."""

import csv
import json
import socket
import uuid

import pytest
from rig.lineage import KEY, NAMESPACE, Lake, event
from rig.loopback import Reply, receiving

DATASET = '[datasets.orders]\nrules = "orders.dqdl"\nowner = "payments"\n'
CONSUMER = '[consumers.board]\ninputs = ["sales.daily"]\nowner = "finance"\n'
AWKWARD = 'a "b",\nc'


def described():
    """A run with every facet that the graph keeps."""

    def source(field, kind, subtype):
        steps = [{"type": kind, "subtype": subtype}]
        return {"namespace": NAMESPACE, "name": "raw", "field": field, "transformations": steps}

    run = event("raw", "daily")
    parent = {"run": {"runId": str(uuid.uuid4())}, "job": {"namespace": "airflow", "name": "sales"}}
    run["run"] = {"runId": "no-uuid", "facets": {"parent": parent}}
    run["job"]["facets"] = {"sql": {"query": AWKWARD}, "ownership": {"owners": [{"name": "team:sales"}]}}
    run["outputs"][0]["outputFacets"] = {"outputStatistics": {"rowCount": 7}}
    run["outputs"][0]["facets"] = {
        "schema": {"fields": [{"name": "sum"}]},
        "symlinks": {"identifiers": [{"namespace": "hive://store", "name": "sales.daily", "type": "TABLE"}]},
        "columnLineage": {
            "fields": {"sum": {"inputFields": [source("total", "DIRECT", "AGGREGATION")]}},
            "dataset": [source("day", "INDIRECT", "GROUP_BY")],
        },
    }
    return run


def land(lake, name="a"):
    lake.write("orders.dqdl", 'Rules = [ IsComplete "id" ]')
    lake.write(f"lake/landing/orders/{name}.csv", f"id,total\n{ord(name)},10\n")


@pytest.fixture
def lake(binaries, tmp_path):
    lake = Lake(binaries, tmp_path / "full", DATASET + CONSUMER)
    land(lake)
    lake.run("run", "--now", "2025-03-03T09:00:00Z")
    run = described()
    events = [
        run | {"eventType": "START", "eventTime": "2025-03-05T02:00:00Z"},
        run,
        event("daily", AWKWARD) | {"eventType": "FAIL"},
        event("daily", "stream") | {"eventType": "RUNNING"},
        event("daily", "report") | {"outputs": []},
        {name: part for name, part in event("daily", "view").items() if name not in ("run", "eventType")},
        {"eventTime": "2025-03-05T02:00:00Z", "dataset": {"namespace": NAMESPACE, "name": "alone"}},
    ]
    lake.write("events.jsonl", "".join(json.dumps(each) + "\n" for each in events))
    lake.run("lineage", "import", "events.jsonl")
    return lake


def exported(lake, *arguments):
    lines = lake.run("lineage", "export", "--now", "2025-04-01T00:00:00Z", *arguments).stdout
    return [json.loads(line) for line in lines.splitlines()]


def essence(lake):
    graph = json.loads(lake.run("lineage", "graph", "--json").stdout)
    nodes = [(node["namespace"], node["name"], node["owners"]) for node in graph["datasets"]]
    edges = {
        (edge["source"]["name"], edge["destination"]["name"], edge["job"]["name"]): (
            edge["columns"],
            edge["rows"],
            [edge["run"][key] for key in ("state", "duration_ms", "dag", "task", "query")],
        )
        for edge in graph["edges"]
    }
    reads = {job["name"]: job["reads"] for job in graph["jobs"]}
    return sorted(nodes), edges, reads


def test_an_export_makes_the_same_graph_in_an_empty_lake(binaries, tmp_path, lake):
    assert len(lake.edges()) == 7
    lake.run("lineage", "export", "--out", tmp_path / "all.jsonl")
    from_file, by_http = Lake(binaries, tmp_path / "from-file"), Lake(binaries, tmp_path / "by-http")
    from_file.run("lineage", "import", tmp_path / "all.jsonl")
    with by_http.serving("--key", KEY) as url:
        lake.run("lineage", "export", "--url", url, OPENLINEAGE_API_KEY=KEY)
    assert essence(from_file) == essence(by_http) == essence(lake)
    assert "finance" in from_file.run("lineage", "impact", "sales.daily").stdout


def test_run_ids_are_stable_uuids(lake):
    events = exported(lake)
    assert events == exported(lake)
    assert all(uuid.UUID(each["run"]["runId"]) for each in events if "run" in each)


def test_the_gates_runs_have_their_quality_since_a_day(lake):
    def checked(*arguments):
        return sum("dataQualityAssertions" in json.dumps(each) for each in exported(lake, *arguments))

    land(lake, "b")
    lake.run("run", "--now", "2025-03-04T09:00:00Z")
    assert [checked(), checked("--since", "2025-03-04"), checked("--since", "2025-03-05")] == [2, 1, 0]


def test_datahub_gets_only_run_events_from_the_configured_producer(lake):
    lake.configure(f'{DATASET}{CONSUMER}[lineage]\nproducer = "https://example.com/known"')
    with receiving(Reply(200)) as (url, requests):
        done = lake.run(
            "lineage", "export", "--to", "datahub", "--url", url, "--json", OPENLINEAGE_API_KEY=KEY
        )
    assert json.loads(done.stdout) == {"version": 1, "to": "datahub", "events": len(requests)}
    assert {(request.path, request.headers["authorization"]) for request in requests} == {
        ("/openapi/openlineage/api/v1/lineage", f"Bearer {KEY}")
    }
    events = [json.loads(request.body) for request in requests]
    assert all(each["run"]["runId"] and each["producer"] == "https://example.com/known" for each in events)
    assert {"board", "make_view", "orders"} <= {each["job"]["name"] for each in events}


def test_a_busy_server_is_tried_again(lake):
    with receiving(Reply(503), Reply(429), Reply(201)) as (url, requests):
        lake.run("lineage", "export", "--url", f"{url}/api/v1/lineage")
    assert requests[0] == requests[1] == requests[2]
    assert (requests[0].path, len(requests)) == ("/api/v1/lineage", len(exported(lake)) + 2)


@pytest.mark.parametrize(("status", "told"), [(401, "OPENLINEAGE_API_KEY"), (422, "not for")])
def test_a_refusal_stops_the_export_and_shows_no_key(lake, status, told):
    with receiving(Reply(201), Reply(status, {}, f"not for {KEY}".encode())) as (url, requests):
        error = lake.run("lineage", "export", "--url", url, status=2, OPENLINEAGE_API_KEY=KEY).stderr
        error += lake.run("lineage", "export", "--url", url.replace("//", f"//me:{KEY}@"), status=2).stderr
    assert len(requests) == 2
    assert all(part in error for part in ("after 1 of", f"status {status}", told, "has a login"))
    assert KEY not in error


def test_neptunes_edges_lead_to_its_nodes(lake):
    assert "--out" in lake.run("lineage", "export", "--to", "neptune", status=2).stderr
    lake.run("lineage", "export", "--to", "neptune", "--out", "neptune")

    def rows(name):
        with (lake.folder / "neptune" / name).open(newline="") as file:
            rows = list(csv.DictReader(file))
        assert len({row[":ID"] for row in rows}) == len(rows)
        return rows

    nodes = {row[":ID"]: (row[":LABEL"], row["name:String"]) for row in rows("nodes.csv")}
    edges = {(nodes[row[":START_ID"]], row[":TYPE"], nodes[row[":END_ID"]]): row for row in rows("edges.csv")}
    flows = [(start[1], end[1]) for start, kind, end in edges if (start[0], kind) == ("Dataset", "FEEDS")]
    assert sorted(flows) == lake.edges()
    daily = edges[("Dataset", "raw"), "FEEDS", ("Dataset", "daily")]
    assert (daily["query:String"], daily["rows:Long"], daily["duration_ms:Long"]) == (AWKWARD, "7", "600000")
    assert edges[("Column", "total"), "FEEDS", ("Column", "sum")]["direct:Bool"] == "true"


def emitting(binaries, folder, url):
    lake = Lake(binaries, folder, f'{DATASET}[lineage]\nemit = "{url}"')
    land(lake, "a")
    land(lake, "b")
    return lake


def test_each_new_run_is_emitted_once(binaries, tmp_path):
    with receiving(Reply(201)) as (url, requests):
        lake = emitting(binaries, tmp_path, url)
        assert "warning" not in lake.run("run", OPENLINEAGE_API_KEY=KEY).stderr
        lake.run("run", "orders", "lake/landing/orders/a.csv")
    assert [json.loads(request.body)["eventType"] for request in requests] == ["START", "COMPLETE"] * 2
    assert {request.headers["authorization"] for request in requests} == {f"Bearer {KEY}"}


def test_the_table_is_named_as_each_catalog_spells_it(binaries, tmp_path):
    names = {
        "arn:aws:glue:eu-west-1:111122223333": "table/sales/orders",
        "awsathena://athena.eu-west-1.amazonaws.com": "awsdatacatalog.sales.orders",
    }
    catalogs = [*names, "trino://trino.example.com:8443/iceberg"]
    names["trino://trino.example.com:8443"] = "iceberg.sales.orders"
    with receiving(Reply(201)) as (url, requests):
        settings = f'[lineage]\nemit = "{url}"\ncatalogs = {catalogs}'
        lake = Lake(binaries, tmp_path, f'[datasets.orders]\ntable = "sales.orders"\n{settings}')
        land(lake)
        lake.run("run")
    links = json.loads(requests[0].body)["outputs"][0]["facets"]["symlinks"]["identifiers"]
    assert {link["namespace"]: link["name"] for link in links} == names


def test_an_iceberg_table_says_how_it_is_stored(binaries, tmp_path):
    def storage(table_format):
        with receiving(Reply(201)) as (url, requests):
            config = f'[datasets.orders]\ntable_format = "{table_format}"\n[lineage]\nemit = "{url}"'
            lake = Lake(binaries, tmp_path / table_format, config)
            land(lake)
            lake.run("run")
        curated, quarantine = json.loads(requests[-1].body)["outputs"]
        assert curated["name"].endswith("/curated/orders")
        assert "storage" not in quarantine["facets"]
        return curated["facets"].get("storage")

    facet = storage("iceberg")
    assert (facet["storageLayer"], facet["fileFormat"]) == ("iceberg", "parquet")
    assert storage("parquet") is None


def warnings_of_a_run(lake):
    done = lake.run("run", "--json")
    assert [json.loads(line)["rows"]["curated"] for line in done.stdout.splitlines()] == [1, 1]
    return [line for line in done.stderr.splitlines() if line.startswith("warning")]


def test_a_failing_server_fails_no_run(binaries, tmp_path):
    with receiving(Reply(500)) as (url, _):
        assert ["status 500" in line for line in warnings_of_a_run(emitting(binaries, tmp_path, url))] == [
            True
        ] * 2


@pytest.mark.parametrize(("listens", "second"), [(False, "no reply"), (True, "for a minute")])
def test_a_closed_or_silent_port_fails_no_run(binaries, tmp_path, listens, second):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        warnings = warnings_of_a_run(
            emitting(binaries, tmp_path, f"http://127.0.0.1:{port.getsockname()[1]}")
        )
    assert "no reply" in warnings[0]
    assert second in warnings[1]
