"""`make test-trino` starts Trino, and SeaweedFS for S3 and a REST catalog."""

import json
import os
import urllib.request
import uuid

import boto3
import pytest
from rig.iceberg import Project
from rig.loopback import Reply, serving

CREDENTIALS = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}


def query(sql):
    """Trino's rows."""
    url, body, rows = f"{os.environ['LAKEGATE_TEST_TRINO']}/v1/statement", sql.encode(), []
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    headers = {
        "X-Trino-User": "test",
        "X-Trino-Time-Zone": "UTC",
        "X-Trino-Client-Capabilities": "PARAMETRIC_DATETIME",
    }
    while url:
        with opener.open(urllib.request.Request(url, body, headers), timeout=120) as reply:
            page = json.load(reply)
        assert "error" not in page, f"{sql}: {page['error']['message']}"
        rows += map(tuple, page.get("data", []))
        url, body = page.get("nextUri"), None
    return rows


class Shared(Project):
    """A lake on S3, whose table the REST catalog has, and so Trino too."""

    def __init__(self, binaries, folder, s3):
        self.s3, self.id = s3, f"t_{uuid.uuid4().hex}"
        self.name = f"rest.db.{self.id}"
        super().__init__(binaries, folder)
        self.dataset()

    def configure(self, config):
        self.config.write_text(f'lake = "s3://lake/{self.id}"\n{config}\n')

    def dataset(self, settings=""):
        catalog = f'url = "{os.environ["LAKEGATE_TEST_CATALOG"]}", warehouse = "warehouse", sigv4 = "s3"'
        super().dataset(
            f'source = "lake/landing/t"\ntable = "db.{self.id}"\ncatalog = {{ {catalog} }}\n{settings}'
        )

    def rows(self, columns):
        """In order of the first column. Trino and lakegate must agree on them."""
        rows = query(f"SELECT {', '.join(columns.split())} FROM {self.name} ORDER BY 1")
        assert self.sql(f"SELECT {', '.join(columns.split())} FROM t ORDER BY 1") == rows
        return rows

    def ids(self):
        return [id for (id,) in self.rows("id")]

    def files(self):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket="lake", Prefix=f"{self.id}/")
        keys = [entry["Key"] for page in pages for entry in page["Contents"]]
        return {key: self.s3.get_object(Bucket="lake", Key=key)["Body"].read() for key in keys}


@pytest.fixture(scope="session")
def trino():
    query("CREATE SCHEMA IF NOT EXISTS iceberg.db")
    return query


@pytest.fixture(scope="session")
def s3():
    return boto3.client("s3", "us-east-1", endpoint_url=os.environ["LAKEGATE_TEST_S3"], **CREDENTIALS)


@pytest.fixture
def shared(binaries, tmp_path, s3):
    # A lake on S3 announces its runs to EventBridge.
    with serving(lambda _: Reply(200, body=b'{"Entries": [{"EventId": "1"}]}')) as events:
        lake = Shared(binaries, tmp_path, s3)
        lake.environment |= {name.upper(): value for name, value in CREDENTIALS.items()}
        lake.environment |= {
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": events,
            "AWS_ENDPOINT_URL_S3": s3.meta.endpoint_url,
        }
        yield lake
