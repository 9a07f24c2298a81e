"""What each format's release stored still opens, and still means the same."""

import json
import tarfile
from pathlib import Path

import msgspec
import numpy as np
import pytest

from model_store.store import ModelStore
from streamer.messages.alerts import Alert
from streamer.messages.types import Forecast, Rejected
from streamer.readers.archive import read_archive
from streamer.storage.connection import connect
from tests.samples.make import MODELS, SETTINGS, restore


@pytest.fixture(
    params=sorted(Path(__file__).with_name("samples").glob("format-*")), ids=lambda path: path.name
)
def sample(request, tmp_path):
    with tarfile.open(request.param) as packed:
        packed.extractall(tmp_path / "sample", filter="data")
    return tmp_path / "sample"


def test_models_archives_and_output_messages_open(sample):
    store = ModelStore(sample / "models")
    loaded = [
        store.load(target, name).manifest for target in store.targets() for name in store.versions(target)
    ]
    assert sorted((each.model, each.target) for each in loaded) == MODELS
    reading = read_archive(sample / "archive").reading
    assert (reading.tables.keys(), reading.refused) == ({"observation", "pollutant", "aod", "nwp"}, [])
    messages = json.loads((sample / "messages.json").read_text())
    for topic, kind in {"forecasts": Forecast, "alerts": Alert, "rejected": Rejected}.items():
        assert msgspec.convert(messages[topic], list[kind])


def test_a_daemon_goes_on_from_the_stored_state(sample, deploy):
    daemon = deploy(
        **SETTINGS, models=str(sample / "models"), stations=str(sample / "archive/stations/live.csv")
    )
    with daemon.log_only(), connect(daemon.settings) as redis:
        restore(redis, json.loads((sample / "state.json").read_text()))
    daemon.start()
    daemon.settle().send("cycles", {"issue_time": "2024-02-29T07:00:00Z", "cause": "replay", "offsets": {}})
    messages = json.loads((sample / "messages.json").read_text())
    for made, stored in zip(daemon.settle().messages("forecasts"), messages["forecasts"][-6:], strict=True):
        assert (made["id"], made["flags"]) == (stored["id"], stored["flags"])
        assert "equal_weights" not in made["flags"] or made["target"] == "dust"
        np.testing.assert_allclose(made["value"], stored["value"], rtol=1e-3)
    for topic, message in messages["inputs"]:
        daemon.send(topic, message)
    assert daemon.settle().messages("rejected") == []
