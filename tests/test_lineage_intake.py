"""Events on their way into a lake, through `serve` and through the function."""

import base64
import contextlib
import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from rig.function import function_url, started
from rig.lineage import KEY, Lake, client, event, run_event
from rig.loopback import call

BEARER = f"Bearer {KEY}"
EVENT = json.dumps(event("a", "b")).encode()


@pytest.fixture
def lake(binaries, tmp_path):
    return Lake(binaries, tmp_path)


@pytest.fixture
def function(binaries, lake):
    def start(**variables):
        return started(
            binaries / "lineage", lake.folder / "log", LAKEGATE_CONFIG=str(lake.config), **variables
        )

    return start


@pytest.fixture(params=["serve", "function"])
def url(request, lake, function):
    with contextlib.ExitStack() as stack:
        if request.param == "serve":
            yield stack.enter_context(lake.serving(LAKEGATE_LINEAGE_KEY=KEY))
        else:
            yield stack.enter_context(function_url(stack.enter_context(function(LAKEGATE_LINEAGE_KEY=KEY))))


def post(url, body, path="/api/v1/lineage", authorization=BEARER, **headers):
    return call(url + path, body, authorization=authorization, **headers)


def basic(password):
    return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()


def kafka(*values, source="aws:kafka"):
    place = {"topic": "openlineage", "partition": 3, "timestamp": 0, "headers": []}
    records = [
        place | {"offset": offset} | ({"value": base64.b64encode(value).decode()} if value else {})
        for offset, value in enumerate(values)
    ]
    return {"eventSource": source, "records": {"openlineage-3": records}}


def test_the_real_client_posts_with_and_without_gzip(lake, url):
    client(url).emit(run_event("a", "b"))
    client(url, compression="gzip").emit(run_event("b", "c"))
    assert lake.edges() == [("a", "b"), ("b", "c")]


def test_nothing_gets_in_without_the_key(lake, url):
    with pytest.raises(requests.HTTPError, match="401"):
        client(url, key=None).emit(run_event("a", "b"))
    for shown in ["Bearer", "Bearer wrong", BEARER[:-1], BEARER + "x", KEY, basic(KEY)]:
        assert post(url, EVENT, authorization=shown).status == 401
    assert not (lake.folder / "lake").exists()


def test_a_batch_names_its_invalid_events_and_keeps_the_others(lake, url):
    assert post(url, json.dumps([event("a", "b")]), "/api/v1/lineage/batch").status == 204
    reply = post(url, json.dumps([event("b", "c"), {}, 7, event("c", "d")]), "/api/v1/lineage/batch")
    told = json.loads(reply.body)
    assert (reply.status, told["status"], told["summary"]["successful"]) == (200, "partial_success", 2)
    assert [(failed["index"], failed["retriable"]) for failed in told["failed_events"]] == [
        (1, False),
        (2, False),
    ]
    assert lake.edges() == [("a", "b"), ("b", "c"), ("c", "d")]


def test_each_bad_request_has_its_status(lake, url):
    replies = [
        (400, post(url, b"{")),
        (400, post(url, b"\xff")),
        (400, post(url, b"[]")),
        (400, post(url, EVENT, "/api/v1/lineage/batch")),
        (400, post(url, gzip.compress(EVENT)[:-4], content_encoding="gzip")),
        (404, post(url, EVENT, "/api/v2/lineage")),
        (405, post(url, None)),
        (413, post(url, gzip.compress(EVENT + b" " * 2**25), content_encoding="gzip")),
        (413, post(url, json.dumps([0] * 10_001), "/api/v1/lineage/batch")),
        (415, post(url, EVENT, content_encoding="br")),
    ]
    assert [reply.status for _, reply in replies] == [status for status, _ in replies]
    assert all(json.loads(reply.body)["error"] for _, reply in replies)
    assert not (lake.folder / "lake").exists()


def test_a_store_that_fails_asks_for_the_event_again(lake, url):
    lake.write("lake", "a file where the folder belongs")
    assert post(url, EVENT).status == 503
    (lake.folder / "lake").unlink()
    assert post(url, EVENT).status == 200
    assert lake.edges() == [("a", "b")]


def test_serve_loses_none_of_many_events_at_once(lake):
    sent = sorted(("a", f"b{number}") for number in range(300))
    with lake.serving() as url, ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda edge: post(url, json.dumps(event(*edge))).status, sent)) == {200}
    assert lake.edges() == sent


