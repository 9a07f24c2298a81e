import asyncio
import json
import re
import socket
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from lxml import etree
from prometheus_client import REGISTRY
from standardwebhooks import Webhook as Verifier
from structlog.testing import capture_logs

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.alerts import delivery, routes
from streamer.settings import load
from tests.servers.receivers import Alertmanager, Webhook
from tests.streamer.alerts.bench import SECRET, report
from tests.support import free_port, shared

CAP = {"": "urn:oasis:names:tc:emergency:cap:1.2"}


@pytest.fixture(autouse=True)
def _hurry(monkeypatch):
    for name in ("POLL_S", "FIRST_WAIT_S", "LONGEST_WAIT_S"):
        monkeypatch.setattr(delivery, name, 0.02)
    monkeypatch.setattr(routes, "_POLL_S", 0.02)


def hook(name, url, **more):
    return {"name": name, "url": url, "secret": SECRET, **more}


def counted(receiver, outcome):
    return REGISTRY.get_sample_value("hazecast_deliveries_total", {"receiver": receiver, "outcome": outcome})


def backlog(receiver):
    return REGISTRY.get_sample_value("hazecast_delivery_backlog", {"receiver": receiver})


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@asynccontextmanager
async def delivering(bench):
    tasks = [asyncio.create_task(duty()) for duty in delivery.couriers(bench.runtime).values()]
    yield
    assert not any(task.done() for task in tasks)
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=1)


async def fog_everywhere(bench):
    await bench.reports(*(report(station, 0.5, 300) for station in "ABC"))


async def test_webhooks_are_signed_retried_in_order_and_not_delayed_by_a_hung_one(benches):
    with Webhook(503, 302, 429) as flaky, socket.create_server(("127.0.0.1", 0)) as hung:
        hung_url = f"http://127.0.0.1:{hung.getsockname()[1]}"
        bench = await benches(webhooks=[hook("hung", hung_url), hook("flaky", flaky.url)])
        await fog_everywhere(bench)
        async with delivering(bench):
            await until(lambda: counted("flaky", "delivered") == 3)
            assert (counted("flaky", "failed"), counted("hung", "failed"), backlog("hung")) == (3, 0, 3)
    verified = [Verifier(SECRET).verify(body, headers) for headers, body in flaky.requests]
    assert [each["id"] for each in verified] == [alert.id for alert in bench.alerts()]


async def test_the_next_leader_goes_on_where_the_last_stopped(benches):
    with Webhook() as first, Webhook() as added:
        bench = await benches(webhooks=[hook("first", first.url)])
        await bench.reports(report("A", 0.5, 300))
        async with delivering(bench):
            await until(lambda: first.requests and not backlog("first"))
        await bench.reports(report("B", 0.5, 300))
        webhooks = [hook("first", first.url), hook("added", added.url, rules=["smog"], format="cap")]
        successor = await benches(prefix=bench.settings.prefix, begun=False, webhooks=webhooks)
        await successor.reports(report("C", 0.5, 300, pm25_ugm3=200))
        async with delivering(successor):
            await until(lambda: len(first.requests) == 4 and added.requests)
    assert [each["station"] for each in first.alerts] == ["A", "B", "C", "C"]
    assert [etree.fromstring(body).findtext("info/event", None, CAP) for _, body in added.requests] == [
        "smog"
    ]


@pytest.mark.parametrize(
    ("name", "statuses", "settings", "taken"),
    [
        ("refusing", [422], {}, "BC"),
        ("overtaken", [], {"kept": 1}, "C"),
        ("old", [], {"give_up_hours": 1e-9}, ""),
    ],
)
async def test_what_cannot_be_delivered_is_dropped_and_counted(benches, name, statuses, settings, taken):
    with Webhook(*statuses) as receiver:
        bench = await benches(webhooks=[hook(name, receiver.url)], **settings)
        await fog_everywhere(bench)
        async with delivering(bench):
            await until(lambda: counted(name, "dropped") + counted(name, "delivered") == 3)
    assert "".join(each["station"] for each in receiver.alerts) == taken
    kept = await bench.runtime.redis.hlen(bench.runtime.keys("alerts", "index"))
    assert kept == settings.get("kept", 3)


async def test_a_failure_is_logged_without_the_address(benches):
    bench = await benches(webhooks=[hook("gone", f"http://me:hunter2@127.0.0.1:{free_port()}/hunter2")])
    await fog_everywhere(bench)
    with capture_logs() as logs:
        async with delivering(bench):
            await until(lambda: logs)
    assert (logs[0]["receiver"], logs[0]["cause"]) == ("gone", "ClientConnectorError")
    assert "hunter2" not in f"{logs} {bench.settings}"


async def test_alertmanager_is_reminded_after_its_restart_and_told_of_the_clear(
    benches, tmp_path, monkeypatch
):
    monkeypatch.setattr(delivery, "REMIND_S", 0.2)
    with Alertmanager(tmp_path) as manager:
        bench = await benches(alertmanager_url=manager.url)
        await bench.reports(report("A", 0.5, 300))
        async with delivering(bench):
            await until(manager.firing)
            manager.kill()
            manager.start()
            await until(manager.firing)
            (alert,), firing = bench.alerts(), manager.firing()
            assert firing[alert.episode]["labels"].items() >= {"alertname": "fog", "station": "A"}.items()
            assert firing[alert.episode]["annotations"]["summary"] == alert.headline
            await bench.clear_hour(4)
            await until(lambda: not manager.firing())


