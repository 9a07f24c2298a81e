import uuid
from datetime import UTC, datetime

import msgspec
import numpy as np
import pandas as pd
import pytest

from model_store.errors import HazecastError
from streamer.client import Client, Gap, Report, Run
from streamer.log.interface import INPUTS, Topic
from streamer.messages.rejecting import rejection
from streamer.settings import Settings

NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)


@pytest.fixture
def client(redis):
    settings = Settings(prefix=uuid.uuid4().hex, redis={"url": redis.url}, worker={"output_megabytes": 0.001})
    with Client(settings) as connected:
        yield connected


def reject(client, *offsets):
    for offset in offsets:
        client.send([rejection("observations:0", offset, b"?", "bad")])


def test_each_message_goes_to_its_topic(client):
    client.publish(
        Report("A", pd.Timestamp(NOON), visibility_m=np.float32(300)),
        Report("A", NOON, pm25_ugm3=12),
        Run("gfs", NOON, stations={"A": {"lead_h": np.arange(2), "temperature_c": np.array([1.5, np.nan])}}),
    )
    weather, pollutants, run = (msgspec.json.decode(next(client.follow(topic)).value) for topic in INPUTS)
    assert weather == {"station": "A", "time": "2024-01-01T12:00:00Z", "visibility_m": 300}
    assert (pollutants["pm25_ugm3"], run["stations"]["A"]["temperature_c"]) == (12, [1.5, None])


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Report("A", NOON.replace(tzinfo=None)), "timezone"),
        (Report("A", NOON, visibility_m="far"), "visibility_m"),
        (Report("A" * 1_000_000, NOON), "may have 1000000 bytes"),
    ],
)
def test_one_malformed_message_stops_them_all(client, bad, cause):
    with pytest.raises(HazecastError, match=cause):
        client.publish(Report("A", NOON, visibility_m=300), bad)
    assert not any(client.ends(*INPUTS).values())


def test_a_subscription_resumes_and_tells_of_a_gap(client):
    reject(client, 0)
    first = client.rejected(wait=False)
    reject(client, 1)
    assert [each.offset for each in first] == [1]
    reject(client, *range(2, 30))
    gap, *rest = client.rejected(first.position, wait=False)
    assert gap == Gap("rejected:0", rest[0].offset - 2)
    assert [each.offset for each in rest] == list(range(2 + gap.missed, 30))


def test_a_position_in_a_topic_that_was_made_anew_is_a_gap(client):
    reject(client, 0)
    gap, message = client.rejected({f"{Topic.REJECTED}:0": 50}, wait=False)
    assert (gap.missed, message.offset) == (None, 0)
