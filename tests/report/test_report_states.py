"""The overview and the datasets' pages agree with the commands, and leave nothing unexplained."""

import json
import re
import shlex
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from rig import agreement
from rig.function import started
from rig.loopback import call
from rig.report import POSITIVE, section
from rig.streams import kafka

LENIENT = POSITIVE.replace('"50%"', '"100%"')


def tile(page, label):
    return page.locator(".tile", has=page.get_by_text(label, exact=True)).locator("> strong")


def test_the_page_agrees_with_the_commands(lake, visit):
    def run(*arguments):
        done = subprocess.run([lake.binary, *arguments], cwd=lake.folder, text=True, capture_output=True)
        assert done.returncode < 2, done.stderr
        return done.stdout

    def land(key, text):
        (landing / key).parent.mkdir(parents=True, exist_ok=True)
        (landing / key).write_text(text)

    landing = lake.folder / "lake/landing"
    agreement.bring_about(lake.folder, "lake", run, land, lambda key: (landing / key).unlink())
    agreement.check(visit(lake.report()), run)


def test_records_count_as_they_stand_after_a_replay(lake, visit):
    lake.land("a.csv", [("a", 1)])
    lake.land("b.csv", [("b", -1)] * 2000)
    lake.run("run", status=1)
    expect(tile(visit(lake.report()), "Records curated")).to_have_text("<0.1%")
    lake.rules('ColumnValues "amount" > -5')
    lake.run("replay", "d")
    expect(tile(visit(lake.report()), "Records curated")).to_have_text("100%")


def test_the_counts_of_a_partial_replay_agree(lake, visit):
    lake.land("a.csv", [("a", amount) for amount in (1, 2, 3, 4, 5, 6, -1, -2, -9)])
    lake.run("run")
    lake.rules('ColumnValues "amount" > -5')
    lake.run("replay", "d")
    latest = section(visit(lake.report(), "#/dataset/d"), "Latest run")
    expect(latest.locator(".legend")).to_have_text("9 records8 curated1 quarantined")
    expect(latest.locator(".rule")).to_contain_text("1 of 9")


def test_a_file_that_is_wholly_quarantined_has_a_card_with_its_reason(lake, visit):
    (lake.folder / "lakegate.toml").write_text(LENIENT + 'columns.amount = "int"')
    for name, rows in [
        ("a.csv", [("a", -1), ("b", -2)]),
        ("b.csv", [("c", 1), ("d", 2), ("e", "x"), ("f", "y"), ("g", "z")]),
        ("c.csv", [("h", 1)]),
    ]:
        lake.land(name, rows)
        lake.run("run")
    page = visit(lake.report())
    card = section(page, "Needs attention").locator(".attention")
    expect(card).to_contain_text("All of a.csv is in quarantine")
    expect(card).to_contain_text("5 records of 2 objects in quarantine, most often for")

    card.get_by_role("link", name="d", exact=True).click()
    reasons = section(page, "Quarantine by reason").locator("summary")
    expect(reasons).to_have_text([re.compile("^3 .*in 1 object"), re.compile('^2 ColumnValues "amount" > 0')])
    reasons.last.click()
    expect(section(page, "Quarantine by reason").locator(".samples code")).to_have_text(["a,-1", "b,-2"])


@pytest.mark.parametrize("fault", ["curated", "rules"])
def test_what_is_unreadable_is_so_everywhere(lake, visit, fault):
    lake.land("a.csv", [("a", 1)])
    lake.run("run")
    if fault == "curated":
        next(lake.folder.glob("lake/curated/d/*.parquet")).write_text("PAR1 damaged")
    else:
        lake.rules("Nonsense")
    page = visit(lake.report())
    expect(page.locator(".attention .badge, tbody .badge")).to_have_text(["Unreadable"] * 2)
    page.locator("tbody a").click()
    expect(page.locator("h1 + .badge")).to_have_text("Unreadable")
    page.get_by_role("link", name="Show in lineage").click()
    expect(page.locator(".node[aria-current] .badge")).to_have_text("Unreadable")


@pytest.mark.parametrize(("cause", "verb"), [("junk", "dismiss"), ("fixed", "run")])
def test_the_command_beside_a_held_file_ends_its_hold(lake, visit, cause, verb):
    held = lake.land("a.csv", [("a", -1)])
    if cause == "junk":
        held.write_bytes(b"\x1f\x8b\x08 junk")
    lake.run("run", status=1)
    if cause == "fixed":
        lake.land("a.csv", [("a", 100)])
    page = visit(lake.report(), permissions=["clipboard-read", "clipboard-write"])
    page.locator(".attention li", has_text="is held").get_by_role("button").first.click()
    expect(page.get_by_text("Copied")).to_be_visible()
    _, *arguments = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert arguments[0] == verb
    lake.run(*arguments)
    lake.run("status")


