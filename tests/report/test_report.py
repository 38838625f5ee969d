"""The report, in a real browser."""

import re

import pytest
from playwright.sync_api import expect
from rig.report import POSITIVE, section, selected

COLUMN = "<script>alert('column')</script>"
VALUE = "</script><script>alert('value')</script><img src=x onerror=alert(1)>"
JOB = "</script><script>alert('job')</script><!--"


def test_a_failed_dataset_leads_to_a_downstream_owner(demo, visit):
    page = visit(demo)
    expect(page.locator("h1")).to_have_text("3 datasets need attention")
    worst = page.locator(".attention").first
    expect(worst).to_contain_text("3-wednesday.csv is held")
    expect(worst.locator(".impact")).to_contain_text("finance")

    worst.get_by_role("link", name="orders").click()
    expect(page.locator(".rule", has_text='ColumnValues "total" > 0').first).to_contain_text("-12.00")
    expect(page.locator(".rule", has_text='ColumnValues "status"').first).to_contain_text("omar@example.com")
    page.get_by_role("link", name="Show in lineage").click()
    page.locator(".node", has_text="Revenue dashboard").click()
    expect(selected(page).locator(".owner").first).to_have_text("finance")
    expect(selected(page).locator(".badge")).to_have_text("At risk")

    page.reload()
    expect(selected(page).locator("h2")).to_have_text("Revenue dashboard")
    page.go_back()
    expect(selected(page).locator("h2")).to_contain_text("orders")


def test_a_dataset_whose_data_is_overdue_is_late(lake, visit):
    config = lake.folder / "lakegate.toml"
    config.write_text(config.read_text().replace("[datasets.d]", '[datasets.d]\narrival.by = "09:00"'))
    lake.land("a.csv", [("fine", 1)])
    lake.run("run", "--now", "2020-03-02T08:00:00Z")
    card = visit(lake.report("--now", "2020-03-03T10:00:00Z")).locator(".attention")
    expect(card.locator(".badge").first).to_have_text("Late")
    expect(card).to_contain_text("was due at 2020-03-03 09:00 UTC")


def test_an_edge_tells_what_made_it(demo, visit):
    page = visit(demo, "#/lineage")
    page.locator(".link[href*='customer_value'][href$='orders']").evaluate(
        "link => location.hash = link.getAttribute('href')"
    )
    details = page.locator("details[open]")
    for text in ["nightly.customer_value", "scheduled__2025-03-05", "3 min 37 s", "analytics", "GROUP BY"]:
        expect(details).to_contain_text(text)
    expect(details.locator("tr", has_text="spent")).to_contain_text("total")


def test_charts_profiles_and_windows_are_drawn(demo, visit):
    page = visit(demo, "#/dataset/deliveries")
    chart = page.locator("figure", has_text="Dataset.*.RowCount")
    expect(chart.locator("canvas")).to_be_visible()
    expect(chart.locator(".reading")).to_contain_text(re.compile(r"expected [\d.]+ to [\d.]+: an anomaly"))
    chart.get_by_text("As a table").click()
    expect(chart.locator("tbody tr")).to_have_count(35)
    expect(page.locator(".column", has_text="weight_kg").locator(".histogram i")).to_have_count(10)

    page.get_by_role("link", name="Crawlers").click()
    expect(page.locator("article", has_text="parcel_scans").locator("pre")).to_contain_text("/**")


def test_the_keyboard_is_enough(demo, visit):
    page = visit(demo)

    def tab_to(text):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent").startswith(text):
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {text}")

    tab_to("orders")
    expect(page.locator("h1")).to_have_text("orders")
    page.keyboard.press("/")
    page.keyboard.type("carrier_sp")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(selected(page).locator("h2")).to_have_text("marts.carrier_speed")
    tab_to("Carrier scorecard")
    expect(selected(page)).to_contain_text("operations")
    expect(page.locator(".node[aria-current]")).to_be_focused()


