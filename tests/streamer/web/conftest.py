from datetime import timedelta

import pytest

from streamer import times
from tests.servers.receivers import Webhook
from tests.streamer.web.served import Served


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    with Webhook() as webhook, Served(tmp_path_factory.mktemp("served"), webhook) as served:
        yield served.fill()


@pytest.fixture
def a_month_on(daemon, monkeypatch):
    """For the servers in this process."""
    later = times.now() + timedelta(days=30)
    monkeypatch.setattr(times, "now", lambda: later)
