"""Training a version from an archive."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from model_store import learners
from model_store.learner import Examples
from model_store.store import Version
from processors import training
from processors.state.timeline import Timeline
from processors.stations import Network
from processors.targets import TARGETS
from streamer import arrivals
from streamer.progress import console, progress
from streamer.readers.archive import read_archive
from streamer.readers.records import Archive
from streamer.settings import Settings


@dataclass(frozen=True)
class Trainer:
    settings: Settings
    network: Network
    timeline: Timeline

    @classmethod
    def of(cls, archive: Archive, settings: Settings) -> "Trainer":
        return cls(settings, archive.network, arrivals.timeline(archive, settings))

    @classmethod
    def reading(cls, folder: Path, settings: Settings) -> "Trainer":
        """Reads an archive, and tells the user what quality control left out."""
        archive = read_archive(folder, settings.reading)
        trainer = cls.of(archive, settings)
        if refused := archive.reading.refused:
            console.print(
                f"Left out {len(refused)} rows, such as {refused[0]}", markup=False, highlight=False
            )
        if dropped := archive.reading.dropped + trainer.timeline.suspects:
            counts = ", ".join(f"{n} {name} ({cause})" for (name, cause), n in dropped.most_common())
            console.print(f"Quality control dropped {counts}", markup=False, highlight=False)
        return trainer

    def task(
        self, target: str, horizon: int | None, until: int | None, issue_hours: Collection[int] | None = None
    ) -> training.Task:
        return training.Task(
            self.timeline,
            self.network,
            TARGETS[target],
            horizon or self.settings.forecast.horizon,
            self.timeline.hours.stop if until is None else until,
            issue_hours or range(24),
        )

    def train(self, task: training.Task, model: str) -> tuple[Version, Examples]:
        settings = learners.settings_for(model, self.settings.model.get(model, {}))
        return training.train(task, learners.named(model), settings, progress)
