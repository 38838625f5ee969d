"""OpenLineage events, its real client, and a lake in a folder."""

import contextlib
import json
import os
import subprocess
import uuid

from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.serde import Serde

KEY = "example-key-of-a-sender"
NAMESPACE = "s3://marts"


def run_event(source, destination):
    return event_v2.RunEvent(
        eventType=event_v2.RunState.COMPLETE,
        eventTime="2025-03-05T02:10:00+00:00",
        run=event_v2.Run(runId=str(uuid.uuid4())),
        job=event_v2.Job(namespace="nightly", name=f"make_{destination}"),
        inputs=[event_v2.InputDataset(namespace=NAMESPACE, name=source)],
        outputs=[event_v2.OutputDataset(namespace=NAMESPACE, name=destination)],
    )


def event(source, destination):
    return Serde.to_dict(run_event(source, destination))


def client(url, key=KEY, **settings):
    auth = {"auth": {"type": "api_key", "apiKey": key}} if key else {}
    return OpenLineageClient(
        config={"transport": {"type": "http", "url": url, "timeout": 120} | auth | settings}
    )


def edges_of(graph):
    """The sorted names of each edge's ends in what `lineage graph --json` printed."""
    return sorted(
        (edge["source"]["name"], edge["destination"]["name"]) for edge in json.loads(graph)["edges"]
    )


class Lake:
    def __init__(self, binaries, folder, config=""):
        self.binary, self.folder = binaries / "lakegate", folder
        self.config = folder / "lakegate.toml"
        self.environment = {"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true"}
        folder.mkdir(exist_ok=True)
        if config is not None:
            self.configure(config)

    def configure(self, config):
        self.config.write_text(f'lake = "lake"\n{config}\n')

    def write(self, path, content):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(content)

    def run(self, *arguments, status=0, **variables):
        command, environment = [self.binary, *arguments], self.environment | variables
        done = subprocess.run(
            command, cwd=self.folder, env=environment, text=True, capture_output=True, timeout=120
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def edges(self):
        return edges_of(self.run("lineage", "graph", "--json").stdout)

    @contextlib.contextmanager
    def serving(self, *arguments, **variables):
        """Yields the URL of `serve`."""
        command = [self.binary, "serve", "--port", "0", *arguments]
        environment = self.environment | variables
        with subprocess.Popen(
            command, cwd=self.folder, env=environment, text=True, stdout=subprocess.PIPE
        ) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.kill()
