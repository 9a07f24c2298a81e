"""What the physics features are worth: four arms, compared on the same forecasts."""

from collections.abc import Callable

import numpy as np

from model_store import ordinal, shortlist
from model_store.learner import Examples, Learner
from processors import scores, training
from processors.arrays import Floats, Ints, Mask
from processors.feature_words import PHYSICS, mechanism
from streamer.backtest.studies.trial import Found, Summary, Trial
from streamer.progress import progress

BLOCK_H = 7 * 24
PAIRS = {"all": "data_only", "top": "top_data_only"}  # each arm with physics, and the same without

# From the sums that `_by_block` gives.
Metrics = dict[str, Callable[[Floats], Floats]]
_GRADED: Metrics = {"qwk": ordinal.kappa, "mae": ordinal.mean_distance}
_CONTINUOUS: Metrics = {
    "rmse": lambda sums: np.sqrt(sums[..., 2] / sums[..., 0]),
    "mae": lambda sums: sums[..., 1] / sums[..., 0],
}


def run(trial: Trial) -> Found:
    """A model that does not use physics is given it here. The top features are ranked on training hours."""
    kind, settings = type(trial.learner), trial.settings
    groups, examples, whole = kind.groups(physics=True), trial.examples, trial.learner
    if groups != kind.groups(physics=settings.physics):
        examples = training.draw(trial.task, groups, settings.max_rows, settings.seed)
        whole = kind.fit(examples, settings, progress)
    later = trial.later(groups=groups)
    every, top = examples.features.names, shortlist.leading(whole, examples)
    arms = {"all": every, "data_only": _no_physics(every), "top": top, "top_data_only": _no_physics(top)}

    fitted: dict[frozenset[str], Learner] = {frozenset(every): whole}
    forecasts, used = {}, {}
    for arm, names in arms.items():
        if frozenset(names) not in fitted:
            fitted[frozenset(names)] = kind.fit(shortlist.only(examples, names), settings, progress)
        learner = fitted[frozenset(names)]
        forecasts[arm] = trial.forecast(learner, shortlist.only(later, names).features)
        used[arm] = learner.features
    by_window = {name: _compare(later, forecasts, rows) for name, rows in trial.windows(later).items()}
    return {"rows": len(later.label), "features": used, "by_window": by_window}


def summary(found: Found) -> Summary:
    overall = found["by_window"]["all"]
    rows = {f"{arm} ({len(found['features'][arm])})": each for arm, each in overall["arms"].items()}
    return "Ablation, with 95 % intervals", {
        label: {
            metric: "{value:.4g} ({low:.4g} to {high:.4g})".format_map(each) for metric, each in row.items()
        }
        for label, row in (rows | overall["differences"]).items()
    }


def _no_physics(names: list[str]) -> list[str]:
    return [name for name in names if mechanism(name) not in PHYSICS]


def _compare(later: Examples, forecasts: dict[str, Floats], rows: Mask) -> Found:
    graded, blocks, observed = later.target == "dust", later.valid[rows] // BLOCK_H, later.label[rows]
    metrics = _GRADED if graded else _CONTINUOUS
    sums = {arm: _by_block(blocks, each[rows], observed, graded) for arm, each in forecasts.items()}
    return {
        "arms": {
            arm: {name: scores.resample(sums[arm], metric)._asdict() for name, metric in metrics.items()}
            for arm in forecasts
        },
        "differences": {
            f"{arm} - {other}": {
                name: _difference(sums[arm], sums[other], metric)._asdict()
                for name, metric in metrics.items()
            }
            for arm, other in PAIRS.items()
        },
    }


def _by_block(blocks: Ints, forecast: Floats, observed: Floats, graded: bool) -> Floats:
    if graded:
        return scores.confusions(blocks, forecast, observed)
    error = forecast.astype(float) - observed
    return scores.block_sums(blocks, [np.abs(error), error**2])


def _difference(first: Floats, second: Floats, metric: Callable[[Floats], Floats]) -> scores.Interval:
    """Paired: each draw takes the same blocks for both."""
    return scores.resample(np.stack([first, second], axis=1), lambda sums: -np.diff(metric(sums))[:, 0])