def test_each_listed_object_has_samples_under_its_path(lake, visit):
    for day in range(1, 8):
        lake.land(f"2025/03/0{day}/parcels.csv", [("a", day), ("b", -day)])
    lake.run("run")
    page = visit(lake.report(), "#/dataset/d")
    for summary in (
        section(page, "Quarantine by object")
        .locator(".card > details:not([open]) > summary")
        .element_handles()
    ):
        summary.click()
    places = page.locator(".rule .place")
    expect(places).to_have_count(7)
    assert sorted(places.all_inner_texts()) == [f"2025/03/0{day}/parcels.csv:3" for day in range(1, 8)]


def test_a_rule_without_samples_says_why(lake, visit):
    rules = [
        f"{{ name = '{it}', sql = \"note <> '{it}'\", on_violation = '{it}' }}" for it in ("drop", "warn")
    ]
    lake.configure(f"expect = [{', '.join(rules)}]")
    lake.land("a.csv", [("drop", 1), ("warn", 2), ("c", 3)])
    lake.run("run")
    latest = section(visit(lake.report(), "#/dataset/d"), "Latest run")
    expect(latest.locator(".rule", has_text="drop:")).to_contain_text("No samples: a dropped record")
    expect(latest.locator(".rule", has_text="warn:")).to_contain_text("No samples: a record that only warns")

    lake.land("b.csv", [("held", -1)])
    lake.run("run", status=1)
    lake.rules('ColumnValues "amount" >= 0')
    latest = section(visit(lake.report(), "#/dataset/d"), "Latest run")
    expect(latest.locator(".rule", has_text='"amount" > 0')).to_contain_text("No samples: checked again")
    expect(latest.locator(".rule", has_text='"amount" >= 0')).to_contain_text("held,-1")


@pytest.mark.parametrize("others", [0, 2])
def test_a_long_record_shows_its_failing_value_and_where_it_is_cut(lake, visit, others):
    lake.land("a.csv", [("x" * 5000, -77), *[("a", 1)] * others])
    lake.run("run", status=0 if others else 1)
    sample = section(visit(lake.report(), "#/dataset/d"), "Latest run").locator(".samples code")
    expect(sample).to_have_text(re.compile(r"^amount = -77 · x+… \[cut: 5,004 characters\]$"))


def test_a_share_below_one_is_not_rounded_to_one(lake, visit):
    lake.rules('ColumnValues "amount" > 0, Completeness "amount" > 0.5')
    lake.land("a.csv", [("a", 1)] * 50_000 + [("b", "")])
    lake.run("run")
    latest = section(visit(lake.report("--no-samples"), "#/dataset/d"), "Latest run")
    expect(latest).to_contain_text("Completeness = 0.99998")
    expect(latest).not_to_contain_text(re.compile(r"= 1\b"))


def test_no_samples_leaves_the_keys_of_a_map_out_of_a_hold(lake, visit):
    lake.configure('on_new_column = "hold"')
    for name, key in [("a.jsonl", "first"), ("b.jsonl", "ada_lovelace")]:
        lake.land(name, []).write_text(json.dumps({"amount": 1, "scores": {key: 1}}))
        lake.run("run", status=int(name == "b.jsonl"))
    assert "ada_lovelace" in lake.report().read_text()
    assert "ada_lovelace" not in (file := lake.report("--no-samples")).read_text()
    expect(visit(file).locator(".attention")).to_contain_text("its columns are not those of the dataset")


def test_groups_distributions_schema_changes_and_snapshots_are_shown(lake, visit):
    lake.configure('table_format = "iceberg"\ndelivery = { marker = "done", mode = "snapshot" }')
    rules = 'Rules = [RowCount > 1 labels=["by"="note"]] Analyzers = [Distribution "amount" with bins = 12]'
    (lake.folder / "d.dqdl").write_text(rules)
    rows = [("north", amount, "x") for amount in range(1, 25)] + [("lonely", 1.5, "x")]
    for day, content in [("1", ([("north", 1), ("north", 24)],)), ("2", (rows, ("note", "amount", "shop")))]:
        lake.land(f"{day}/a.csv", *content).with_name("done").touch()
        lake.run("run")
    page = visit(lake.report(), "#/dataset/d")
    page.get_by_text("The worst 2 groups").click()
    expect(page.get_by_role("region", name="Groups").locator("tbody tr").first).to_contain_text(
        '"lonely"Failed'
    )
    bins = section(page, "Distributions").locator("li code").all_inner_texts()
    starts = [float(it[1:].split(",")[0]) for it in bins]
    assert (len(starts) >= 12, starts) == (True, sorted(starts))
    for change in ("added shop", "widened amount from bigint to double"):
        expect(section(page, "Schema changes")).to_contain_text(change)
    expect(section(page, "Snapshots")).to_contain_text("the delivery of 2/done")
    expect(section(page, "Snapshots").locator("tbody tr").first).to_contain_text("25")
    assert "lonely" not in lake.report("--no-samples").read_text()


