"""What a dust forecast says beside its grade."""

import numpy as np

from processors.arrays import Floats, Mask
from processors.features.view import View
from processors.targets import is_wet


def summarise(grades: Floats, thresholds: Floats) -> tuple[dict[str, Floats], Floats]:
    """From probabilities [grade, case, lead]: series by name, and the chance below each threshold."""
    series = {f"p_grade_{grade}": chance for grade, chance in enumerate(grades, start=1)}
    series["entropy"] = -(grades * np.log(np.maximum(grades, 1e-12))).sum(axis=0)
    is_below = np.arange(1, len(grades) + 1)[:, None, None] < thresholds
    return series, np.einsum("gtc,gcl->tcl", is_below.astype(np.float32), grades)


def expected_wet(view: View) -> tuple[Floats, Mask]:
    """1 where NWP expects an hour to be wet, 0 where dry, else NaN; and the cases where it never says."""
    humidity, rain = view.nwp("relative_humidity_pct"), view.nwp("precipitation_mm")
    wet = is_wet(humidity, rain)
    unknown = np.isnan(humidity) & ~wet
    return np.where(unknown, np.float32("nan"), wet), np.asarray(unknown.all(axis=1))
