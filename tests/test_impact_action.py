"""The pull-request action and the real binary, against a local stand-in for GitHub's API."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

BOT = {"login": "github-actions[bot]", "type": "Bot"}
SQL = {
    "sql/clean.sql": "CREATE TABLE sales.clean AS SELECT id, total FROM sales.orders",
    "sql/daily.sql": "-- owner: team:finance, stranger, writer\n"
    "CREATE TABLE sales.daily AS SELECT total FROM sales.clean",
    "sql/model.sql": "-- owner: ML Platform, user:zoe\n"
    "CREATE TABLE ml.features AS SELECT total FROM sales.daily",
}


class StandIn(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.old, self.comments, self.reviews, self.asked = [], {}, [], [], []
        self.writes = 0
        self.may_write = True

    def answer(self, method, path, query, body):
        def page(items):
            size = int(query["per_page"][0])
            return 200, items[(int(query["page"][0]) - 1) * size :][:size]

        if method != "GET" and not self.may_write:
            return 403, {"message": "Resource not accessible by integration"}
        match method, path.removeprefix("/repos/acme/lake/").split("/"):
            case "GET", ["pulls", "7", "files"]:
                return page(self.files)
            case "GET", ["pulls", "7", "reviews"]:
                return page(self.reviews)
            case "GET", ["issues", "7", "comments"]:
                return page(self.comments)
            case "GET", ["contents", *name] if query["ref"] == ["abc"] and "/".join(name) in self.old:
                return 200, self.old["/".join(name)].encode()
            case "POST", ["pulls", "7", "requested_reviewers"]:
                if {"stranger", "writer"} & set(body.get("reviewers", [])):
                    return 422, {"message": "Reviews may only be requested from collaborators."}
                self.asked += body.get("reviewers", []) + [
                    f"team {name}" for name in body.get("team_reviewers", [])
                ]
                return 201, {}
            case _ if body and len(body["body"]) > 65_536:
                return 422, {"message": "Body is too long"}
            case "POST", ["issues", "7", "comments"]:
                self.comments.append({"id": len(self.comments), "user": BOT, **body})
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number)].update(body)
            case _:
                return 403 if path == "/user" else 404, {"message": "Not Found"}
        self.writes += 1
        return 200, {}


class Handler(BaseHTTPRequestHandler):
    def reply(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, content = 401, {"message": "Bad credentials"}
        if self.headers["Authorization"] == "Bearer dummy":
            status, content = self.server.answer(self.command, unquote(url.path), parse_qs(url.query), body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    do_GET = do_POST = do_PATCH = reply

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def merge(tmp_path, binaries):
    def merge(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        subprocess.run([binaries / "lakegate", "lineage", "import", "sql"], cwd=tmp_path, env={}, check=True)

    merge({"lakegate.toml": 'lake = "lake"\n', **SQL})
    return merge


@pytest.fixture
def action(root, binaries, tmp_path, github, merge):
    def run(*changed, head="acme/lake", **inputs):
        github.files += [{"filename": name, "status": "modified"} for name in changed]
        pull = {
            "number": 7,
            "user": {"login": "Writer"},
            "base": {"sha": "abc"},
            "head": {"repo": {"full_name": head}},
        }
        (tmp_path / "event.json").write_text(json.dumps({"pull_request": pull}))
        inputs = {"token": "dummy", "lakegate": str(binaries / "lakegate"), **inputs}
        environment = {
            "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
            "GITHUB_EVENT_PATH": "event.json",
            "GITHUB_REPOSITORY": "acme/lake",
            "GITHUB_STEP_SUMMARY": "summary.md",
            **{f"INPUT_{name.upper()}": value for name, value in inputs.items()},
        }
        command = [sys.executable, "-B", root / "infra/impact-action/impact.py"]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )

    return run


def test_comments_and_asks_every_owner_that_it_can_but_the_author(action, github):
    ran = action(*(f"docs/{number}.md" for number in range(150)), "sql/clean.sql")
    assert ran.returncode == 0, ran
    assert sorted(github.asked) == ["team finance", "zoe"]
    [comment] = github.comments
    assert "- `sales.clean` (by `sql/clean.sql`)" in comment["body"]
    assert "- `ml.features`, owned by `ML Platform`, `user:zoe`" in comment["body"]
    assert comment["body"].endswith("could not be asked to review (2)**\n- `ML Platform`\n- `stranger`")


def test_maps_owners_and_does_not_ask_again_after_a_review(action, github):
    github.reviews = [{"user": {"login": "Zoe"}}]
    action("sql/clean.sql", owners="ML Platform = @acme/ml, @kim\n# nobody\nstranger =")
    assert sorted(github.asked) == ["kim", "team finance", "team ml"]
    assert "could not be asked" not in github.comments[0]["body"]


def test_keeps_one_comment_up_to_date_and_leaves_a_copy_by_a_person_alone(action, github):
    copy = {"user": {"login": "kim", "type": "User"}, "body": "<!-- lakegate impact lakegate.toml --> mine"}
    github.comments = [{"id": number, **copy} for number in range(120)]
    action("sql/clean.sql")
    action()
    assert (len(github.comments), github.writes) == (121, 1)
    github.files = []
    action("README.md")
    assert (len(github.comments), github.comments[0]["body"]) == (121, copy["body"])
    assert "No dataset is known to change" in github.comments[120]["body"]


def test_says_nothing_on_a_pull_request_that_touches_no_data(action, github):
    assert action("README.md").returncode == 0
    assert (github.comments, github.asked) == ([], [])


def test_a_deleted_file_counts_by_its_old_text(action, github, tmp_path):
    (tmp_path / "sql/daily.sql").unlink()
    github.files, github.old = [{"filename": "sql/daily.sql", "status": "removed"}], SQL
    action(request_reviews="false")
    assert "**Downstream (1)**\n- `ml.features`" in github.comments[0]["body"]
    assert github.asked == []


def test_names_stay_text(action, github, merge):
    merge(
        {"sql/odd.sql": '-- owner: @all <b>\nCREATE TABLE "a`` @kim\n<img>" AS SELECT total FROM sales.clean'}
    )
    action("sql/clean.sql")
    assert "\n- ``` a`` @kim <img> ```, owned by `@all <b>`\n" in github.comments[0]["body"]


def test_a_long_list_is_cut_to_fit(action, github, merge):
    views = (f"CREATE VIEW {'v' * 100}{number} AS SELECT total FROM sales.clean;" for number in range(700))
    merge({"sql/views.sql": "\n".join(views)})
    action("sql/clean.sql")
    assert "**Downstream (702)**" in github.comments[0]["body"]
    assert "more; `lakegate lineage changes` lists all" in github.comments[0]["body"]


def test_a_token_that_cannot_write_fails_the_job_unless_it_is_a_forks(action, github, tmp_path):
    github.may_write = False
    assert action("sql/clean.sql", head="writer/lake").returncode == 0
    assert "`sales.daily`" in (tmp_path / "summary.md").read_text()
    ran = action()
    assert ran.returncode == 1
    assert "pull-requests: write" in ran.stdout


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"token": "wrong"}, "401"),
        ({"owners": "finance"}, "line 1 of `owners`"),
        ({"config": "missing.toml"}, "there is no config"),
        ({"lakegate": "./missing"}, "install it in an earlier step"),
    ],
)
def test_bad_inputs_are_explained(action, inputs, said):
    ran = action("sql/clean.sql", **inputs)
    assert (ran.returncode, ran.stderr) == (1, "")
    assert ran.stdout.startswith("::error::")
    assert said in ran.stdout
