"""Real fog, through a real daemon, to every kind of subscriber. The subscribers are the manual's examples."""

import gzip
import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from lxml import etree

from streamer.backtest.alerts import score_alerts
from streamer.backtest.replay import backtest
from streamer.readers.archive import read_archive
from streamer.settings import Settings
from streamer.times import hour_of
from streamer.training import Trainer
from tests import simulated
from tests.deployment import Unkeyed, distinct
from tests.servers.process import is_listening, wait_until
from tests.servers.receivers import Alertmanager
from tests.streamer.alerts.bench import SECRET
from tests.support import free_port, program, shared

MANUAL = Path(__file__).parents[3] / "docs" / "subscribing.md"
EXAMPLES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", MANUAL.read_text(), re.DOTALL))
SPLIT = hour_of(datetime(2017, 10, 1, tzinfo=UTC))


class Example:
    """One of the manual's programs, running with the test's addresses in place of the manual's."""

    def __init__(self, daemon, name, replacements=None, command=None):
        source = EXAMPLES[name]
        for written, actual in (replacements or {}).items():
            assert written in source
            source = source.replace(written, str(actual))
        (daemon.folder / f"{name}.py").write_text(source)
        self.output = daemon.folder / f"{name}.log"
        variables = daemon.environment | {"PYTHONUNBUFFERED": "1", "WEBHOOK_SECRET": SECRET}
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, *(command or [f"{name}.py"])],
                cwd=daemon.folder,
                env=variables,
                stdout=output,
                stderr=output,
            )
        daemon.callback(self.process.wait)
        daemon.callback(self.process.kill)

    def heard(self):
        return list(
            dict.fromkeys(re.findall(r"(fog-\w+\.\d+) (raised|updated|cleared) Fog", self.output.read_text()))
        )

    def hears(self, alerts):
        wanted = [(alert["id"], alert["status"]) for alert in alerts]
        wait_until(lambda: len(self.heard()) >= len(wanted), 90, self.output.read_text)
        return self.heard() == wanted


def santiago(folder):
    """Half a year of it, since decoding six takes long."""
    source = shared("archives/santiago")
    folder.mkdir()
    shutil.copy(source / "stations.csv", folder)
    with gzip.open(source / "observations.csv.gz", "rt") as lines:
        kept = [next(lines), *(line for line in lines if "LEST,2017-05" <= line < "LEST,2017-11")]
    (folder / "observations.csv").write_text("".join(kept))
    return read_archive(folder)


