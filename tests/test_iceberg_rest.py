"""Logins and lost replies, against a REST catalog of one table whose commits PyIceberg judges."""

import json
from urllib.parse import parse_qs

import pytest
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.io import load_file_io
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest, StaticTable
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.table.update import update_table_metadata
from rig.iceberg import Project, files_in, traces
from rig.loopback import Reply, serving

TABLES = "/v1/main/namespaces/db/tables"
LOGIN = {
    "grant_type": ["client_credentials"],
    "client_id": ["gate"],
    "client_secret": ["p&ss:w+rd"],
    "scope": ["PRINCIPAL_ROLE:ALL"],
}


def reply(status, body):
    return Reply(status, body=json.dumps(body).encode())


def failure(status, message):
    return reply(status, {"error": {"message": message, "code": status}})


class Catalog:
    def __init__(self):
        self.token, self.logins = "first-token", 0
        self.metadata, self.version = None, 0
        self.after_commit = lambda: None

    def answer(self, request):
        if request.path == "/v1/oauth/tokens":
            if parse_qs(request.body.decode()) != LOGIN:
                return reply(401, {"error": "invalid_client", "error_description": request.body.decode()})
            self.logins += 1
            return reply(200, {"access_token": self.token, "token_type": "bearer"})
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return failure(401, "Not authorized")
        match request.method, request.path.removeprefix(TABLES):
            case "GET", "/v1/config?warehouse=my%20lake":
                return reply(200, {"defaults": {}, "overrides": {"prefix": "main"}})
            case "GET", "/v1/main/namespaces/db":
                return reply(200, {"namespace": ["db"]})
            case "GET", "/t" if self.metadata:
                return self.loaded()
            case "POST", "":
                return self.create(json.loads(request.body))
            case "POST", "/t":
                return self.commit(CommitTableRequest.model_validate_json(request.body))
        return failure(404, "No such table")

    def loaded(self):
        file = f"{self.metadata.location}/metadata/{self.version:05}-a.metadata.json"
        return reply(
            200, {"metadata-location": file, "metadata": json.loads(self.metadata.model_dump_json())}
        )

    def create(self, request):
        schema = Schema.model_validate(request["schema"])
        spec = PartitionSpec.model_validate(request["partition-spec"])
        self.metadata = new_table_metadata(schema, spec, UNSORTED_SORT_ORDER, request["location"])
        return self.loaded()

    def commit(self, request):
        try:
            for requirement in request.requirements:
                requirement.validate(self.metadata)
        except CommitFailedException as error:
            return failure(409, str(error))
        self.metadata, self.version = update_table_metadata(self.metadata, request.updates), self.version + 1
        return self.after_commit() or self.loaded()

    def ids(self):
        table = StaticTable(("db", "t"), self.metadata, "", load_file_io(), catalog=None)
        return sorted(table.scan().to_arrow()["id"].to_pylist())


@pytest.fixture
def catalog():
    return Catalog()


@pytest.fixture
def lake(binaries, tmp_path, catalog):
    with serving(catalog.answer) as url:
        lake = Project(binaries, tmp_path)
        keys = f'url = "{url}", warehouse = "my lake", secret = "my-login", scope = "PRINCIPAL_ROLE:ALL"'
        lake.dataset(f'table = "db.t"\npartition_by = ["region"]\ncatalog = {{ {keys} }}')
        lake.environment |= {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "LAKEGATE_SECRET_MY_LOGIN": "gate:p&ss:w+rd",
        }
        yield lake


def test_a_token_is_sent_as_it_is_and_never_stored(lake, catalog):
    lake.environment["LAKEGATE_SECRET_MY_LOGIN"] = "first-token\n"
    lake.load("a.csv", "id,region\n1,eu\n")
    assert (catalog.ids(), catalog.logins) == ([1], 0)
    assert traces(files_in(lake.folder), "first-token") == []


def test_client_credentials_are_exchanged_once(lake, catalog):
    lake.load("a.csv", "id,region\n1,eu\n")
    assert (catalog.ids(), catalog.logins) == ([1], 1)


def test_a_token_that_has_expired_is_renewed(lake, catalog):
    catalog.after_commit = lambda: setattr(catalog, "token", "second-token")
    lake.load("a.csv", "id,region\n1,eu\n")
    assert (catalog.ids(), catalog.logins) == ([1], 2)


@pytest.mark.parametrize(
    ("secret", "advice"),
    [
        ("wrong-token", "check its `secret`"),
        ("gate:wrong-password", "gives no token"),
        (None, "SECRET_MY_LOGIN"),
    ],
)
def test_a_login_that_fails_is_explained_and_loses_nothing(lake, catalog, secret, advice):
    right = lake.environment.pop("LAKEGATE_SECRET_MY_LOGIN")
    lake.land("a.csv", "id,region\n1,eu\n")
    done = lake.run("run", status=2, **({"LAKEGATE_SECRET_MY_LOGIN": secret} if secret else {}))
    assert advice in done.stderr
    assert "wrong-" not in done.stdout + done.stderr
    lake.run("run", LAKEGATE_SECRET_MY_LOGIN=right)
    assert catalog.ids() == [1]


def hang_up():
    raise ConnectionResetError


@pytest.mark.parametrize("lose", [hang_up, lambda: failure(504, "Gateway timeout")], ids=["none", "timeout"])
def test_a_commit_whose_reply_is_lost_counts_once(lake, catalog, lose):
    catalog.after_commit = lose
    first = lake.load("a.csv", "id,region\n1,eu\n")
    lake.load("b.csv", "id,region\n2,eu\n3,eu\n")
    assert (catalog.ids(), len(catalog.metadata.snapshots)) == ([1, 2, 3], 2)
    lake.do("compact", "t")
    lake.do("retract", "t", "--run", first)
    lake.do("erase", "t", "--where", "id = 2")
    assert catalog.ids() == [3]
    lake.do("reconcile", "t")