def test_serve_without_a_key_refuses_other_sites(lake):
    with lake.serving("--no-key") as url:
        assert url.startswith("http://127.0.0.1:")
        for name in ["shop.example", "localhost.example", "127.0.0.1.example"]:
            assert call(url, host=name).status == post(url, EVENT, host=name).status == 403
        for origin in ["https://shop.example", "http://127.0.0.1", "null"]:
            assert post(url, EVENT, origin=origin).status == 403
        assert lake.edges() == []
        assert call(url, host="localhost:80").status == call(url, host="[::1]:80").status == 200
        client(url, key=None).emit(run_event("a", "b"))
    assert lake.edges() == [("a", "b")]


def test_the_link_that_serve_prints_is_all_that_a_client_needs(lake):
    with lake.serving() as link:
        client(link, key=None).emit(run_event("a", "b"))
    assert lake.edges() == [("a", "b")]


def test_serve_needs_a_key_beyond_loopback(lake):
    # Without a config it could not start listening even if the refusal were missing.
    lake.config.unlink()
    refused = lake.run("serve", "--bind", "0.0.0.0", status=2, LAKEGATE_LINEAGE_KEY=" ")
    assert "set a key in `LAKEGATE_LINEAGE_KEY`" in refused.stderr
    assert KEY not in lake.run("serve", "--help", LAKEGATE_LINEAGE_KEY=KEY).stdout


def test_with_a_key_the_page_asks_for_it(lake):
    with lake.serving("--key", KEY) as url:
        asked = call(url)
        assert (asked.status, asked.headers["www-authenticate"].split()[0]) == (401, "Basic")
        assert call(url, authorization=basic("wrong")).status == 401
        assert call(url, authorization=basic(KEY)).status == call(url, authorization=BEARER).status == 200


def test_the_page_follows_events_and_the_config(lake):
    with lake.serving() as url:
        assert b"weekly_margin" not in call(url).body
        post(url, json.dumps(event("a", "weekly_margin")))
        assert b"weekly_margin" in call(url).body

        lake.configure("[datasets.refunds")
        broken = call(url)
        assert (broken.status, b"lakegate.toml" in broken.body) == (500, True)
        assert post(url, EVENT).status == 200

        lake.configure("[datasets.refunds]")
        assert b"refunds" in call(url).body


def test_no_samples_keeps_records_off_the_page(lake):
    lake.configure('[datasets.orders]\nrules = "orders.dqdl"')
    lake.write("orders.dqdl", 'Rules = [ ColumnValues "total" > 0 ]')
    lake.write("lake/landing/orders/a.csv", "note,total\nfine,1\nconfidential,-1\n")
    lake.run("run")
    with lake.serving() as full, lake.serving("--no-samples") as bare:
        assert b"confidential" in call(full).body
        assert b"confidential" not in call(bare).body


@pytest.mark.parametrize("variables", [{}, {"LAKEGATE_LINEAGE_KEY": ""}])
def test_a_function_without_a_key_refuses_every_request(function, variables):
    with function(**variables) as invoke, function_url(invoke) as url:
        assert {post(url, EVENT, authorization=shown).status for shown in [None, "Bearer ", BEARER]} == {401}


@pytest.mark.parametrize("source", ["aws:kafka", "SelfManagedKafka"])
def test_a_poison_message_is_skipped_and_not_quoted(lake, function, source):
    with function() as invoke:
        batch = kafka(b'{"eventTime": "confidential"}', EVENT, None, b"\xff", source=source)
        assert invoke(batch) == {"stored": 1, "skipped": 3}
    log = (lake.folder / "log").read_text()
    assert [json.loads(line)["offset"] for line in log.splitlines()] == [0, 2, 3]
    assert "confidential" not in log
    assert lake.edges() == [("a", "b")]


def test_a_header_of_any_shape_fails_no_batch(function):
    batch = kafka(EVENT)
    batch["records"]["openlineage-3"][0]["headers"] = [{"trace": [200], "empty": None}]
    with function() as invoke:
        assert invoke(batch) == {"stored": 1, "skipped": 0}


def test_a_batch_that_cannot_be_stored_fails(lake, function):
    with function() as invoke:
        assert invoke({"Records": []})["errorType"] == "BadEvent"
        lake.configure("[")
        assert invoke(kafka(EVENT))["errorType"] == "BadConfig"
        lake.configure("")
        lake.write("lake", "a file where the folder belongs")
        assert invoke(kafka(EVENT))["errorType"] == "Retryable"
