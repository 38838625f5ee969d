"""Comments on a pull request with the data that it affects, and asks the downstream owners to review."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import comment
from github_api import GitHub, Refused

# The old text of other files does not matter: a rule file counts as changed whatever it held.
NEEDS_OLD_VERSION = {".ddl", ".hql", ".q", ".sql", ".toml"}
MOST_FILES_LISTED = 3000


class Failure(Exception):
    pass


@dataclass(frozen=True, order=True)
class Reviewer:
    field: str
    name: str


def reviewer(name: str) -> Reviewer | None:
    """`team:data` and `@org/data` are teams; `ana`, `@ana` and `user:ana` are users."""
    if team := re.fullmatch(r"(?:team:|@?[\w-]+/)([\w.-]+)", name, re.ASCII):
        return Reviewer("team_reviewers", team[1].lower())
    if user := re.fullmatch(r"(?:user:|@)?([A-Za-z0-9][\w-]{0,38})", name, re.ASCII):
        return Reviewer("reviewers", user[1].lower())
    return None


def read_owners(text: str) -> dict[str, list[Reviewer]]:
    owners = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            owner, _, names = line.rpartition("=")
            reviewers = [reviewer(name) for name in names.replace(",", " ").split()]
            if not owner or None in reviewers:
                raise Failure(
                    f"line {number} of `owners` is `{line}`; write it like `finance = @ana @acme/finance`"
                )
            owners[owner.strip()] = [each for each in reviewers if each]
    return owners


def announce(level: str, message: str) -> None:
    """On one line, so that no name in it can begin a workflow command of its own."""
    print(f"::{level}::" + message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


@dataclass(frozen=True)
class PullRequest:
    github: GitHub
    repository: str
    number: int
    author: str
    base: str

    def changed_files(self, old_versions: Path) -> list[str]:
        files = list(self.github.pages(f"{self.repository}/pulls/{self.number}/files"))
        if len(files) >= MOST_FILES_LISTED:
            announce(
                "warning", f"GitHub lists only {MOST_FILES_LISTED} changed files; the rest are not looked at"
            )
        names = []
        for file in files:
            old_name = file.get("previous_filename", file["filename"])
            names += [file["filename"], old_name]
            if file["status"] != "added" and Path(old_name).suffix.lower() in NEEDS_OLD_VERSION:
                self.fetch_old_version(old_name, old_versions)
        return sorted(set(names))

    def fetch_old_version(self, name: str, folder: Path) -> None:
        path = f"{self.repository}/contents/{quote(name)}?ref={self.base}"
        try:
            content = self.github.send("GET", path, media="application/vnd.github.raw+json")
        except Refused as refusal:
            if refusal.status == 404:
                return
            raise
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)

    def request_reviews(self, owners: list[str], mapping: dict[str, list[Reviewer]]) -> list[str]:
        """Returns the owners who could not be asked."""
        reviews = self.github.pages(f"{self.repository}/pulls/{self.number}/reviews")
        # To ask again after a review would notify its writer on every push.
        done = [self.author, *(review["user"]["login"] for review in reviews if review["user"])]
        reached = {Reviewer("reviewers", login.lower()): True for login in done}
        not_asked = []
        for owner in owners:
            named = reviewer(owner)
            if owner not in mapping and not named:
                not_asked.append(owner)
                continue
            reviewers = mapping.get(owner, [named] if named else [])
            reached |= {each: self.ask(each) for each in reviewers if each not in reached}
            if not all(reached[each] for each in reviewers):
                not_asked.append(owner)
        return not_asked

    def ask(self, whom: Reviewer) -> bool:
        """One at a time, since GitHub refuses a whole request for one unknown name."""
        try:
            path = f"{self.repository}/pulls/{self.number}/requested_reviewers"
            self.github.send("POST", path, {whom.field: [whom.name]})
        except Refused as refusal:
            announce("warning", f"cannot ask `{whom.name}` to review: {refusal}")
            return False
        return True

    def own_comment(self, marker: str) -> Any:
        try:
            login = self.github.get("/user")["login"]
        except Refused:
            login = None  # The token of a workflow or an app is no user's.
        for each in self.github.pages(f"{self.repository}/issues/{self.number}/comments"):
            writer = each["user"] or {}
            is_own = writer.get("login") == login if login else writer.get("type") == "Bot"
            if is_own and each["body"].startswith(marker):
                return each
        return None

    def keep_comment(self, marker: str, body: str, is_worth_a_new_one: bool) -> None:
        existing = self.own_comment(marker)
        if existing and existing["body"] != body:
            self.github.send("PATCH", f"{self.repository}/issues/comments/{existing['id']}", {"body": body})
        elif not existing and is_worth_a_new_one:
            self.github.send("POST", f"{self.repository}/issues/{self.number}/comments", {"body": body})


def find_impact(config: str, files: list[str], old_versions: Path) -> Any:
    if not files:
        return {"changed": [], "datasets": [], "owners": [], "unparsed": []}
    lakegate = os.environ.get("INPUT_LAKEGATE") or "lakegate"
    command = [
        lakegate,
        f"--config={config}",
        "--json",
        "lineage",
        "changes",
        f"--base={old_versions}",
        "--",
        *files,
    ]
    environment = {name: value for name, value in os.environ.items() if name != "INPUT_TOKEN"}
    try:
        ran = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, check=False)
    except FileNotFoundError:
        raise Failure(
            f"there is no `{lakegate}`; install it in an earlier step, or set the input `lakegate`"
        ) from None
    if ran.returncode != 0:
        raise Failure(f"`lakegate lineage changes` failed:\n{ran.stderr}")
    return json.loads(ran.stdout)


def append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text + "\n")


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    if not event:
        raise Failure("this event is no pull request; run the action `on: pull_request`")
    config = os.environ.get("INPUT_CONFIG") or "lakegate.toml"
    mapping = read_owners(os.environ.get("INPUT_OWNERS", ""))
    github = GitHub(os.environ["GITHUB_API_URL"], os.environ["INPUT_TOKEN"])
    repository = f"/repos/{os.environ['GITHUB_REPOSITORY']}"
    pull = PullRequest(github, repository, event["number"], event["user"]["login"], event["base"]["sha"])

    with tempfile.TemporaryDirectory() as folder:
        report = find_impact(config, pull.changed_files(Path(folder)), Path(folder))
    asks = os.environ.get("INPUT_REQUEST_REVIEWS", "true").lower() != "false"
    body = comment.render(config, report, pull.request_reviews(report["owners"], mapping) if asks else [])
    append("GITHUB_STEP_SUMMARY", body)
    append("GITHUB_OUTPUT", f"downstream={len(report['datasets'])}")
    try:
        pull.keep_comment(comment.marker(config), body, bool(report["changed"] or report["unparsed"]))
    except Refused as refusal:
        is_fork = (event.get("head", {}).get("repo") or {}).get("full_name") != os.environ[
            "GITHUB_REPOSITORY"
        ]
        if refusal.status != 403:
            raise
        if not is_fork:
            raise Failure(f"{refusal}; give the job the permission `pull-requests: write`") from None
        announce("warning", "the token of a fork cannot comment; the impact is in the job's summary")


if __name__ == "__main__":
    try:
        main()
    except (Failure, Refused, OSError) as error:
        announce("error", str(error))
        sys.exit(1)