def served(bench):
    app = web.Application()
    app.add_routes(routes.routes(bench.runtime))
    return TestClient(TestServer(app))


async def events(response, count):
    found = []
    for _ in range(count):
        block = (await asyncio.wait_for(response.content.readuntil(b"\n\n"), 30)).decode()
        fields = dict(line.split(": ", 1) for line in block.strip().splitlines())
        found.append((fields["event"], fields["id"], json.loads(fields["data"])))
    return found


async def test_a_stream_resumes_on_another_worker(bench, benches, monkeypatch):
    await bench.reports(report("A", 0.5, 300))
    async with served(bench) as http, http.get("/api/alerts/stream") as response:
        await bench.reports(report("B", 0.5, 300))
        opening, (kind, last_id, alert) = await events(response, 2)
    assert (opening[0], kind, alert["station"]) == ("heartbeat", "alert", "B")
    await bench.reports(report("C", 0.5, 300))
    monkeypatch.setattr(routes, "HEARTBEAT_S", 0.05)
    other = await benches(prefix=bench.settings.prefix, begun=False)
    async with (
        served(other) as http,
        http.get("/api/alerts/stream", headers={"Last-Event-ID": last_id}) as response,
    ):
        _, resumed, heartbeat = await events(response, 3)
        assert (resumed[2]["station"], heartbeat[:2]) == ("C", ("heartbeat", resumed[1]))
        assert (await http.get("/api/alerts/stream", headers={"Last-Event-ID": "1-x"})).status == 400


@pytest.mark.parametrize(("last_id", "missed"), [("0-0", 2), ("12345-1", None)])
async def test_a_stream_tells_of_a_gap(benches, last_id, missed):
    bench = await benches(kept=1)
    await fog_everywhere(bench)
    async with (
        served(bench) as http,
        http.get("/api/alerts/stream", headers={"Last-Event-ID": last_id}) as response,
    ):
        _, gap, alert = await events(response, 3)
    assert (gap[0], gap[2], alert[2]["station"]) == ("gap", {"missed": missed}, "C")


@pytest.fixture
async def documents(benches):
    """The CAP of a raise, an update and a clear, at a station with a hostile name."""
    bench = await benches(stations=[Station("=1+1", 42.9, 351.6, "<img src=x onerror=alert(1)> ]]>&\x01")])
    await bench.cycle(1, {2: 400})
    await bench.reports(report("=1+1", 2, 300))
    await bench.clear_hour(6)
    async with served(bench) as http:
        assert (await http.get("/api/alerts/fog-0.0/cap")).status == 404
        responses = [await http.get(f"/api/alerts/{alert.id}/cap") for alert in bench.alerts()]
        return [etree.fromstring(await response.read()) for response in responses]


async def test_cap_names_the_message_before_and_keeps_names_as_text(documents):
    def texts(path):
        return [document.findtext(path, None, CAP) for document in documents]

    assert texts("msgType") == ["Alert", "Update", "Update"]
    assert texts("info/certainty") == ["Likely", "Observed", "Unlikely"]
    assert texts("info/responseType") == [None, None, "AllClear"]
    cited = map(",".join, zip(texts("sender"), texts("identifier"), texts("sent"), strict=True))
    assert texts("references") == [None, *cited][:3]
    assert set(texts("info/area/areaDesc")) == {"<img src=x onerror=alert(1)> ]]>&\ufffd"}
    assert set(texts("info/area/geocode/value")) == {"=1+1"}
    assert set(texts("info/area/circle")) == {"42.9000,-8.4000 0"}


async def test_cap_validates(documents):
    schema = etree.XMLSchema(file=shared("formats/cap/cap12.xsd"))
    assert [schema.validate(document) for document in documents] == [True] * 3, schema.error_log


RULE = "[[alerts.rules]]\nname='a'\ntarget='dust'\nthreshold=2\n"
HOOK = f"[[alerts.webhooks]]\nname='a'\nurl='https://example.org/hunter2'\nsecret='{SECRET}'\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (RULE * 2, "two rules are named a"),
        (RULE + "leads=[12, 1]", "the first and then the last"),
        (RULE + "probability=40", "less than or equal to 1"),
        (RULE.replace("2", "5000"), "a grade from 2 to 5"),
        (HOOK.replace("https://", ""), "http:// or https://"),
        (HOOK.replace(SECRET, "hunter2"), "at least 16 bytes"),
        (HOOK + "rules=['mist']", "mist, which is not a rule"),
    ],
)
def test_bad_settings_are_refused_without_quoting_secrets(tmp_path, text, cause):
    (tmp_path / "hazecast.toml").write_text(text)
    with pytest.raises(HazecastError, match=cause) as refusal:
        load(tmp_path / "hazecast.toml")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("page", ["alerts", "subscribing"])
def test_the_settings_in_the_manual_load(tmp_path, page):
    manual = (Path(__file__).parents[3] / "docs" / f"{page}.md").read_text()
    for example in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL):
        (tmp_path / "hazecast.toml").write_text(example)
        assert load(tmp_path / "hazecast.toml").alerts.model_fields_set
