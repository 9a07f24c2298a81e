"""What feature code sees: a block of cases and leads, and everything known at their issue hours."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from processors.arrays import Floats, Ints, Mask, fill, last_known, missing
from processors.state.history import Cases, History
from processors.state.records import RUN_HOUR, model_variable
from processors.stations import Network
from processors.targets import Target
from processors.variables import AOD, POLLUTANTS

CURRENT_H = 4  # a report counts as current in its own hour and the three after
AOD_CURRENT_H = 72
_RUN_MARGIN_H = 6


class View:
    """`inputs` are the variables that the model was trained with; they decide which features exist.

    `leads` is [case, lead] or, when all cases share them, [1, lead].
    """

    def __init__(
        self,
        history: History,
        network: Network,
        target: Target,
        inputs: Collection[str],
        cases: Cases,
        leads: Ints,
    ) -> None:
        self.history, self.network, self.target = history, network, target
        self.inputs, self.cases, self.leads = inputs, cases, leads
        self.reported = [name for name in inputs if "/" not in name]
        self.models = [name.partition("/")[0] for name in inputs if name.endswith(f"/{RUN_HOUR}")]
        self._nearby: dict[str, Floats] = {}
        self._own: dict[str, Floats] = {}
        self._runs: dict[str, Floats] = {}

    @property
    def shape(self) -> tuple[int, int]:
        return self.cases.size, self.leads.shape[1]

    @cached_property
    def valid_hour(self) -> Ints:
        return self.cases.issue[:, None] + self.leads

    def site(self, field: str) -> Floats:
        """A field of `Station` [case]."""
        return self.network.column(field)[self.cases.station]

    @cached_property
    def ceiling(self) -> Floats:
        return self.target.ceiling(self.network)[self.cases.station]

    @cached_property
    def now(self) -> Floats:
        """The target's current value [case]: the persistence forecast."""
        return self.target.express(self.own(self.target.variable), self.ceiling)

    @cached_property
    def raw(self) -> Floats:
        """The NWP model's own forecast of the target [case, lead]."""
        return self.target.express(self.nwp(self.target.variable), self.ceiling[:, None])

    def own(self, name: str) -> Floats:
        """The station's current value [case]."""
        if name not in self._own:
            self._own[name] = self._current_at(name, self.cases)
        return self._own[name]

    def current(self, name: str) -> Floats:
        """Like `own`, but a pollutant may be borrowed."""
        return self._current_at(name, self.source(name)) if self.borrows(name).any() else self.own(name)

    def past(self, name: str, hours: int) -> Floats:
        """The last hours [case, hour], the issue hour last. A pollutant may be borrowed."""
        return self._read(name, self.source(name), hours)

    @cached_property
    def neighbours(self) -> Ints:
        """Other stations [case, neighbour], nearest first."""
        return self.network.nearby[self.cases.station]

    def nearby(self, name: str) -> Floats:
        """The current values at `neighbours` [case, neighbour]."""
        if name not in self._nearby:
            cases, position = self._neighbour_cases
            self._nearby[name] = self._current_at(name, cases)[position]
        return self._nearby[name]

    def nearby_past(self, name: str, hours: int) -> tuple[Floats, Ints]:
        """The last hours of each distinct neighbour [row, hour], and the row of each of `neighbours`."""
        cases, position = self._neighbour_cases
        return self._read(name, cases, hours), position

    def borrows(self, name: str) -> Mask:
        """Where a pollutant is not measured here but is at a neighbour."""
        if name not in POLLUTANTS or name == self.target.variable:
            return np.zeros(self.cases.size, bool)
        lacking: Mask = np.isnan(self.own(name))
        return lacking & ~np.isnan(self.nearby(name)).all(axis=1) if lacking.any() else lacking

    def source(self, name: str) -> Cases:
        """The cases, each at the station that its values of this variable come from."""
        borrows = self.borrows(name)
        if not borrows.any():
            return self.cases
        donor = self.neighbours[np.arange(self.cases.size), np.argmax(~np.isnan(self.nearby(name)), axis=1)]
        return Cases(np.where(borrows, donor, self.cases.station), self.cases.issue)

    def model_variables(self, model: str) -> list[str]:
        parts = (name.partition("/") for name in self.inputs)
        return [variable for owner, _, variable in parts if owner == model and variable not in ("", RUN_HOUR)]

    def has_nwp(self, name: str) -> bool:
        return any(model_variable(model, name) in self.inputs for model in self.models)

    def nwp_series(self, name: str, hours: range, model: str | None = None) -> Floats:
        """Model values [case, hour], from one model or else from the first that has them."""
        names = [model_variable(each, name) for each in ([model] if model else self.models)]
        series = [self._run(each, hours) for each in names if each in self.inputs]
        values = series[0] if series else missing(self.cases.size, len(hours))
        for fallback in series[1:]:
            values = fill(values, fallback)
        return values

    def nwp(self, name: str, model: str | None = None) -> Floats:
        """Model values at the valid hours [case, lead]."""
        return self.at_leads(self.nwp_series(name, range(int(self.leads.max()) + 1), model))

    def at_leads(self, series: Floats) -> Floats:
        """Picks [case, lead] from a series [case, hour] that starts at the issue hour."""
        return (
            series[:, self.leads[0]]
            if len(self.leads) == 1
            else np.take_along_axis(series, self.leads, axis=1)
        )

    @cached_property
    def _neighbour_cases(self) -> tuple[Cases, Ints]:
        """Cases share neighbours, so each distinct one is read once."""
        size = len(self.network)
        distinct, position = np.unique(
            self.cases.issue[:, None] * size + self.neighbours, return_inverse=True
        )
        return Cases(distinct % size, distinct // size), position.reshape(self.neighbours.shape)

    def _run(self, name: str, hours: range) -> Floats:
        """Several groups ask for much the same hours, so those are read once."""
        usual = range(-_RUN_MARGIN_H, int(self.leads.max()) + _RUN_MARGIN_H)
        if hours.start < usual.start or hours.stop > usual.stop:
            return self.history.read(name, self.cases, hours)
        if name not in self._runs:
            self._runs[name] = self.history.read(name, self.cases, usual)
            self._runs[name].flags.writeable = False
        return self._runs[name][:, hours.start - usual.start : hours.stop - usual.start]

    def _current_at(self, name: str, cases: Cases) -> Floats:
        return last_known(self._read(name, cases, AOD_CURRENT_H if name == AOD else CURRENT_H))

    def _read(self, name: str, cases: Cases, hours: int) -> Floats:
        values = self.history.read(name, cases, range(1 - hours, 1))
        if name == "visibility_m":
            ceiling = np.nan_to_num(self.network.column("visibility_max_m"), nan=np.inf)
            return np.minimum(values, ceiling[cases.station, None])
        return values
