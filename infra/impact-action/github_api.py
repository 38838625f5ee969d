"""The few calls of GitHub's REST API that the action needs."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

PAGE_SIZE = 100
ATTEMPTS = 3


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class GitHub:
    url: str
    token: str

    def send(
        self, method: str, path: str, body: object = None, media: str = "application/vnd.github+json"
    ) -> bytes:
        request = Request(self.url + path, None if body is None else json.dumps(body).encode(), method=method)
        request.add_header("Accept", media)
        request.add_header("Content-Type", "application/json")
        request.add_header("X-GitHub-Api-Version", "2022-11-28")
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        attempt = 1
        while True:
            try:
                with urlopen(request, timeout=30) as reply:
                    return bytes(reply.read())
            except HTTPError as error:
                # A POST that timed out may have happened, and a second would double the comment.
                if error.code < 500 or method == "POST" or attempt == ATTEMPTS:
                    said = error.read().decode(errors="replace")[:300]
                    raise Refused(
                        error.code, f"GitHub answered {method} {path} with {error.code}: {said}"
                    ) from None
            time.sleep(attempt)
            attempt += 1

    def get(self, path: str) -> Any:
        return json.loads(self.send("GET", path))

    def pages(self, path: str) -> Iterator[Any]:
        for page in count(1):
            items = self.get(f"{path}?per_page={PAGE_SIZE}&page={page}")
            yield from items
            if len(items) < PAGE_SIZE:
                return
