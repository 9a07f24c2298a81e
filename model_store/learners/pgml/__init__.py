"""Physics-guided machine learning (PGML) for dust grades: ordinal LightGBM for each 24 h of lead."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import msgspec
import numpy as np
from scipy.special import expit

from model_store import ordinal, partition, shortlist
from model_store.features import Features, Floats, Ints
from model_store.learner import Blend, Examples, Learner, Prediction, Progress, quietly
from model_store.learners.pgml.boosting import CUTS, grow
from model_store.learners.pgml.calibration import Calibration, median_grade, probabilities
from model_store.learners.pgml.settings import PgmlSettings
from model_store.trees.forest import Forest

_WINDOW_ENDS_H = (24, 48, 72)
_FEWEST_HELD_OUT = 100  # rows that a window needs for boosters of its own
_LAYOUT = "windows.json"
_FORECAST_RAIN = "/scavenging:washout"


class _Layout(msgspec.Struct, frozen=True):
    edges: list[int]  # the last lead of each window but the last
    calibrations: list[Calibration]


class Pgml(Learner):
    name = "pgml"
    targets = ("dust",)
    feature_groups = ("physics", "dry_spell")
    Settings = PgmlSettings
    members = ("ordinal",)
    blend = Blend(strength=0)  # a ratio of grades means nothing

    def __init__(self, forests: Sequence[Forest], layout: _Layout) -> None:
        self._forests, self._layout, self.features = forests, layout, forests[0].features

    @classmethod
    def fit(cls, examples: Examples, settings: PgmlSettings, progress: Progress = quietly) -> Self:
        held = partition.every_fifth_week(examples)
        training, held_out = examples.where(~held), examples.where(held)
        names = examples.features.informative() or ["now"]
        fitted = cls._fit(training, held_out, names, settings, progress)
        if settings.light:
            fitted = cls._fit(training, held_out, shortlist.leading(fitted, held_out), settings, progress)
        return fitted

    @classmethod
    def _fit(
        cls,
        training: Examples,
        held_out: Examples,
        names: list[str],
        settings: PgmlSettings,
        progress: Progress,
    ) -> Self:
        edges = partition.lead_edges(held_out.features["lead_h"], _WINDOW_ENDS_H, _FEWEST_HELD_OUT)
        forests, calibrations, found = [], [], []
        for window in progress(range(len(edges) + 1), "Training PGML"):
            own, held = (
                each.where(np.searchsorted(edges, each.features["lead_h"]) == window)
                for each in (training, held_out)
            )
            boosters, skew = grow(own, held, names, settings)
            forest = Forest(dict(zip(_booster_names(window), boosters, strict=True)), names)
            calibration = Calibration.fit(*_inputs(forest, held.features), held.label, skew)
            forests.append(forest)
            calibrations.append(calibration)
            rounds = max(each.current_iteration() for each in boosters)
            found.append({"rounds": rounds, "scavenging_coefficient": calibration.washout})
        fitted = cls(forests, _Layout(edges, calibrations))
        counts = ordinal.confusion(fitted.predict(held_out.features).members[0], held_out.label)
        qwk = np.nan_to_num(ordinal.kappa(counts))  # undefined where every hour has one grade
        fitted.scores = {"qwk": float(qwk), "mae": float(ordinal.mean_distance(counts))}
        fitted.details = {"windows": found} | ({"chosen_features": names} if settings.light else {})
        return fitted

    def predict(self, features: Features) -> Prediction:
        log_odds = np.empty((len(CUTS), *features.shape), np.float32)
        for rows, own, forest, calibration in self._windows(features):
            log_odds[:, *rows] = calibration.log_odds(*_inputs(forest, own))
        return Prediction(median_grade(log_odds)[None], grades=probabilities(log_odds))

    def contributions(self, features: Features) -> Floats:
        """In grades: they add up to the expected grade, less that of the boosters' base values."""
        found = np.empty((*features.shape, len(self.features)), np.float32)
        for rows, own, forest, calibration in self._windows(features):
            margins, rain = _inputs(forest, own)
            slopes = zip(calibration.slope, sorted(forest.boosters), strict=True)
            moves = np.stack(
                [slope * forest.contributions(name, own).astype(float) for slope, name in slopes]
            )
            if rain_name := _rain_name(forest):
                moves[..., self.features.index(rain_name)] += calibration.washout * rain
            # Each cut's change in probability is shared out as its change in log-odds is.
            odds, moved = calibration.log_odds(margins, rain).astype(float), moves.sum(axis=-1)
            moved[np.abs(moved) < 1e-6] = 1e-6
            found[rows] = (moves * ((expit(odds) - expit(odds - moved)) / moved)[..., None]).sum(axis=0)
        return found

    def _windows(self, features: Features) -> Iterator[tuple[tuple[Any, ...], Features, Forest, Calibration]]:
        """For each window with rows: their index, their features, and the window's model."""
        leads = features.columns["lead_h"]
        window = np.searchsorted(self._layout.edges, leads)
        for each in np.unique(window).tolist():
            if leads.ndim == 2 and leads.shape == (1, features.shape[1]):
                rows, own = _at_leads(features, np.flatnonzero(window == each))
            else:
                rows = (np.broadcast_to(window == each, features.shape),)
                own = features.where(rows[0])
            yield rows, own, self._forests[each], self._layout.calibrations[each]

    def files(self) -> dict[str, bytes]:
        files = {name: content for forest in self._forests for name, content in forest.files().items()}
        return files | {_LAYOUT: msgspec.json.encode(self._layout)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], features: list[str], settings: PgmlSettings) -> Self:
        layout = msgspec.json.decode(files[_LAYOUT], type=_Layout)
        forests = [
            Forest.from_files({name: files[name] for name in files if name.startswith(own)}, features)
            for own in map(_booster_names, range(len(layout.calibrations)))
        ]
        return cls(forests, layout)


def _booster_names(window: int) -> tuple[str, ...]:
    return tuple(f"day{window + 1}-above{cut}" for cut in CUTS)


def _at_leads(features: Features, leads: Ints) -> tuple[tuple[Any, ...], Features]:
    """Unlike `Features.where`, this does not repeat a case's own columns at every lead."""
    columns = {
        name: each[..., leads] if each.shape[-1] > 1 else each for name, each in features.columns.items()
    }
    return (slice(None), leads), Features(columns, (features.shape[0], len(leads)))


def _rain_name(forest: Forest) -> str:
    return next((name for name in forest.features if name.endswith(_FORECAST_RAIN)), "")


def _inputs(forest: Forest, features: Features) -> tuple[Floats, Floats]:
    """What a `Calibration` takes: margins [cut, ...], and the rain that NWP expects, if it says."""
    margins = forest.margins(features)
    return np.stack([margins[name] for name in sorted(margins)]), np.nan_to_num(features[_rain_name(forest)])


LEARNER = Pgml
