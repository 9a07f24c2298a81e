"""What is forecast: visibility, PM2.5 and dust grade."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from processors.arrays import Floats, Mask
from processors.state.history import Cases, History
from processors.stations import Network

GRADE_EDGES_M = (5000, 10_000, 15_000, 20_000)
WET_HUMIDITY_PCT = 70
WET_RAIN_MM = 0.1


@dataclass(frozen=True)
class Target:
    name: str
    variable: str
    unit: str
    worse: Literal["below", "above"]
    thresholds: tuple[float, ...]
    event: float  # the threshold that headline scores use

    def ceiling(self, network: Network) -> Floats:
        """The highest value that each station can report, in the variable's unit. NaN for no limit."""
        heights = network.column("visibility_max_m")
        return heights if self.variable == "visibility_m" else np.full_like(heights, np.nan)

    def can_serve(self, network: Network) -> Mask:
        return np.ones(len(network), bool)

    def express(self, values: Floats, ceiling: Floats) -> Floats:
        """Values of the variable in the target's own terms."""
        return self.limit(values, ceiling)

    def limit(self, values: Floats, ceiling: Floats) -> Floats:
        """Forecast values brought to what a station could report."""
        return np.clip(values, 0, np.nan_to_num(ceiling, nan=np.inf))

    def series(self, history: History, network: Network, cases: Cases, hours: range) -> Floats:
        values = history.read(self.variable, cases, hours)
        return self.express(values, self.ceiling(network)[cases.station, None])

    def truth(self, history: History, network: Network, cases: Cases, hours: range) -> Floats:
        """What forecasts are trained on and verified against."""
        return self.series(history, network, cases, hours)

    def crosses(self, values: Floats, threshold: float | Floats) -> Mask:
        """A value on a threshold is on its good side."""
        return values < threshold if self.worse == "below" else values > threshold

    def probability_name(self, threshold: float) -> str:
        return f"p_{self.worse}_{threshold:g}"


class DustTarget(Target):
    """Visibility in five grades, from 1 (below 5 km) to 5 (20 km or more), verified on dry hours."""

    def can_serve(self, network: Network) -> Mask:
        return ~(self.ceiling(network) <= GRADE_EDGES_M[-1])

    def express(self, values: Floats, ceiling: Floats) -> Floats:
        grade = np.where(np.isnan(values), values, 1)
        for edge in GRADE_EDGES_M:
            grade += values >= edge
        return grade

    def limit(self, values: Floats, ceiling: Floats) -> Floats:
        return np.clip(np.rint(values), 1, len(GRADE_EDGES_M) + 1)

    def truth(self, history: History, network: Network, cases: Cases, hours: range) -> Floats:
        wet = is_wet(
            *(history.read(name, cases, hours) for name in ("relative_humidity_pct", "precipitation_mm"))
        )
        return np.where(wet, np.nan, self.series(history, network, cases, hours))


def is_wet(humidity_pct: Floats, rain_mm: Floats) -> Mask:
    """Where fog or rain, not dust, may be what lowers visibility."""
    return (humidity_pct >= WET_HUMIDITY_PCT) | (rain_mm > np.float32(WET_RAIN_MM))


TARGETS = {
    target.name: target
    for target in (
        Target("visibility", "visibility_m", "m", "below", (500, 1000, 3000, 5000), event=1000),
        Target("pm25", "pm25_ugm3", "µg/m³", "above", (35, 75, 150), event=75),
        DustTarget("dust", "visibility_m", "grade", "below", (2, 3, 4, 5), event=3),
    )
}
