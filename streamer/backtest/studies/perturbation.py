"""How much forecasts move when their physical inputs are as wrong as they usually are (Monte Carlo)."""

import re

import numpy as np

from model_store.errors import HazecastError
from model_store.features import Features
from processors import scores
from processors.arrays import Floats
from streamer.backtest.studies.trial import Found, Summary, Trial
from streamer.progress import progress

DRAWS = 500
ROWS = 2000
# The relative standard deviation of the noise, by the end of a feature's name.
NOISE = {
    r"emission:(low_level_shear|friction_velocity|sand_flux)\w*": 0.15,
    r"mixing:squared_shear\w*": 0.15,
    r"mixing:(static_stability|boundary_layer_height)\w*": 0.2,
    r"mixing:richardson_number\w*": 0.25,
    r"specific_humidity\w*|transport:precipitable_water": 0.15,
    r"precipitation_mm|scavenging:\w+": 0.3,
}


def noise_of(name: str) -> float:
    own = name.rpartition("/")[2]
    return next((sd for pattern, sd in NOISE.items() if re.fullmatch(pattern, own)), 0)


def run(trial: Trial) -> Found:
    noisy = {name: sd for name in trial.learner.features if (sd := noise_of(name))}
    if not noisy:
        raise HazecastError(f"this {trial.learner.name} model uses no physics, humidity or rain to perturb")
    later, random = trial.later(ROWS), np.random.default_rng(trial.settings.seed)
    features, graded = later.features, later.target == "dust"

    def perturbed() -> Features:
        factors = {name: random.normal(1, sd, features.shape).clip(0) for name, sd in noisy.items()}
        changed = {name: (features[name] * factor).astype(np.float32) for name, factor in factors.items()}
        return Features({**features.columns, **changed}, features.shape)

    def scored(forecast: Floats) -> dict[str, float]:
        if not graded:
            found = scores.continuous(forecast, later.label)
            return {name: found[name] for name in ("rmse", "mae")}
        found = scores.graded(forecast, later.label)
        within_one = float(np.mean(np.abs(forecast - later.label) <= 1))
        return {name: found[name] for name in ("accuracy", "qwk", "mae", "f1_macro")} | {
            "within_one": within_one
        }

    forecasts = np.array(
        [trial.forecast(trial.learner, perturbed()) for _ in progress(range(DRAWS), "Perturbing")]
    )
    by_draw = [scored(each) for each in forecasts]
    spreads = {
        name: _spread(baseline, np.array([each[name] for each in by_draw]))
        for name, baseline in scored(trial.forecast(trial.learner, features)).items()
    }
    moved = (
        {"stability": _stability(forecasts)}
        if graded
        else {"forecast_sd": float(forecasts.std(axis=0).mean())}
    )
    return {"rows": len(later.label), "draws": DRAWS, "noise": noisy, "scores": spreads} | moved


def summary(found: Found) -> Summary:
    rows = {
        name: {key: f"{value:.4g}" for key, value in row.items()} for name, row in found["scores"].items()
    }
    return f"Scores under {found['draws']} perturbations of {len(found['noise'])} features", rows


def _spread(baseline: float, values: Floats) -> dict[str, float]:
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return {
        "baseline": baseline,
        "mean": float(values.mean()),
        "sd": float(values.std()),
        "low": low,
        "high": high,
    }


def _stability(grades: Floats) -> dict[str, float]:
    """Of the share of draws that give each forecast its commonest grade."""
    share = np.max([(grades == grade).mean(axis=0) for grade in np.unique(grades)], axis=0)
    return {
        "mean": float(share.mean()),
        "least": float(share.min()),
        "at_least_80_pct": float(np.mean(share >= 0.8)),
        "at_least_90_pct": float(np.mean(share >= 0.9)),
    }
