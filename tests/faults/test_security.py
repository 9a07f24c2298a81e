"""TLS, SASL and passwords on the real servers, and no secret in anything that we print or serve."""

import subprocess

import pytest

from tests.faults import night
from tests.servers.kafka import Kafka
from tests.servers.process import wait_until
from tests.servers.redis import Redis
from tests.support import free_port, program

pytestmark = pytest.mark.faults
SECRET = "hunter2-hunter2"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    key, certificate, kafka_port, redis_port = (
        folder / "key.pem",
        folder / "cert.pem",
        free_port(),
        free_port(),
    )
    request = (
        "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [program("openssl"), *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    (folder / "both.pem").write_text(key.read_text() + certificate.read_text())
    login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_hazecast="{SECRET}";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "both.pem",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
    }
    tls = [
        "--tls-port",
        redis_port,
        "--tls-cert-file",
        certificate,
        "--tls-key-file",
        key,
        "--tls-auth-clients",
        "no",
    ]
    with Kafka(folder, {"SASL_SSL": kafka_port}, properties), Redis(folder, *tls, "--requirepass", SECRET):
        kafka = {
            "brokers": f"127.0.0.1:{kafka_port}",
            "security_protocol": "SASL_SSL",
            "ca_file": str(certificate),
        }
        yield {
            "kafka": kafka | {"username": "hazecast", "password": SECRET},
            "redis": {"url": f"rediss://:{SECRET}@127.0.0.1:{redis_port}", "ca_file": str(certificate)},
        }


def test_it_works_over_tls_with_passwords(deploy, secured):
    daemon = night.install(deploy(**secured, **night.SETTINGS))
    worker = daemon.start()
    night.send(night.steps(daemon))
    night.assert_undisturbed(daemon)
    daemon.environment["HAZECAST_HTTP__PORT"] = str(worker.port)
    status = daemon.command("status", check=False)
    assert status.stdout
    assert SECRET not in worker.log.read_text() + worker.get("/metrics").text + status.stdout + status.stderr


@pytest.mark.parametrize(
    ("service", "change", "cause"),
    [
        ("redis", lambda given: {"url": given["url"].replace(SECRET, SECRET * 2)}, "password"),
        pytest.param("redis", lambda _: {"ca_file": None}, "certificate", marks=pytest.mark.long),
        pytest.param("kafka", lambda _: {"password": SECRET * 2}, "Kafka", marks=pytest.mark.long),
        pytest.param("kafka", lambda _: {"ca_file": None}, "Kafka", marks=pytest.mark.long),
    ],
)
def test_a_wrong_password_or_certificate_is_named_without_the_secret(deploy, secured, service, change, cause):
    daemon = night.install(deploy(**secured | {service: secured[service] | change(secured[service])}))
    worker = daemon.spawn()
    wait_until(lambda: "start failed" in worker.log.read_text(), 90, worker.log.read_text)
    answer = worker.get("/readyz")
    assert answer.status_code == 503
    assert cause in answer.text
    daemon.environment["HAZECAST_HTTP__PORT"] = str(worker.port)
    assert SECRET not in worker.log.read_text() + answer.text + daemon.command("status", check=False).stderr
