"""The lineage page."""

import uuid

import pytest
from playwright.sync_api import expect
from rig.report import selected


def owned(job, owner):
    return {"job": {"namespace": "jobs", "name": job, "facets": {"ownership": {"owners": [{"name": owner}]}}}}


@pytest.mark.parametrize(
    ("query", "label", "why"),
    [
        ("spent", "marts.customer_value", "column marts.customer_value.spent"),
        ("orders.total", "orders", "column orders.total"),
    ],
)
def test_a_column_is_found_and_marked(demo, visit, query, label, why):
    page = visit(demo, "#/lineage")
    page.get_by_role("searchbox").fill(query)
    expect(page.locator(".results").get_by_text(why, exact=True)).to_be_visible()
    expect(page.locator(f".node.match[title='{label}']")).to_be_visible()
    page.locator("h1").click()
    expect(page.locator(".results")).to_be_hidden()


def test_a_job_that_only_reads_is_found_also_by_its_owner(lake, visit):
    lake.learn([("weekly_mail", "sales", None, owned("weekly_mail", "crm") | {"outputs": []})])
    page = visit(lake.report(), "#/lineage")
    for query, why in [("weekly", "job weekly_mail"), ("crm", "owner of a job crm")]:
        page.get_by_role("searchbox").fill(query)
        expect(page.locator(".results a")).to_contain_text([f"sales{why}"])


def test_all_owners_and_all_matches_can_be_reached(lake, visit):
    lake.learn([(f"j{n}", "d", f"mart{n}", owned(f"j{n}", f"team{n % 42}")) for n in range(162)])
    page = visit(lake.report(), "#/lineage/d")
    selected(page).locator(".facts").get_by_role("button").click()
    expect(page.locator(".chips .owner")).to_have_count(42)
    page.get_by_role("searchbox").fill("mart")
    while (more := page.locator(".results button")).is_visible():
        more.click()
    expect(page.locator(".results a")).to_have_count(162)


def test_the_failure_of_a_jobs_latest_run_is_on_its_edge(lake, visit):
    failure = {"eventType": "FAIL", "eventTime": "2025-03-06T02:00:00Z", "run": {"runId": str(uuid.uuid4())}}
    lake.learn([("job", "d", "mart"), ("job", "d", "mart", failure), ("sound", "d", "other")])
    page = visit(lake.report(), "#/lineage/mart")
    expect(page.locator(".link.failed")).to_have_count(1)
    expect(page.locator("details[open]")).to_contain_text("The latest run of this job failed, at 2025-03-06")


@pytest.mark.parametrize("table", ["d", "outside"])
@pytest.mark.parametrize(("severity", "state"), [("error", "Failed"), ("warn", "Warning")])
def test_an_outside_check_gives_one_state_everywhere(lake, visit, table, severity, state):
    lake.land("a.csv", [("a", 1)])
    lake.run("run")
    assertion = {"assertion": "unique", "column": "note", "success": False, "severity": severity}
    checked = {
        "namespace": "table",
        "name": table,
        "inputFacets": {"dataQualityAssertions": {"assertions": [assertion]}},
    }
    lake.learn([("test", table, None, {"inputs": [checked], "outputs": []})])
    page = visit(lake.report())
    expect(page.locator(".attention")).to_have_count(int(state == "Failed"))
    expect(page.locator("tbody .badge")).to_have_text(state if table == "d" else "Passed")
    page.evaluate(f"location.hash = '#/lineage/{table}'")
    expect(selected(page).locator(".badge")).to_have_text(state)
    expect(selected(page)).to_contain_text("unique (note)")


def test_names_with_a_long_common_beginning_show_their_ends(lake, visit):
    lake.learn(
        [(end, "d", f"warehouse_production.finance_reporting_monthly_{end}") for end in ("north", "south")]
    )
    node = visit(lake.report(), "#/lineage").locator(".node", has_text="south")
    end, box = node.locator("strong > span").last, node.bounding_box()
    expect(end).to_contain_text("south")
    assert end.evaluate("it => it.scrollWidth <= it.clientWidth")
    assert end.bounding_box()["x"] + end.bounding_box()["width"] <= box["x"] + box["width"]


def test_a_click_on_one_of_many_edges_selects_that_edge_and_keeps_the_zoom(lake, visit):
    lake.learn([(f"job{n}", "d", f"t{n}") for n in range(20)])
    page = visit(lake.report(), "#/lineage/d", viewport={"width": 1400, "height": 3000})
    page.get_by_role("button", name="Zoom in").click()
    zoom = page.locator(".sheet").evaluate("it => it.style.zoom")
    halfway = """path => {
        const [point, svg] = [path.getPointAtLength(path.getTotalLength() / 2), path.ownerSVGElement];
        const box = svg.getBoundingClientRect(), scale = box.width / svg.width.baseVal.value;
        return [box.left + point.x * scale, box.top + point.y * scale];
    }"""
    for number in (1, 7, 12, 18):
        page.mouse.click(*page.locator(f".link[href*='/t{number}/'] path").last.evaluate(halfway))
        expect(selected(page).locator("h2")).to_have_text(f"t{number}")
    assert page.locator(".sheet").evaluate("it => it.style.zoom") == zoom


def test_dragging_from_a_node_pans_and_selects_nothing(lake, visit):
    lake.learn([(f"job{n}", "d", f"t{n}") for n in range(30)])
    page = visit(lake.report(), "#/lineage/d")
    box, viewport = page.locator(".node[aria-current]").bounding_box(), page.locator(".viewport")
    before = viewport.evaluate("it => it.scrollTop")
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 20, box["y"] - 80, steps=10)
    page.mouse.up()
    assert viewport.evaluate("it => it.scrollTop") == pytest.approx(before + 100, abs=2)
    assert page.url.endswith("#/lineage/d")


def test_an_edge_through_a_temporary_table_has_both_statements(lake, visit):
    statements = [
        "CREATE TEMPORARY TABLE big AS SELECT amount FROM d WHERE amount > 100",
        "CREATE TEMPORARY TABLE unrelated AS SELECT 1 AS one",
        "CREATE TABLE mart AS SELECT sum(amount) AS total FROM big",
    ]
    (lake.folder / "job.sql").write_text(";\n".join(statements))
    lake.run("lineage", "import", "job.sql")
    query = visit(lake.report(), "#/lineage/mart").locator("details[open] pre")
    expect(query).to_have_text(f"{statements[0]};\n{statements[2]}")
