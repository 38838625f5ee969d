"""Rules on data that is in no lake."""

import json
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from lakegate import _frames, _native
from lakegate._errors import LakegateError
from lakegate._native import Frame
from lakegate._result import Result
from lakegate._session import session


@dataclass
class _Rows:
    original: Any
    data: Frame | str
    failures: Frame
    document: str
    evaluate: Callable[[bool], tuple[str, str, Frame | None]]

    def split(self) -> tuple[Any, Any]:
        if isinstance(self.data, str):
            return self._records()._split()
        return _frames.split(self.original, self.data, self.failures)

    def tagged(self) -> Any:
        if isinstance(self.data, str):
            return self._records()
        return _frames.tagged(self.original, self.data, self._records()._tags())

    def _records(self) -> Frame:
        document, _, records = self.evaluate(True)
        now, before = json.loads(document), json.loads(self.document)
        if records is None or any(now[key] != before[key] for key in ("run_id", "rows")):
            raise LakegateError("the data has changed since it was checked; check it again", "data")
        return records


def check(
    data: Any,
    rules: str | os.PathLike[str] | None = None,
    *,
    expect: Mapping[str, str] | None = None,
    references: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
) -> Result:
    """Evaluates data as the gate would, and stores nothing. Bad data is a result, never an exception.

    `data`, and each of the `references` by alias, is a frame, an Arrow stream, a path or an `s3://` URI.
    `rules` is DQDL as a text, a path or `glue://NAME`. `expect` has SQL predicates by name. `now` replaces
    the clock, and needs a time zone.
    """
    if rules is None and not expect:
        raise TypeError("there is nothing to check the data against; give `rules` or `expect`")
    if not isinstance(expect, Mapping | None):
        raise TypeError('`expect` has each predicate under a name, as in `{"positive": "total > 0"}`')
    call = session(now=now or datetime.now(timezone.utc))
    data = _frames.frozen(data)
    source, ruleset = _frames.located(data), None if rules is None else os.fspath(rules)
    predicates = list((expect or {}).items())
    others = [(alias, _frames.located(other)) for alias, other in (references or {}).items()]

    def evaluate(keeps_records: bool) -> tuple[str, str, Frame | None]:
        return _native.check(call, source, ruleset, predicates, others, keeps_records)

    document, text, failures = evaluate(False)
    for notice in json.loads(document).get("notices", []):
        logging.getLogger("lakegate").warning(notice)
    return Result(
        document, text, None if failures is None else _Rows(data, source, failures, document, evaluate)
    )


def suggest(data: Any) -> str:
    """Drafts DQDL rules that the data meets."""
    return _native.suggest(session(), _frames.located(data))


def profile(data: Any) -> dict[str, Any]:
    """The statistics of each column, as `lakegate profile --json` prints them."""
    return dict(json.loads(_native.profile(session(), _frames.located(data))))


def parse(rules: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """The `name`, `rule` and `labels` that each rule has in a result. May raise `RulesError`."""
    return list(json.loads(_native.parse(session(), os.fspath(rules))))
