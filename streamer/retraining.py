"""Training a challenger, and judging it against the serving version on hours that neither trained on."""

from datetime import datetime

import numpy as np

from model_store.store import ModelStore, Version
from processors.arrays import Floats, Ints
from processors.state.derived import Derived
from processors.training import Task
from streamer.backtest.replay import replay
from streamer.times import hour_of
from streamer.training import Trainer

FEWEST_TRIAL_HOURS = 72
_ISSUE_EVERY_H = 3


def retrain(trainer: Trainer, store: ModelStore, current: Version, trial_days: int) -> str:
    """Promotes the challenger only if its RMSE is lower, and says what happened."""
    manifest = current.manifest
    end = int(trainer.task(manifest.target, None, None).observed().issue.max(initial=0))
    start = max(end - 24 * trial_days, hour_of(datetime.fromisoformat(manifest.trained_to)) + 1)
    if end - start < FEWEST_TRIAL_HOURS:
        return (
            f"kept {current.name}: the archive has under {FEWEST_TRIAL_HOURS} hours that it did not train on"
        )
    task = trainer.task(manifest.target, manifest.horizon, start)
    challenger, _ = trainer.train(task, manifest.model)
    issues = np.arange(start, end, _ISSUE_EVERY_H)
    errors = np.stack([_errors(trainer, task, version, issues) for version in (current, challenger)])
    shared = errors[:, ~np.isnan(errors).any(axis=0)]
    old, new = np.sqrt(np.square(shared).sum(axis=1) / max(shared.shape[1], 1))
    verdict = f"RMSE {new:.5g} against {old:.5g} on {shared.shape[1]} forecasts over {end - start} h"
    if not new < old:
        return f"kept {current.name}: the challenger had {verdict}"
    store.save(challenger)
    store.promote(manifest.target, challenger.name)
    return f"promoted {challenger.name}: {verdict}"


def _errors(trainer: Trainer, task: Task, version: Version, issues: Ints) -> Floats:
    """[issue, station, lead], NaN where nothing was forecast or observed."""
    errors = np.full((len(issues), len(task.network), task.horizon), np.nan, np.float32)
    hindsight = Derived(task.timeline.hindsight())
    for made in replay(trainer.settings.forecaster(version, task.network), task.timeline, issues):
        cases = made.view.cases
        observed = task.target.truth(hindsight, task.network, cases, range(1, task.horizon + 1))
        errors[np.searchsorted(issues, cases.issue), cases.station] = made.value - observed
    return errors
