import pytest

from tests.servers.weather_services import WeatherServices


@pytest.fixture
def services(monkeypatch, tmp_path):
    """The local services, with every feed pointed at them, in an empty project folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tenacity.wait_exponential.__call__", lambda *_: 0)
    with WeatherServices() as services:
        for name, value in services.environment.items():
            monkeypatch.setenv(name, value)
        yield services
