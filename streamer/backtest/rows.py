"""The rows that a backtest is scored on, as arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from processors.arrays import Floats, Ints, Mask
from processors.targets import Target
from streamer.backtest.replay import Backtest

_USUAL = "climatology:"


@dataclass(frozen=True)
class Rows:
    target: Target
    station: Ints
    issue: Ints  # hours since 1970
    lead: Ints
    columns: dict[str, Floats]  # those of the forecasts and the references, with `value` as `model`

    @classmethod
    def of(cls, result: Backtest) -> "Rows":
        forecasts, kept = result.forecasts, result.verified
        issue = forecasts["issue_time"].dt.tz_localize(None).to_numpy()[kept].astype("datetime64[h]")
        columns = {
            "model" if name == "value" else name: table[name].to_numpy()[kept]
            for table in (forecasts, result.references)
            for name in table.select_dtypes(np.float32).columns
        }
        station = pd.Categorical(forecasts["station"]).codes[kept].astype(np.int64)
        lead = forecasts["lead_h"].to_numpy()[kept]
        return cls(result.task.target, station, issue.astype(np.int64), lead, columns)

    def where(self, chosen: Ints | slice) -> "Rows":
        columns = {name: values[chosen] for name, values in self.columns.items()}
        return Rows(self.target, self.station[chosen], self.issue[chosen], self.lead[chosen], columns)

    @property
    def observed(self) -> Floats:
        return self.columns["observed"]

    @property
    def thresholds(self) -> list[float]:
        """The whole network's, which settings may have changed from the target's."""
        return [float(name.rpartition("_")[2]) for name in self.columns if name.startswith(_USUAL)]

    @property
    def event(self) -> float:
        """The threshold nearest to the target's headline one."""
        return min(self.thresholds, key=lambda each: abs(each - self.target.event))

    def happened(self, threshold: float) -> Mask:
        return self.target.crosses(self.observed, threshold)

    def warned(self, system: str, threshold: float) -> Mask:
        return self.target.crosses(self.columns[system], threshold)

    def chance(self, system: str, threshold: float) -> Floats | None:
        """None from a system that gives only a value."""
        name = self.target.probability_name(threshold)
        return self.columns.get(name if system == "model" else f"{system}:{name}")
