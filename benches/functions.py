"""Times the functions of `make build`, from process start to first reply and warm, on a local lake."""

import contextlib
import json
import os
import queue
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gates import CONFIG, RULES
from measure import lake

STARTS, CALLS = 9, 10
PAYMENTS = "payment_id,paid_at,email,currency,amount,settles_on\n" + 100 * (
    "pay_1,2025-06-01 10:00:00,user1@example.org,EUR,12.5,2025-06-02\n"
)


class Runtime(ThreadingHTTPServer):
    """As much of Lambda's runtime API as it takes to hand over an event and get the reply."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.events: queue.Queue[bytes] = queue.Queue()
        self.replies: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def call(self, event: bytes) -> str:
        self.events.put(event)
        if (reply := self.replies.get(timeout=60)).startswith("error"):
            raise SystemExit(reply)
        return reply.partition(" ")[2]


class Handler(BaseHTTPRequestHandler):
    server: Runtime

    def do_GET(self) -> None:
        event = self.server.events.get()
        self.send_response(200)
        self.send_header("Lambda-Runtime-Aws-Request-Id", "1")
        self.send_header("Lambda-Runtime-Deadline-Ms", str(int(time.time() + 900) * 1000))
        self.send_header("Lambda-Runtime-Invoked-Function-Arn", "arn")
        self.end_headers()
        self.wfile.write(event)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.send_response(202)
        self.end_headers()
        self.server.replies.put(f"{self.path.rsplit('/')[-1]} {body}")

    def log_message(self, *_: object) -> None:
        pass


def event_for(name: str, folder: Path, number: int) -> object:
    if name == "guard":
        (path := folder / f"lake/landing/payments/{number}.csv").write_text(PAYMENTS)
        return {"path": str(path)}
    window = {"action": "plan_offline", "crawler": "c", "layout": "{yyyy}/{MM}", "keep": "3 months"}
    return {"crawler-window": window, "notify": {"flush": True}, "stream": {"Records": []}}.get(name, {})


@contextlib.contextmanager
def started(name: str, binary: Path, folder: Path, runtime: Runtime) -> Iterator[None]:
    variables = {
        "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{runtime.server_port}",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{runtime.server_port}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_LAMBDA_FUNCTION_NAME": name,
        "AWS_LAMBDA_FUNCTION_VERSION": "1",
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "1769",
        "LAKEGATE_CONFIG": str(folder / "lakegate.toml"),
        "LAKEGATE_TOPIC": "arn:aws:sns:us-east-1:000000000000:alerts",
        "LAKEGATE_ALERT_STATE": str(folder / "alerts"),
    }
    with subprocess.Popen(
        [binary], env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.kill()


def one_life(name: str, binary: Path, folder: Path) -> list[float]:
    """The seconds to the first reply, and then those of each warm call."""
    runtime, seconds = Runtime(), []
    lake(folder, [], CONFIG, RULES)
    began = time.perf_counter()
    with started(name, binary, folder, runtime):
        for number in range(CALLS):
            runtime.call(json.dumps(event_for(name, folder, number)).encode())
            seconds.append(time.perf_counter() - began)
            began = time.perf_counter()
    return seconds


if __name__ == "__main__":
    for archive in sorted(Path(sys.argv[1]).glob("*/bootstrap.zip")):
        with tempfile.TemporaryDirectory() as scratch:
            name, binary = archive.parent.name, Path(zipfile.ZipFile(archive).extract("bootstrap", scratch))
            binary.chmod(0o755)
            os.sync()
            lives = [one_life(name, binary, Path(scratch, str(life))) for life in range(STARTS)]
            first = statistics.median(life[0] for life in lives)
            warm = statistics.median(seconds for life in lives for seconds in life[1:])
            zipped, unpacked = (path.stat().st_size / 2**20 for path in (archive, binary))
            sizes = f"{zipped:5.1f} MiB zipped {unpacked:4.0f} unpacked"
            print(f"{name:16}{sizes}{first * 1000:6.0f} ms to first reply{warm * 1000:6.1f} ms warm")
