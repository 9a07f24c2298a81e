import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from streamer.log.interface import Topic
from streamer.readers.archive import read_archive
from streamer.storage.connection import connect
from tests.faults import night
from tests.servers.kafka import Kafka
from tests.servers.process import wait_until
from tests.servers.redis import Redis
from tests.support import lacking

pytestmark = pytest.mark.faults


@pytest.fixture
def own_redis(tmp_path):
    with Redis(tmp_path) as server:
        yield server


@contextmanager
def restarted(server):
    server.kill()
    yield
    server.start()


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    yield
    server.process.send_signal(signal.SIGCONT)


@contextmanager
def out_of_memory(server):
    server.client().config_set("maxmemory", 1)
    yield
    server.client().config_set("maxmemory", 0)


def assert_waits(worker):
    wait_until(lambda: worker.status("/readyz") == 503, what=worker.log.read_text)
    assert worker.status("/healthz") == 200


@pytest.mark.parametrize(
    "faults", [(restarted, out_of_memory), pytest.param((frozen,), marks=pytest.mark.long)]
)
def test_the_worker_waits_for_redis_and_resumes(deploy, own_redis, faults):
    daemon = night.install(deploy("kafka", redis=own_redis, **night.SETTINGS))
    worker, steps = daemon.start(), iter(night.steps(daemon))
    for fault in faults:
        night.send(next(steps) for _ in range(3))
        with fault(own_redis):
            next(steps)()
            assert_waits(worker)
        worker.ready()
    night.send(steps)
    night.assert_undisturbed(daemon)


@pytest.mark.long
def test_the_worker_waits_for_kafka_and_resumes(deploy, tmp_path):
    with Kafka(tmp_path) as kafka:
        daemon = night.install(deploy("kafka", kafka=kafka, **night.SETTINGS))
        worker, steps = daemon.start(), night.steps(daemon)
        night.send(steps[:7])
        with restarted(kafka):
            assert_waits(worker)
        worker.ready()
        daemon.reconnect()
        night.send(steps[7:])
        night.assert_undisturbed(daemon)


def test_state_that_comes_back_old_or_empty_is_rebuilt_without_a_word(deploy, own_redis):
    worker_settings = night.SETTINGS["worker"] | {"archive_minutes": 0.02}
    daemon = night.install(deploy("kafka", redis=own_redis, worker=worker_settings))
    daemon.start()
    steps, redis = night.steps(daemon), own_redis.client()

    def replace_state(copy):
        before = daemon.settle().client.ends(Topic.FORECASTS, Topic.ALERTS, Topic.REJECTED)
        with redis.pipeline() as atomic:
            atomic.flushall()
            for key, dump in copy.items():
                atomic.restore(key, 0, dump)
            atomic.execute()
        assert daemon.settle().client.ends(Topic.FORECASTS, Topic.ALERTS, Topic.REJECTED) == before

    night.send(steps[:3])
    daemon.settle()
    older = {key: redis.dump(key) for key in redis.scan_iter() if key.decode() != daemon.keys.lease}
    night.send(steps[3:6])
    replace_state(older)
    night.send(steps[6:9])
    wait_until(lambda: list(daemon.settings.archive.glob("nwp/*.parquet")))
    replace_state({})
    night.send(steps[9:])
    night.assert_undisturbed(daemon)


def test_an_evicting_redis_is_refused(deploy, own_redis):
    own_redis.client().config_set("maxmemory-policy", "volatile-lru")
    done = night.install(deploy(redis=own_redis, http={"port": 0})).command("run", check=False)
    assert done.returncode == 1
    assert "set its maxmemory-policy to noeviction" in done.stderr.splitlines()[-1]


@pytest.mark.long
def test_the_embedded_daemon_outlasts_a_full_disk(deploy):
    daemon = deploy(**night.SETTINGS)
    disk = daemon.settings.data
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=False).returncode:
        lacking("mounting a small disk needs root")
    daemon.callback(subprocess.run, ["umount", "--lazy", disk])
    worker, steps = night.install(daemon).start(), night.steps(daemon)
    night.send(steps[:8])
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(64 * 2**20))
    assert_waits(worker)
    time.sleep(3)
    (disk / "filler").unlink()
    worker.ready()
    night.send(steps[8:])
    night.assert_undisturbed(daemon)


def test_the_embedded_log_stays_bounded_and_loses_no_input(deploy):
    daemon = night.install(deploy(worker={"output_megabytes": 0.02, "archive_minutes": 0.01}))
    daemon.start()
    night.send(night.steps(daemon))
    sent = daemon.settle().client.ends(*Topic)
    with connect(daemon.settings) as redis:
        wait_until(
            lambda: (
                not any(
                    redis.xlen(daemon.keys("log", each)) for each in ("observations", "nwp-runs", "cycles")
                )
            )
        )
        assert 0 < redis.xlen(daemon.keys("log", "forecasts")) < sent["forecasts:0"] / 2
    assert next(daemon.client.follow(Topic.FORECASTS, {"forecasts:0": 0})).missed > 0
    archived = read_archive(daemon.settings.archive).reading.tables["observation"]
    assert len(archived) == sent["observations:0"] - sent["rejected:0"]