def test_a_stream_shows_its_lag(binaries, lake, visit):
    lake.configure('stream.kafka = "orders"')
    with started(
        binaries / "stream", lake.folder / "log", LAKEGATE_CONFIG=str(lake.folder / "lakegate.toml")
    ) as invoke:
        invoke(kafka([['{"amount": 1}']], first=15))
    page = visit(lake.report("--now", "2026-01-01T03:00:01Z"), "#/dataset/d")
    expect(section(page, "Stream").locator("td")).to_contain_text(
        ["orders-0", "15", "1", "2026-01-01", "3 h"]
    )


def test_small_things(lake, visit):
    name = "a_" * 60
    lake.configure(f"columns.{name} = 'double'")
    for hour in range(3):
        lake.land(
            f"{name}/{name}{hour}.csv",
            [("NaN", 1), ("Infinity", hour + 1), ("1.5", 1), (1, -1)],
            header=(name, "amount"),
        )
        lake.run("run", "--now", f"2025-03-05T0{hour * 3}:00:00Z")
    page = visit(lake.report(), "#/dataset/d", viewport={"width": 340, "height": 700}, color_scheme="light")
    expect(page.locator(".as-of")).to_contain_text("ago")
    expect(page.locator(".as-of")).to_be_visible()
    expect(page.locator(".column .facts").first).to_contain_text("NaN or infinite6")
    page.get_by_text("As a table").first.click()
    expect(page.locator("figure table").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340

    page.get_by_role("link", name="Overview").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.go_back()
    expect(page.locator("figure table").first).to_be_visible()

    page.get_by_role("button", name="Switch to the dark theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

    page.add_init_script("""const fill = CanvasRenderingContext2D.prototype.fillText; window.drawn = [];
        CanvasRenderingContext2D.prototype.fillText = function (...given) {
            drawn.push(given[0]); fill.apply(this, given);
        }""")
    page.reload()
    expect(page.locator("canvas").first).to_be_visible()
    assert {"5 Mar"} < set(page.evaluate("drawn"))

    page.evaluate("location.hash = '#/dataset'")
    expect(page.locator("h1")).to_have_text("Datasets")


def test_empty_states_say_what_is_empty(lake, visit):
    expect(visit(lake.report(), "#/dataset/d").locator("main")).to_contain_text("Nothing has been gated yet")
    (lake.folder / "lakegate.toml").write_text('lake = "lake"')
    expect(visit(lake.report()).locator("main")).to_contain_text("The config has no dataset")


@contextmanager
def serving(lake):
    # With as few files as a shell usually allows.
    command = ["sh", "-c", 'ulimit -n 1024; exec "$0" serve --port 0', lake.binary]
    with subprocess.Popen(command, cwd=lake.folder, text=True, stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def test_the_served_page_follows_a_run(lake, browser):
    with serving(lake) as link, browser.new_context() as context:
        page = context.new_page()
        page.goto(link + "#/dataset/d")
        expect(page.locator("h1 + .badge")).to_have_text("No runs")
        lake.land("a.csv", [("a", -1)])
        lake.run("run", status=1)
        expect(page.locator("h1 + .badge")).to_have_text("Held", timeout=120_000)


def test_serve_needs_its_link_and_outlasts_idle_connections(lake):
    with serving(lake) as link, ExitStack() as connections:
        address = urlsplit(link)
        assert (
            call(f"http://{address.netloc}/").status == call(f"http://{address.netloc}/key=0/").status == 401
        )
        assert call(f"http://{address.netloc}/api/v1/lineage", b"{}").status == 401
        idle = [
            connections.enter_context(socket.create_connection((address.hostname, address.port), 120))
            for _ in range(600)
        ]
        page = call(link)
        assert page.status == 200
        assert call(link, if_none_match=page.headers["etag"]).status == 304
        # The first has made room, and the last has had its time.
        assert [idle[at].recv(99)[:12] in (b"", b"HTTP/1.1 408") for at in (0, -1)] == [True, True]
