"""What can be checked of deploy/ without a Docker engine or a Grafana server."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import redis
import yaml

from streamer.settings import Settings
from tests.servers.process import Server
from tests.support import free_port, program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SECRETS = {
    name: f"{name}-of-the-test" for name in ("HAZECAST_HTTP__TOKEN", "REDIS_PASSWORD", "GRAFANA_PASSWORD")
}


def run(*words, **options):
    return subprocess.run(
        [program(words[0]), *map(str, words[1:])], capture_output=True, text=True, **options
    )


def compose(secrets):
    options = ["-f", DEPLOY / "compose.yaml", "--env-file", os.devnull]
    return run("docker-compose", *options, "config", "--format", "json", env=secrets)


@pytest.fixture(scope="module")
def services():
    done = compose(SECRETS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_compose_mounts_files_that_exist_and_publishes_on_loopback(services):
    mounts = [m for service in services.values() for m in service.get("volumes", ()) if m["type"] == "bind"]
    assert len(mounts) == 6
    assert all(Path(mount["source"]).exists() and mount["read_only"] for mount in mounts)
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }


@pytest.mark.parametrize("lacking", SECRETS)
def test_compose_has_no_default_secret(lacking):
    done = compose({name: value for name, value in SECRETS.items() if name != lacking})
    assert done.returncode
    assert lacking in done.stderr


def test_the_workers_variables_are_settings(services, monkeypatch):
    for name, value in services["worker"]["environment"].items():
        monkeypatch.setenv(name, value)
    settings = Settings()
    assert (settings.kafka.brokers, settings.forecast.issue_hours) == ("kafka:9092", frozenset())
    assert settings.http.token.get_secret_value() == SECRETS["HAZECAST_HTTP__TOKEN"]
    assert settings.alerts.receivers == ["alertmanager"]


def test_redis_command_demands_the_password(services, tmp_path):
    port, password = free_port(), SECRETS["REDIS_PASSWORD"]
    shell, flag, script = services["redis"]["command"]
    script = script.replace("$$", "$").replace(
        "redis-server -", f"redis-server - --bind 127.0.0.1 --port {port}"
    )
    program("redis-server")
    with Server(["env", f"REDISCLI_AUTH={password}", shell, flag, script], tmp_path, port):
        with pytest.raises(redis.AuthenticationError), redis.Redis("127.0.0.1", port, retry=None) as stranger:
            stranger.ping()
        with redis.Redis("127.0.0.1", port, password=password) as client:
            assert client.config_get("appendonly") == {"appendonly": "yes"}


def test_the_image_copies_files_that_exist_and_is_not_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    copied = {
        name for line in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.M) for name in line.split()
    }
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert [name for name in copied if not (ROOT / name).exists()] == []
    assert re.findall(r"^USER (\d+)", dockerfile, re.M) == ["10001"]


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "hazecast.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/hazecast/bin/hazecast", sys.executable))
    done = run("systemd-analyze", "verify", unit)
    assert done.returncode == 0
    assert unit.name not in done.stderr


@pytest.mark.parametrize(
    "check",
    [
        "promtool check config --syntax-only prometheus/prometheus.yml",
        "promtool test rules prometheus/rules.test.yml",
        "amtool config routes test --config.file=alertmanager/alertmanager.yml "
        "--verify.receivers=forecasters source=hazecast",
    ],
)
def test_prometheus_and_alertmanager_accept_their_files(check):
    done = run(*check.split(), cwd=DEPLOY)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_rule_fires_keeps_quiet_and_has_a_runbook_entry():
    (group,) = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"]
    tests = yaml.safe_load((DEPLOY / "prometheus/rules.test.yml").read_text())["tests"]
    cases = {
        (case["alertname"], bool(case["exp_alerts"])) for test in tests for case in test["alert_rule_test"]
    }
    assert cases == {(rule["alert"], fires) for rule in group["rules"] for fires in (True, False)}
    entries = re.findall(r"^### (Hazecast\w+)", (ROOT / "docs/monitoring.md").read_text(), re.M)
    links = [rule["annotations"]["runbook"] for rule in group["rules"]]
    assert links == [f"docs/monitoring.md#{entry.lower()}" for entry in entries]


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # older Grafanas read only version 1
def test_the_committed_dashboards_are_current():
    committed = {file.name: file.read_text() for file in (DEPLOY / "grafana/dashboards").iterdir()}
    generated = runpy.run_path(str(DEPLOY / "grafana/generate.py"))["files"]()
    assert committed == generated, "run `python deploy/grafana/generate.py`"
