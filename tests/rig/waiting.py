import time


def eventually(look, what, seconds=180):
    """Returns the first true value of `look()`. The limit is only there to end a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return found
