"""The class of dust event that an observation shows, with the PGML paper's thresholds."""

import numpy as np

from processors.arrays import Floats, Ints
from processors.targets import is_wet

# Mildest first: visibility below (m), and wind of at least (m/s).
CLASSES = {
    "floating_dust": (10_000, 0.0),
    "blowing_sand": (10_000, 5.4),
    "sandstorm": (1000, 10.0),
    "severe_sandstorm": (500, 12.0),
    "extreme_sandstorm": (50, 14.0),
}
LABELS = (None, *CLASSES)
VARIABLES = ("visibility_m", "wind_speed_ms", "relative_humidity_pct", "precipitation_mm")


def classify(visibility_m: Floats, wind_speed_ms: Floats, humidity_pct: Floats, rain_mm: Floats) -> Ints:
    """The worst class that each observation meets, as an index into `LABELS`. Arguments follow `VARIABLES`.

    0 is no event: a clear or wet hour, or one without visibility, wind or humidity. Many stations never
    report rain, so missing rain counts as none.
    """
    dry = ~is_wet(humidity_pct, rain_mm) & ~np.isnan(humidity_pct)
    meets = [dry & (visibility_m < below) & (wind_speed_ms >= wind) for below, wind in CLASSES.values()]
    return np.asarray(np.sum(meets, axis=0), np.int8)  # each class implies the milder ones


def label(
    visibility_m: Floats, wind_speed_ms: Floats, humidity_pct: Floats, rain_mm: Floats
) -> list[str | None]:
    """`classify` by name, flat."""
    return [LABELS[each] for each in np.ravel(classify(visibility_m, wind_speed_ms, humidity_pct, rain_mm))]
