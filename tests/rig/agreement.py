"""A dataset in each state, and the check that the page says of each what the commands do."""

import json

from playwright.sync_api import expect

from rig.report import selected

GOOD, BAD = "n\n1\n2\n", "n\n-1\n"
SETTINGS = {
    "held": 'hold_above = "50%"',
    "deleted": 'hold_above = "50%"',
    "late": 'arrival.every = "1 hour"',
    "failed": 'on_ruleset_failure = "fail_after_load"',
    "dismissed": 'on_ruleset_failure = "fail_after_load"',
    "incomplete": 'delivery.marker = "_SUCCESS"',
    "iceberg": 'table_format = "iceberg"',
}
STATES = {
    "new": "No runs",
    "passed": "Passed",
    "iceberg": "Passed",
    "quarantined": "Warning",
    "dismissed": "Warning",
    "pending": "Pending",
    "incomplete": "Pending",
    "paused": "Paused",
    "held": "Held",
    "deleted": "Held",
    "late": "Late",
    "failed": "Failed",
}


def config(lake):
    rules = """rules = "rules.dqdl"\n"""
    tables = "".join(f"[datasets.{name}]\n{rules}{SETTINGS.get(name, '')}\n" for name in STATES)
    return f'lake = "{lake}"\n{tables}[consumers.board]\ninputs = ["mart.c"]\nowner = "finance"\n'


def bring_about(folder, lake, run, land, delete):
    """`run` gives the command's output whatever its status."""
    (folder / "lakegate.toml").write_text(config(lake))
    (folder / "rules.dqdl").write_text('Rules = [ColumnValues "n" > 0]')
    for name in STATES.keys() - {"new", "incomplete", "late"}:
        is_bad = name in ("held", "deleted")
        is_mixed = name in ("quarantined", "failed", "dismissed")
        land(f"{name}/a.csv", BAD if is_bad else GOOD + "-1\n" * is_mixed)
    land("incomplete/day/a.csv", GOOD)
    run("run")
    land("quarantined/b.csv", "n\n3\n")
    run("run", "quarantined")
    run("dismiss", "dismissed", "--run", "a.csv", "--reason", "known")
    run("pause", "paused", "--reason", "the vendor is fixing it")
    delete("deleted/a.csv")
    for name in ("pending", "paused"):
        land(f"{name}/b.csv", "n\n3\n")
    (folder / "marts.sql").write_text(
        "CREATE TABLE mart.a AS SELECT n FROM held; CREATE TABLE mart.b AS SELECT n FROM mart.a;"
        "CREATE TABLE mart.c AS SELECT n FROM mart.b UNION SELECT n FROM passed"
    )
    run("lineage", "import", "marts.sql")


def check(page, run):
    statuses = [json.loads(line) for line in run("status", "--json").splitlines()]
    assert {status["dataset"] for status in statuses} == STATES.keys()
    totals = [sum(len(it[key]) for it in statuses) for key in ("pending", "held")]
    tiles = zip(
        ("Pending objects", "Held objects", "In quarantine"),
        [*totals, sum(it["quarantined"] for it in statuses)],
        strict=True,
    )
    for label, count in tiles:
        expect(page.locator(".tile", has=page.get_by_text(label, exact=True)).locator("strong")).to_have_text(
            str(count)
        )

    cards = page.locator("section", has=page.get_by_role("heading", name="Needs attention")).locator("h3")
    is_open = ("pending", "incomplete", "held", "late", "failed", "unfinished", "paused")
    assert set(cards.all_inner_texts()) == {
        it["dataset"] for it in statuses if any(it[key] for key in is_open)
    }
    for status in statuses:
        page.evaluate("name => location.hash = `#/dataset/${name}`", status["dataset"])
        expect(page.locator("h1")).to_have_text(status["dataset"])
        expect(page.locator("h1 + .badge")).to_have_text(STATES[status["dataset"]])
        told = [it["way_out"][1:] for it in status["held"]] + [it["remedy"][1:] for it in status["failed"]]
        told += [it["reason"] for it in status["held"] + status["incomplete"]]
        told += [path.rsplit("/")[-1] for path in status["pending"]]
        told += [status["paused"][key] for key in ("who", "reason") if status["paused"]]
        text = page.locator("main").text_content().replace("Copy", "").lower()
        assert [it for it in told if it.replace("`", "").lower() not in text] == []

    for name in ("held", "mart.b", "board"):
        page.evaluate("name => location.hash = `#/lineage/${name}`", name)
        expect(selected(page).locator("h2")).to_have_text(name)
        for side, flags in [(".downstream", []), (".upstream", ["--upstream"])]:
            impact = json.loads(run("lineage", "impact", name, "--json", *flags))
            items = selected(page).locator(f"{side} li").all()
            shown = {
                it.locator("a").inner_text(): int(it.locator(".note").inner_text().split()[-2])
                for it in items
            }
            assert shown == {it["label"]: it["distance"] for it in impact["datasets"]}
            if not flags:
                assert selected(page).locator(".chips .owner").all_inner_texts() == impact["owners"]