def test_fog_at_santiago_reaches_every_subscriber(deploy, kafka, tmp_path):
    archive = santiago(tmp_path / "santiago")
    trainer = Trainer.of(archive, Settings(model=simulated.QUICK))
    version, _ = trainer.train(trainer.task("visibility", 12, SPLIT), "fusion")
    reports = archive.reading.tables["observation"]
    foggy = reports["time"][reports["visibility_m"] < 1000].map(hour_of)
    fog_hour = int(foggy[foggy > SPLIT + 24].min()) + 1

    port = free_port()
    with Alertmanager(tmp_path / "alertmanager") as manager:
        webhook = {
            "name": "tower",
            "url": f"http://127.0.0.1:{port}/hazecast",
            "secret": SECRET,
            "rules": ["fog"],
        }
        daemon = deploy("kafka", alerts={"webhooks": [webhook], "alertmanager_url": manager.url})
        worker, topic = daemon.install(archive.network, version).start(), f"{daemon.settings.prefix}.alerts"
        faust = [
            "-m",
            "faust",
            "-A",
            "pager",
            "worker",
            "--web-bind",
            "127.0.0.1",
            "--web-port",
            str(free_port()),
        ]
        subscribers = [
            Example(daemon, "receive", {"8080": port}),
            Example(daemon, "listen", {"8642": worker.port}),
            Example(daemon, "subscribe"),
            Example(daemon, "pager", {"localhost:9092": kafka.address, "hazecast.alerts": topic}, faust),
        ]
        wait_until(lambda: is_listening(port))

        def fog():
            return [
                each
                for each in distinct(daemon.settle().messages("alerts")).values()
                if each["rule"] == "fog"
            ]

        daemon.replay(archive.reading, range(SPLIT, fog_hour + 1))
        running = fog()[-1]
        assert running["observed"]
        wait_until(lambda: running["episode"] in manager.firing())
        daemon.replay(archive.reading, range(fog_hour + 1, fog_hour + 72))
        assert (running["episode"], "passed") in [(each["episode"], each["reason"]) for each in fog()]
        wait_until(lambda: running["episode"] not in manager.firing())

        alerts = fog()
        assert all(subscriber.hears(alerts) for subscriber in subscribers)
        read = subprocess.check_output([program("kcat"), "-C", "-b", kafka.address, "-t", topic, "-e", "-q"])
        assert distinct(map(json.loads, read.splitlines())) == distinct(daemon.messages("alerts"))
        schema = etree.XMLSchema(file=shared("formats/cap/cap12.xsd"))
        for alert in alerts:
            schema.assertValid(etree.fromstring(worker.get(f"/api/alerts/{alert['id']}/cap").content))
        assert any(alert["drivers"] for alert in alerts)
        assert not any("late" in alert["flags"] for alert in alerts)
        assert worker.metric('hazecast_alerts_total{event="fog"') == sum(
            a["status"] == "raised" for a in alerts
        )
        assert worker.metric("hazecast_failures_total") == 0


def test_the_manual_publishes_and_resumes_embedded(deploy):
    daemon = deploy()
    daemon.settings.stations.write_text("station,latitude,longitude\nLEST,42.9,-8.4\n")
    daemon.start()
    assert Example(daemon, "publish").process.wait(60) == 0
    subscriber = Example(daemon, "subscribe")
    assert subscriber.hears([each for each in daemon.wait_for("alerts") if each["rule"] == "fog"])
    assert subscriber.heard()
    assert set(EXAMPLES) == {"publish", "subscribe", "pager", "receive", "listen"}


@pytest.mark.long
def test_one_worker_three_with_a_crash_and_the_backtest_agree(deploy):
    archive, hours = simulated.archive(), range(simulated.SPLIT, simulated.SPLIT + 10 * 24)
    trained = [simulated.trained("fusion", target) for target in ("visibility", "pm25", "dust")]
    found = []
    for mode, count in (("embedded", 1), ("kafka", 3)):
        daemon = deploy(
            mode, worker={"shard_size": 500 if count == 1 else 1}, forecast={"dust_stations": ["*"]}
        )
        daemon.install(archive.network, *(version for version, _ in trained)).start(count)
        daemon.replay(archive.reading, hours, client=Unkeyed(daemon.client))
        if count > 1:
            daemon.wait_for("alerts", 10)
            next(worker for worker in daemon.workers if worker.metric("hazecast_leader")).kill()
        found.append(distinct(daemon.settle().messages("alerts")))
    assert found[0].keys() == found[1].keys()
    by_cycles = [name for name, alert in found[0].items() if alert["reason"] != "observed"]
    assert [found[0][name] for name in by_cycles] == [found[1][name] for name in by_cycles]

    last_issue = datetime.fromtimestamp((hours.stop - 6) * 3600, UTC)
    sent = [each["rule"] for each in found[0].values() if datetime.fromisoformat(each["time"]) <= last_issue]
    for version, examples in trained:
        task = simulated.trainer().task(
            version.manifest.target, simulated.HORIZON, hours.start, (0, 6, 12, 18)
        )
        result = backtest(task, daemon.settings.forecaster(version, archive.network), examples)
        result = replace(result, forecasts=result.forecasts[result.forecasts["issue_time"] <= last_issue])
        for row in score_alerts(result, daemon.settings):
            assert row["messages"] == sent.count(row["rule"]), row
    assert len(sent) > 20
