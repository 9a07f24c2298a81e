"""One Apache Kafka KRaft node on loopback."""

import hashlib
import subprocess
from pathlib import Path

from filelock import FileLock

from tests.servers.process import Server
from tests.support import free_port, program

POM = Path(__file__).with_name("pom.xml")
JAVA_OPTIONS = ("-Xmx1g", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")


def broker_jars():
    folder = (
        Path.home() / ".cache" / "hazecast" / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    )
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "complete").exists():
            fetch = ["-q", "-B", "-f", POM, "dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
            subprocess.run([program("mvn"), *fetch], check=True)
            (folder / "complete").touch()
    return folder


class Kafka(Server):
    def __init__(self, folder, listeners=None, properties=None):
        """`listeners` maps further security protocols, such as SASL_SSL, to ports."""
        port, controller = free_port(), free_port()
        self.address = f"127.0.0.1:{port}"
        public = {"PLAINTEXT": port} | (listeners or {})
        advertised = ",".join(f"{name}://127.0.0.1:{at}" for name, at in public.items())
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{advertised},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{n}:{n}" for n in public)]
            ),
            "log.dirs": folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
        } | (properties or {})
        file = folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        java = [program("java"), *JAVA_OPTIONS, "-cp", f"{broker_jars()}/*"]
        formatting = ["kafka.tools.StorageTool", "format", "-t", "aGF6ZWNhc3QtdGVzdC1rYQ", "-c", file]
        subprocess.run([*java, *formatting], check=True, capture_output=True)
        super().__init__([*java, "kafka.Kafka", file], folder, port)
