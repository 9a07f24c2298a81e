"""What the studies share: a fitted model, and a seeded sample of the forecasts after the split."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from model_store import ordinal
from model_store.errors import HazecastError
from model_store.features import Features
from model_store.learner import Examples, Learner, LearnerSettings
from processors import training
from processors.arrays import Floats, Mask, mean_of_known
from processors.state.history import Cases
from processors.training import Task

MOST_ROWS = 200_000

Found = dict[str, Any]  # plain JSON
Summary = tuple[str, dict[str, dict[str, str]]]  # a title, and text by row and then column


@dataclass(frozen=True, kw_only=True)
class _Afterwards(Task):
    """The hours after another task's training, seen through that task's inputs."""

    earlier: Task

    def observed(self) -> Cases:
        cases = super().observed()
        cases = cases.where(
            (cases.issue >= self.earlier.until) & np.isin(cases.issue % 24, [*self.issue_hours])
        )
        # So few that `draw` takes every lead of each. A few leads of each would overweigh the wet days.
        return cases.where(np.random.default_rng(0).permutation(cases.size)[: MOST_ROWS // self.horizon])

    def inputs(self) -> list[str]:
        return self.earlier.inputs()


@dataclass(frozen=True)
class Trial:
    task: Task
    learner: Learner
    settings: LearnerSettings
    examples: Examples  # what `learner` was fitted to

    def later(self, rows: int = MOST_ROWS, groups: list[str] | None = None) -> Examples:
        """At most this many verified forecasts from after the split."""
        task = self.task
        end = task.timeline.hours.stop
        after = _Afterwards(
            task.timeline, task.network, task.target, task.horizon, end, task.issue_hours, earlier=task
        )
        try:
            drawn = training.draw(
                after, groups or self.learner.groups(physics=self.settings.physics), MOST_ROWS, seed=0
            )
        except HazecastError:
            raise HazecastError(
                f"under {training.MIN_EXAMPLES} forecasts after the split can be verified, too few to study; "
                "choose an earlier date or more issue hours"
            ) from None
        return drawn.where(np.sort(np.random.default_rng(0).permutation(len(drawn.label))[:rows]))

    def forecast(self, learner: Learner, features: Features) -> Floats:
        """The members' mean: the forecast before the running bias and error weights."""
        members = learner.predict(features).members
        return self.task.target.limit(mean_of_known(members, axis=0), features["ceiling"])

    def windows(self, rows: Examples) -> dict[str, Mask]:
        """The rows of each 24 h of lead, and all of them."""
        window, names = ordinal.window_of(rows.features["lead_h"]), ordinal.window_names(self.task.horizon)
        found = {name: window == each for each, name in enumerate(names) if each in window}
        return found | {"all": np.ones(len(window), bool)}
