"""A real Prometheus, with the deployed settings and rules, scrapes a daemon and answers the dashboards."""

import json
import math
import re
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from streamer.monitoring.collector import GAUGES
from tests.deployment import HAZECAST
from tests.servers.process import Server, wait_until
from tests.streamer.web.served import FORMULA, IDS, TOKEN, follower
from tests.support import free_port, program

ROOT = Path(__file__).parents[3]
DEPLOY = ROOT / "deploy"
OR_NONE = " or vector(0)"


class Prometheus(Server):
    def __init__(self, folder, target_port):
        config, port = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text()), free_port()
        (job,) = config["scrape_configs"]
        del config["alerting"], job["dns_sd_configs"]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{target_port}"]}]
        job["authorization"]["credentials_file"] = "token"
        config["global"]["scrape_interval"] = "1s"
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        (folder / "token").write_text(TOKEN)
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        super().__init__(
            [program("prometheus"), *options, f"--web.listen-address=127.0.0.1:{port}"], folder, port
        )

    def __enter__(self):
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.start().port}", trust_env=False)
        return self

    def has_data(self, query):
        answer = self.http.get("/api/v1/query", params={"query": query})
        found = answer.json()["data"]["result"] if answer.is_success else []
        return any(math.isfinite(float(series["value"][1])) for series in found)

    def await_data(self, queries):
        left = set(queries)

        def all_have_answered():
            left.difference_update([query for query in left if self.has_data(query)])
            return not left

        wait_until(all_have_answered, 45, lambda: f"data from {sorted(left)}")


def dashboard_queries():
    for file in (DEPLOY / "grafana/dashboards").glob("*.json"):
        board = json.loads(file.read_text())
        variables = [each for each in board["templating"]["list"] if each["type"] == "query"]
        values = {f"${each['name']}": each["current"]["value"] for each in variables} | {
            "$__rate_interval": "1m"
        }
        queries = [target["expr"] for panel in board["panels"] for target in panel.get("targets", ())]
        queries += [re.fullmatch(r"label_values\((.*), \w+\)", each["query"])[1] for each in variables]
        for query in queries:
            yield re.sub(r"\$\w+", lambda name, values=values: values[name[0]], query)


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def test_every_dashboard_query_has_real_data(daemon, tmp_path):
    with Prometheus(tmp_path, daemon.worker.port) as prometheus:
        daemon.send("observations", b"not JSON")
        daemon.report(FORMULA, visibility_m=200, relative_humidity_pct=100, temperature_c=900)
        listed = daemon.settings.stations.read_text()
        daemon.settings.stations.write_text("broken")
        wait_until(lambda: daemon.worker.metric("hazecast_failures_total"))
        daemon.settings.stations.write_text(listed)
        prometheus.await_data(["hazecast_cycle_seconds_count"])
        daemon.cycle()
        queries = [query.removesuffix(OR_NONE) for query in dashboard_queries()]
        assert len(queries) > 35
        prometheus.await_data(queries)
        rules = (DEPLOY / "prometheus/rules.yml").read_text()
        prometheus.await_data(re.findall(r"hazecast_\w+", rules))
    manual = (ROOT / "docs/monitoring.md").read_text()
    for family in text_string_to_metric_families(daemon.worker.get("/metrics").text):
        name = family.name.removesuffix("_created")
        assert not name.startswith("hazecast_") or f"`{name.removeprefix('hazecast_')}" in manual


@pytest.mark.long
def test_prometheus_scrapes_the_demo_with_its_token(deploy, tmp_path):
    demo = deploy().spawn((*HAZECAST, "demo"), HAZECAST_HTTP__TOKEN=TOKEN)
    with Prometheus(tmp_path, demo.port) as prometheus:
        wait_until(lambda: "still running" in demo.log.read_text(), 240, demo.log.read_text)
        prometheus.await_data(dashboard_queries())
    demo.stop()


def test_any_worker_gives_the_same_gauges_and_none_names_a_station(daemon):
    def gauges(text):
        names = {f"hazecast_{name}" for name in GAUGES if not name.endswith("age_seconds")}
        return [sample for sample in samples(text) if sample.name in names and "score" not in sample.name]

    own = daemon.worker.get("/metrics").text
    with follower(daemon.settings) as other:
        assert gauges(other.get("/metrics").text) == gauges(own)
    assert not {value for sample in samples(own) for value in sample.labels.values()} & set(IDS.values())


def test_member_gauges_are_means_over_all_stations(daemon):
    members = [daemon.published(station)[0]["members"] for station in IDS.values()]
    name = next(iter(members[0]))
    series = f'hazecast_member_me{{band="1-6 h",member="{name}",target="visibility"}}'
    mean = sum(each[name]["me"][0] for each in members) / len(members)
    assert daemon.worker.metric(series) == pytest.approx(mean, rel=1e-4)
