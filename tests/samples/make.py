"""`python -m tests.samples.make` stores what this release writes, for every later release to open.

Run it once for each new format, and never replace a sample. The data are simulated.
"""

import json
import shutil
from base64 import b64decode, b64encode
from pathlib import Path
from tempfile import TemporaryDirectory

from streamer.log.interface import INPUTS
from streamer.replaying import Replay
from streamer.settings import Settings
from streamer.simulator import simulate
from streamer.storage.connection import connect
from streamer.storage.layout import FORMAT
from streamer.times import hour_of
from streamer.training import Trainer
from tests import simulated
from tests.deployment import Deployment
from tests.servers.process import wait_until

SETTINGS = {"prefix": "sample", "forecast": {"dust_stations": ["*"]}, "worker": {"archive_minutes": 0.01}}
MODELS = [
    ("bfm", "visibility"),
    ("fusion", "visibility"),
    ("nskea", "pm25"),
    ("pgml", "dust"),
]
START = hour_of(simulated.END) - 48


def dump(redis):
    """Keys by type, since DUMP's own format differs between servers."""

    def text(value):
        return b64encode(value).decode()

    def fields(mapping):
        return {text(field): text(value) for field, value in mapping.items()}

    keys = sorted(key for key in redis.scan_iter() if b":log:" not in key and key != b"sample:lease")
    readers = {
        b"string": lambda key: text(redis.get(key)),
        b"hash": lambda key: fields(redis.hgetall(key)),
        b"stream": lambda key: [(at.decode(), fields(entry)) for at, entry in redis.xrange(key)],
    }
    return {key.decode(): readers[redis.type(key)](key) for key in keys}


def restore(redis, dumped):
    def fields(mapping):
        return {b64decode(field): b64decode(value) for field, value in mapping.items()}

    for key, value in dumped.items():
        if isinstance(value, str):
            redis.set(key, b64decode(value))
        elif isinstance(value, dict):
            redis.hset(key, mapping=fields(value))
        else:
            for at, entry in value:
                redis.xadd(key, fields(entry), at)


def main():
    archive = simulate(2, 30, simulated.END, seed=1, levels=False)
    small = {name: given | {"max_rows": 1000} for name, given in simulated.QUICK.items()}
    trainer = Trainer.of(archive, Settings(model=small))
    versions = [trainer.train(trainer.task(target, 6, START), model)[0] for model, target in MODELS]
    with TemporaryDirectory() as name, Deployment(name, **SETTINGS) as daemon:
        out = Path(name, "out")
        worker = daemon.install(archive.network, *versions).start()
        replay = Replay.of(archive.reading, daemon.settings)
        for hour in range(START, START + 36, 6):
            replay.send(daemon.client, hour - 6, hour, True)
        daemon.send(
            "observations", b"junk", {"station": "SIM01", "time": "2024-02-29T06:00:00Z", "visibility_m": 90}
        )
        daemon.settle()
        with connect(daemon.settings) as redis:
            wait_until(lambda: not redis.xlen("sample:log:observations"))
            state = dump(redis)
        shutil.copytree(daemon.settings.archive, out / "archive")
        shutil.copytree(daemon.settings.models_folder, out / "models", ignore=shutil.ignore_patterns(".*"))
        before = daemon.client.ends(*INPUTS)
        daemon.send("cycles", {"issue_time": "2024-02-29T07:00:00Z", "cause": "replay", "offsets": before})
        messages = {topic: daemon.settle().messages(topic) for topic in ("forecasts", "alerts", "rejected")}
        messages["inputs"] = [
            [each.topic, json.loads(each.value)] for each in replay.messages(START + 41, START + 42)
        ]
        worker.stop()
        (out / "state.json").write_text(json.dumps(state))
        (out / "messages.json").write_text(json.dumps(messages))
        shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT}")), "xztar", out)


if __name__ == "__main__":
    main()
