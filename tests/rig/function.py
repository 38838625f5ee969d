"""Stand-ins for Lambda's runtime API and for a function URL."""

import base64
import contextlib
import json
import queue
import subprocess

from rig.loopback import Reply, serving


@contextlib.contextmanager
def started(binary, log, **variables):
    """Yields `invoke(event)`, which gives the function's reply or its error document."""
    events, replies = queue.Queue(), queue.Queue()

    def runtime(request):
        if not request.path.endswith("/next"):
            replies.put(json.loads(request.body))
            return Reply(202)
        headers = {"Lambda-Runtime-Aws-Request-Id": "1", "Lambda-Runtime-Deadline-Ms": "99999999999999"}
        return Reply(200, headers, json.dumps(events.get()).encode())

    def invoke(event):
        events.put(event)
        return replies.get(timeout=120)

    with serving(runtime) as url, log.open("w") as output:
        environment = {
            "AWS_LAMBDA_RUNTIME_API": url.removeprefix("http://"),
            "AWS_LAMBDA_FUNCTION_NAME": binary.name,
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "128",
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        process = subprocess.Popen([binary], env=environment | variables, stdout=output, stderr=output)
        try:
            yield invoke
        finally:
            process.kill()
            process.wait()


def function_url(invoke):
    """A server that turns each request into a function URL's event."""

    def answer(request):
        is_text = request.body.isascii()
        reply = invoke(
            {
                "version": "2.0",
                "rawPath": request.path,
                "headers": request.headers,
                "requestContext": {"timeEpoch": 0, "http": {"method": request.method, "path": request.path}},
                "body": (request.body if is_text else base64.b64encode(request.body)).decode(),
                "isBase64Encoded": not is_text,
            }
        )
        return Reply(reply["statusCode"], reply["headers"], reply["body"].encode())

    return serving(answer)
