"""Which features and mechanisms drive the forecasts after the split, in each 24 h of lead."""

from model_store.errors import HazecastError
from processors.attribution import Explanation, explain
from streamer.backtest.studies.trial import Found, Summary, Trial

ROWS = 1000


def run(trial: Trial) -> Found:
    later = trial.later(ROWS)
    if (whole := explain(trial.learner, later.features)) is None:
        raise HazecastError(f"the model {trial.learner.name} cannot attribute its forecasts to features")
    by_window = {}
    for window, rows in trial.windows(later).items():
        own = Explanation(
            later.features.where(rows), {name: each[rows] for name, each in whole.by_feature.items()}
        )
        by_window[window] = {"groups": own.group_shares(), "features": own.feature_shares()}
    return {"rows": len(later.label), "by_window": by_window}


def summary(found: Found) -> Summary:
    windows = found["by_window"]
    return "Share of attribution", {
        group: {window: f"{each['groups'][group]:.1%}" for window, each in windows.items()}
        for group in windows["all"]["groups"]
    }
