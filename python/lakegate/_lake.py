import json
import logging
import os
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from lakegate import _frames, _native
from lakegate._errors import LakegateError
from lakegate._native import Frame
from lakegate._result import Result
from lakegate._session import default_config, session

Document = dict[str, Any]


class Lake:
    """A lake, by its config.

    A method does what the command of its name does, and gives what that prints under `--json`. Bad data is a
    result. Sensitive columns are masked unless `reveal` is set, and changes are in the operations log.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        env: str | None = None,
        now: datetime | str | None = None,
        reveal: bool = False,
    ) -> None:
        path = os.fspath(config or default_config())
        self._settings = (path if "://" in path else os.path.abspath(path), env, now, reveal)
        _native.open(self._session)

    def __repr__(self) -> str:
        return f"Lake({self._settings[0]!r})"

    def load(self, dataset: str, frame: Any, *, key: str | int | date) -> Result:
        """Puts a frame through the gate. Its rows are loaded once for each `key`, however often it comes."""
        return Result(*_native.load(self._session, dataset, str(key), _frames.collected(frame)))

    def sql(self, statements: str) -> Frame | None:
        """Gives the rows of the last query as an Arrow stream, or None if there is no query."""
        return _native.sql(self._session, statements)

    def run(
        self,
        dataset: str | None = None,
        *,
        objects: Sequence[str] = (),
        reprocess: bool = False,
        backfill: bool = False,
        since: str | None = None,
        until: str | None = None,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> list[Result]:
        """Gates what waits, or only `objects` of the dataset. Gives a result for each object."""
        return self._results(
            "run",
            dataset,
            *objects,
            reprocess=reprocess,
            backfill=backfill,
            since=since,
            until=until,
            reason=reason,
            dry_run=dry_run,
        )

    def status(
        self, dataset: str | None = None, *, wait: bool = False, timeout: int | None = None
    ) -> list[Document]:
        """What is pending, held, late and quarantined, for each dataset and audit."""
        return self._documents("status", dataset, wait=wait, timeout=timeout)

    def log(self, dataset: str | None = None, *, limit: int = 50) -> list[Document]:
        """The operations log, newest first."""
        return self._documents("status", dataset, log=True, limit=limit)

    def pause(self, dataset: str, *, reason: str | None = None, dry_run: bool = False) -> Document:
        """Stops gating a dataset's objects."""
        return self._documents("pause", dataset, reason=reason, dry_run=dry_run)[0]

    def resume(
        self, dataset: str, *, no_catch_up: bool = False, reason: str | None = None, dry_run: bool = False
    ) -> list[Result]:
        """Ends a pause, and gates what has landed meanwhile."""
        return self._results("resume", dataset, no_catch_up=no_catch_up, reason=reason, dry_run=dry_run)

    def replay(
        self, dataset: str, *, run: str | None = None, reason: str | None = None, dry_run: bool = False
    ) -> list[Result]:
        """Tries held objects and quarantined records again."""
        return self._results("replay", dataset, run=run, reason=reason, dry_run=dry_run)

    def retract(self, dataset: str, run: str, *, reason: str | None = None, dry_run: bool = False) -> Result:
        """Takes a run's records out. `run` is a prefix of its id, or the name of its object."""
        return self._results("retract", dataset, run, reason=reason, dry_run=dry_run)[0]

    def dismiss(self, dataset: str, run: str, *, reason: str | None = None, dry_run: bool = False) -> Result:
        """Closes a held object without loading it. This needs a `reason`."""
        return self._results("dismiss", dataset, run, reason=reason, dry_run=dry_run)[0]

    def erase(
        self,
        dataset: str,
        *,
        where: str,
        unparsed: bool = False,
        no_landing: bool = False,
        lift: bool = False,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> Document:
        """Removes the records that meet the SQL condition `where`, and keeps them out."""
        return self._documents(
            "erase",
            dataset,
            where=where,
            unparsed=unparsed,
            no_landing=no_landing,
            lift=lift,
            reason=reason,
            dry_run=dry_run,
        )[0]

    def accept(
        self,
        dataset: str,
        *,
        metric: str | None = None,
        since: str | None = None,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> list[Document]:
        """Makes the latest outliers the new baseline."""
        return self._documents("accept", dataset, metric=metric, since=since, reason=reason, dry_run=dry_run)

    def audit(self, name: str | None = None, *, due: bool = False) -> list[Result]:
        """Evaluates one audit, or all."""
        return self._results("audit", name, due=due)

    def merge(self, dataset: str, *, due: bool = False) -> Document | None:
        """Brings the dataset's upsert table up to date. None if that was not due."""
        return next(iter(self._documents("merge", dataset, due=due)), None)

    def reconcile(self, dataset: str, *, until: str | None = None) -> Document:
        """Follows the records from landing to curated and quarantine, and lists the `differences`."""
        return self._documents("reconcile", dataset, until=until)[0]

    def compact(
        self,
        dataset: str,
        *,
        target_mib: int | None = None,
        no_readers: bool = False,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> Document:
        """Merges small files."""
        return self._documents(
            "compact", dataset, target_mib=target_mib, no_readers=no_readers, reason=reason, dry_run=dry_run
        )[0]

    def migrate(
        self,
        dataset: str,
        *,
        from_landing: bool = False,
        no_readers: bool = False,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> list[Document]:
        """Makes the stored table match the config. Gives what was changed, and then each result."""
        return self._documents(
            "migrate",
            dataset,
            from_landing=from_landing,
            no_readers=no_readers,
            reason=reason,
            dry_run=dry_run,
        )

    def report(self, *, out: str, no_samples: bool = False) -> Document:
        """Writes the state of the lake as one HTML page."""
        return self._documents("report", out=out, no_samples=no_samples)[0]

    def publish(
        self,
        target: str,
        *,
        rollback: bool = False,
        force: bool = False,
        reason: str | None = None,
        dry_run: bool = False,
    ) -> Document:
        """Uploads the config and its rules."""
        return self._documents(
            "publish", target, rollback=rollback, force=force, reason=reason, dry_run=dry_run
        )[0]

    def validate(self, *, online: bool = False, strict: bool = False) -> list[Document]:
        """Checks the config and its rules, and raises if they have errors."""
        return self._documents("validate", online=online, strict=strict)

    def doctor(
        self, *, stack: str | None = None, owner: str | None = None, timeout: int | None = None
    ) -> list[Document]:
        """Tries a deployed stack from end to end."""
        return self._documents("doctor", stack=stack, owner=owner, timeout=timeout)

    def lineage(self, command: str, *arguments: str, **flags: object) -> list[Document]:
        """Runs a command of `lakegate lineage`, such as `lineage("impact", "orders")`."""
        return self._documents(f"lineage {command}", *arguments, **flags)

    def crawler(self, command: str, *arguments: str, **flags: object) -> list[Document]:
        """Runs a command of `lakegate crawler`."""
        return self._documents(f"crawler {command}", *arguments, **flags)

    @property
    def _session(self) -> _native.Session:
        return session(*self._settings)

    def _results(self, command: str, /, *arguments: str | None, **flags: object) -> list[Result]:
        lines = self._lines(command, arguments, flags)
        return [Result(line, _native.describe(self._session, line)) for line in lines]

    def _documents(self, command: str, /, *arguments: str | None, **flags: object) -> list[Document]:
        return [json.loads(line) for line in self._lines(command, arguments, flags)]

    def _lines(self, command: str, arguments: Sequence[str | None], flags: dict[str, object]) -> list[str]:
        words = command.split()
        for name, value in flags.items():
            if value is not None and value is not False:
                words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
        # After `--`, nothing is taken for a flag.
        words += ["--", *(os.fspath(argument) for argument in arguments if argument is not None)]
        transcript = json.loads(_native.command(self._session, words))
        if failure := transcript["failure"]:
            message = "\n".join(transcript["asides"]).removeprefix("error: ") or failure["error"]["message"]
            raise LakegateError(message, failure["error"]["kind"])
        for aside in transcript["asides"]:
            logging.getLogger("lakegate").info(aside)
        return list(transcript["lines"])
