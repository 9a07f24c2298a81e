"""The model versions that a worker has loaded."""

from functools import lru_cache

import structlog

from model_store.errors import HazecastError
from model_store.store import ModelStore
from processors.forecaster import Forecaster
from processors.stations import Network
from processors.targets import TARGETS
from streamer.monitoring import metrics
from streamer.settings import Settings


class Models:
    """Loading blocks, so call it in a thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._store = settings, ModelStore(settings.models_folder)
        self.load = lru_cache(2 * len(TARGETS))(self._store.load)
        self.forecaster = lru_cache(2 * len(TARGETS))(self._forecaster)

    def _forecaster(self, target: str, version: str, network: Network) -> Forecaster:
        return self._settings.forecaster(self.load(target, version), network)

    def usable(self, wanted: dict[str, str] | None, last: dict[str, str]) -> dict[str, str]:
        """For each target, the first that loads of the version wanted, the one promoted and the last used."""
        versions = {}
        for target in (each for each in TARGETS if wanted is None or each in wanted):
            choices = ((wanted or {}).get, self._store.serving, last.get)
            for choice in choices:
                try:
                    if name := choice(target):
                        versions[target] = self.load(target, name).name
                        break
                except (HazecastError, OSError) as error:
                    metrics.FAILURES.labels("models").inc()
                    structlog.get_logger().error("a model version is unusable", cause=str(error))
        return versions