@pytest.mark.parametrize("route", ["", "dataset/orders", "dataset/deliveries", "lineage", "crawlers", "%"])
def test_a_narrow_screen_does_not_scroll_sideways(demo, visit, route):
    page = visit(demo, f"#/{route}", viewport={"width": 340, "height": 700})
    expect(page.locator("h1")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_the_theme_follows_the_system_and_can_be_switched(demo, visit):
    page = visit(demo, "#/dataset/deliveries", color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="Switch to the light theme").click()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_markup_in_a_column_a_value_and_a_job_stays_text(lake, visit):
    lake.land("a.csv", [("x", 1), (VALUE, 2), (VALUE, -3)], header=(COLUMN, "amount"))
    lake.run("run")
    lake.learn([(JOB, "d", "javascript:alert(1)")])
    page = visit(lake.report(), "#/dataset/d")
    expect(page.locator(".samples code")).to_have_text(f"{VALUE},-3")
    expect(page.locator(".frequencies").first).to_contain_text(VALUE)
    expect(page.locator("script, img")).to_have_count(2)

    page.get_by_role("link", name="Show in lineage").click()
    expect(page.locator("details[open]")).to_contain_text(COLUMN)
    page.locator(".node", has_text="javascript:").click()
    expect(page.locator("details[open] dd").first).to_have_text(JOB)
    expect(page.locator("script, img")).to_have_count(2)

    lake.run("profile", "lake/landing/d/a.csv", "--report", "profile.html")
    expect(visit(lake.folder / "profile.html").locator(".column h3").first).to_have_text(COLUMN)


@pytest.mark.parametrize(("url", "links"), [("https://example.com/board", 1), ("javascript:alert(1)", 0)])
def test_only_a_web_address_is_a_link(lake, visit, url, links):
    board = '[consumers.board]\ninputs = ["d"]\nurl = "https://example.com/board"'
    (lake.folder / "lakegate.toml").write_text(POSITIVE + board)
    # The config refuses any other address, so the page's own guard is tried on its data.
    file = lake.report()
    file.write_text(file.read_text().replace("https://example.com/board", url))
    page = visit(file, "#/lineage")
    page.locator(".node", has_text="board").click()
    expect(selected(page)).to_contain_text(url)
    expect(page.locator("a:not([href^='#/'])")).to_have_count(links)


def test_no_samples_leaves_every_value_out_of_the_file(lake, visit):
    values = ["kept-secret", "quarantined-secret", "held-secret", "malformed-secret", "7654321", "8765432"]
    lake.land("a.csv", [("kept-secret", 7654321), ("kept-secret", 7654321), ("quarantined-secret", -8765432)])
    lake.run("run")
    lake.land("b.csv", [("held-secret", -1)])
    lake.land("c.csv", [("x", 1), ("y", 2), ("z", "malformed-secret")])
    lake.run("run", status=1)
    assert [value for value in values if value not in lake.report().read_text()] == []

    data = ["lake/landing/d/a.csv", "--no-samples", "--report"]
    lake.run("check", *data, "check.html", "--dataset", "d", status=1)
    lake.run("profile", *data, "profile.html", "--key", "note")
    for file in [lake.report("--no-samples"), lake.folder / "check.html", lake.folder / "profile.html"]:
        assert [value for value in values if value in file.read_text()] == []
        page = visit(file, "#/dataset/d")
        expect(page.locator("main")).to_contain_text("amount")
        expect(page.locator("main")).not_to_contain_text(re.compile("undefined|NaN"))


@pytest.mark.parametrize("remedy", ["replay", "replace", "dismiss"])
def test_an_object_that_is_no_longer_held_needs_no_attention(lake, visit, remedy):
    lake.land("good.csv", [("a", 1)])
    lake.land("held.csv", [("b", -1)])
    lake.run("run", status=1)
    expect(visit(lake.report()).locator(".attention")).to_contain_text("held.csv is held")

    if remedy == "replay":
        lake.rules('ColumnValues "amount" > -5')
        lake.run("replay", "d")
    elif remedy == "replace":
        lake.land("held.csv", [("b", 100)])
        lake.run("run")
    else:
        lake.run("dismiss", "d", "--run", "held.csv", "--reason", "junk")
    page = visit(lake.report())
    expect(page.locator("h1")).to_have_text("Nothing needs attention")
    expect(page.locator("tbody .badge")).to_have_text("Passed")


def test_an_accepted_anomaly_needs_no_attention(lake, visit):
    lake.rules('DetectAnomalies "RowCount"')
    for minute, records in enumerate([100, 101, 99, 100, 102, 2]):
        lake.land(f"{minute}.csv", [("a", minute + 1)] * records)
        lake.run("run", "--now", f"2025-03-05T09:0{minute}:00Z")
    expect(visit(lake.report()).locator(".attention")).to_contain_text("DetectAnomalies")
    lake.run("accept", "d")
    expect(visit(lake.report()).locator("h1")).to_have_text("Nothing needs attention")


def test_a_failed_audit_needs_attention(lake, visit):
    (lake.folder / "rest.dqdl").write_text("Rules = [ RowCount > 5 ]")
    (lake.folder / "lakegate.toml").write_text(POSITIVE + '[audits.big]\ndataset = "d"\nrules = "rest.dqdl"')
    lake.land("a.csv", [("a", 1)])
    lake.run("run")
    lake.run("audit", status=1)
    page = visit(lake.report())
    page.locator(".attention").get_by_role("link", name="audits.big").click()
    expect(section(page, "Latest run")).to_contain_text("RowCount > 5")


def test_what_cannot_be_read_is_a_problem_on_the_page(lake, visit):
    (lake.folder / "lakegate.toml").write_text(POSITIVE + "[datasets.sound]")
    lake.land("a.csv", [("a", 1)])
    lake.run("run")
    lake.learn([("job", "d", "e")])
    for file in (lake.folder / "lake").rglob("*"):
        if file.is_file() and "landing" not in file.parts:
            file.write_text("damaged")
    page = visit(lake.report())
    expect(page.locator(".attention")).to_contain_text("Cannot read the results")
    expect(page.locator(".problem")).to_contain_text("Cannot read the lineage")
    expect(page.locator("tr", has_text="sound")).to_contain_text("No runs")


def test_a_large_graph_shows_a_neighbourhood_and_can_be_searched(lake, visit):
    lake.learn([(f"job{n}", f"t{n // 30}" if n >= 30 else "d", f"t{n}") for n in range(10_000)])
    page = visit(lake.report(), "#/lineage")
    expect(page.locator(".toolbar")).to_contain_text("nearest of 10,003 datasets")
    assert page.locator(".node").count() <= 41
    page.get_by_role("searchbox").fill("t9999")
    page.keyboard.press("Enter")
    expect(page.locator(".node[aria-current]")).to_contain_text("t9999")
    expect(page.locator(".node", has_text="t333")).to_contain_text("+9")


def test_a_large_table_is_profiled_in_part(lake, visit):
    lake.land("a.csv", [("a", n) for n in range(1, 60_000)])
    lake.run("run")
    profile = section(visit(lake.report(), "#/dataset/d"), "Profile")
    expect(profile).to_contain_text("Of 50,000 records")
    expect(profile.locator("h3")).to_have_text(["note", "amount"])


def test_check_writes_its_own_page_and_keeps_its_exit_status(lake, visit):
    data = lake.land("a.csv", [("fine", 1), ("wrong", -1)])
    lake.run("check", data, "--expect", "amount > 0", "--report", "check.html", status=1)
    expect(visit(lake.folder / "check.html").locator(".rule")).to_contain_text("wrong,-1")


@pytest.mark.parametrize(
    ("out", "message"),
    [("lakegate.toml", "must end in `.html`"), ("lake/landing/d/a.html", "among the data")],
)
def test_the_page_replaces_no_config_and_joins_no_data(lake, out, message):
    assert message in lake.run("report", "--out", out, status=2).stderr
