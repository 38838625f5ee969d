"""MiniStack on a free loopback port, and an environment that can reach nothing else."""

import contextlib
import functools
import os
import signal
import socket
import subprocess

import boto3
import botocore.config
import botocore.session

from rig.waiting import eventually

REGION = "us-east-1"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Emulator:
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        # Functions inherit this, so nothing of the user's own account may be in it.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("AWS_", "LAKEGATE_")) and not name.lower().endswith("_proxy")
        }
        self.environment = inherited | {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "DOCKER_HOST": f"unix://{folder}/no-docker.sock",
            "SAM_CLI_TELEMETRY": "0",
        }
        unconfigured = botocore.session.Session({"profile": (None, None, None, None)})
        session = boto3.Session("test", "test", region_name=REGION, botocore_session=unconfigured)
        patient = botocore.config.Config(
            read_timeout=300, max_pool_connections=32, retries={"total_max_attempts": 1}, proxies={}
        )
        self.client = functools.cache(
            lambda name: session.client(name, endpoint_url=self.url, config=patient)
        )

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@contextlib.contextmanager
def running(program, folder, enforce_roles=False):
    emulator = Emulator(folder)
    settings = {
        "BIND_HOST": "127.0.0.1",
        "MINISTACK_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(emulator.port),
        # These two would listen on every interface.
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "S3_DATA_DIR": str(folder / "s3"),
        "AUTH": str(enforce_roles).lower(),
        "TMPDIR": str(folder),
    }
    log = folder / "emulator.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [program],
            env=emulator.environment | settings,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        eventually(lambda: emulator.is_listening() or server.poll() is not None, "the emulator")
        assert server.poll() is None, log.read_text()
        yield emulator
    finally:
        # The group holds the functions too.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
