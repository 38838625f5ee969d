"""The notify function, with its state in a folder and a stand-in for SNS."""

import contextlib
from urllib.parse import parse_qs

from rig.function import started
from rig.loopback import Reply, serving

PUBLISHED = b"<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>"


@contextlib.contextmanager
def notifier(binaries, state, log, window_seconds):
    """Yields `invoke(event)` and the growing list of the messages that it has sent."""
    messages = []

    def publish(request):
        messages.extend(parse_qs(request.body.decode())["Message"])
        return Reply(200, {}, PUBLISHED)

    variables = {
        "AWS_REGION": "us-east-1",
        "LAKEGATE_TOPIC": "arn:aws:sns:us-east-1:111122223333:alerts",
        "LAKEGATE_ALERT_STATE": str(state),
        "LAKEGATE_DIGEST_SECONDS": str(window_seconds),
    }
    with (
        serving(publish) as url,
        started(binaries / "notify", log, AWS_ENDPOINT_URL=url, **variables) as invoke,
    ):
        yield invoke, messages
