"""Rain washing dust out of the air."""

import numpy as np

from processors.arrays import Floats


def scavenging_index(hourly_rain_mm: Floats, coefficient: float = 1.0) -> Floats:
    """Λ = a × rain. Rain below zero, which differences of a model's totals can give, is none.

    Trees are blind to the scale of a feature, so features take a = 1, and PGML fits a when it calibrates.
    """
    return coefficient * np.maximum(hourly_rain_mm, 0)
