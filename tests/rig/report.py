"""A small lake for the report's tests, and the parts of its page."""

import csv
import json
import subprocess
import uuid

POSITIVE = 'lake = "lake"\n[datasets.d]\nowner = "us"\nrules = "d.dqdl"\nhold_above = "50%"\n'


class Lake:
    """One dataset, `d`, whose amounts must be positive."""

    def __init__(self, binaries, folder):
        self.binary, self.folder = binaries / "lakegate", folder
        (folder / "lakegate.toml").write_text(POSITIVE)
        self.rules('ColumnValues "amount" > 0')

    def rules(self, text):
        (self.folder / "d.dqdl").write_text(f"Rules = [ {text} ]")

    def run(self, *arguments, status=0):
        done = subprocess.run([self.binary, *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    def land(self, name, rows, header=("note", "amount")):
        file = self.folder / "lake/landing/d" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("w", newline="") as out:
            csv.writer(out).writerows([header, *rows])
        return file

    def configure(self, settings):
        """They go into the table of `d`."""
        (self.folder / "lakegate.toml").write_text(POSITIVE + settings)

    def learn(self, edges):
        """An edge is a job, its source and its destination, and perhaps fields of its event."""

        def event(job, source, destination, fields=()):
            return {
                "eventType": "COMPLETE",
                "eventTime": "2025-03-05T02:00:00Z",
                "producer": "urn:test",
                "schemaURL": "urn:test",
                "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, job))},
                "job": {"namespace": "jobs", "name": job},
                "inputs": [{"namespace": "table", "name": source}],
                "outputs": [{"namespace": "table", "name": destination}],
            } | dict(fields)

        (self.folder / "events.jsonl").write_text("".join(json.dumps(event(*edge)) + "\n" for edge in edges))
        self.run("lineage", "import", "events.jsonl")

    def report(self, *flags):
        file = self.folder / f"{uuid.uuid4()}.html"
        self.run("report", "--out", file, *flags)
        return file


def selected(page):
    return page.get_by_role("region", name="Selected dataset")


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))
