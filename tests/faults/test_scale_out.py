import subprocess
from contextlib import closing
from itertools import groupby

import pytest
from kafka.admin import KafkaAdminClient

from streamer.log.interface import Topic
from tests.deployment import Unkeyed
from tests.faults import night
from tests.servers.process import wait_until
from tests.support import program

pytestmark = pytest.mark.faults


class Kcat:
    """A client that sends reports with librdkafka, which hashes keys differently from Java and Python."""

    def __init__(self, daemon):
        self._daemon, self.ends = daemon, daemon.client.ends

    def send(self, messages):
        settings = self._daemon.settings
        for topic, same in groupby(messages, lambda message: message.topic):
            lines = b"".join(b"%s|%s\n" % (key or b"", value) for _, key, value in same)
            command = [
                program("kcat"),
                "-P",
                "-b",
                settings.kafka.brokers,
                "-t",
                f"{settings.prefix}.{topic}",
                "-K|",
            ]
            subprocess.run(command, input=lines, check=True)


@pytest.mark.parametrize("count", [2, pytest.param(4, marks=pytest.mark.long)])
def test_workers_join_and_leave_mid_cycle_while_producers_and_partitions_change(deploy, kafka, count):
    daemon = night.install(deploy("kafka", **night.SETTINGS))
    steps = night.steps(daemon)
    leader = daemon.start()
    others = [daemon.spawn() for _ in range(count - 1)]
    night.send(steps[:3])
    for worker in others:
        worker.ready()
    night.send(steps[3:6], Kcat(daemon))
    with closing(KafkaAdminClient(bootstrap_servers=kafka.address)) as admin:
        admin.create_partitions({f"{daemon.settings.prefix}.observations": 7})
    daemon.reconnect()
    wait_until(lambda: len(daemon.client.ends(Topic.OBSERVATIONS)) == 7)
    night.send(steps[6:9], Unkeyed(daemon.client))
    wait_until(lambda: (head := daemon.head()) and (head.is_open or head.cycles == 9))
    assert leader.stop() == 0
    night.send(steps[9:])
    for worker in others[1:]:
        worker.kill()
    night.assert_undisturbed(daemon)
    assert daemon.head().offsets["observations:6"] > 0
