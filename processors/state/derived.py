"""Variables that follow from others, so that it does not matter which of them a feed carries."""

from collections.abc import Callable, Collection

import numpy as np

from processors import moisture
from processors.arrays import Floats, fill
from processors.state.history import Cases, History
from processors.variables import parse

_WIND = ("wind_speed_ms", "wind_direction_deg")


def _against(speed: Floats, share: Floats) -> Floats:
    """A wind component. Directions say where the wind comes from, and a calm has none."""
    return np.where(speed == 0, 0, -speed * share)


_FORMULAS: dict[str, tuple[tuple[str, str], Callable[[Floats, Floats], Floats]]] = {
    "relative_humidity_pct": (("temperature_c", "dewpoint_c"), moisture.relative_humidity_pct),
    "dewpoint_c": (("temperature_c", "relative_humidity_pct"), moisture.dewpoint_c),
    "wind_speed_ms": (("wind_u_ms", "wind_v_ms"), np.hypot),
    "wind_u_ms": (_WIND, lambda speed, direction: _against(speed, np.sin(np.radians(direction)))),
    "wind_v_ms": (_WIND, lambda speed, direction: _against(speed, np.cos(np.radians(direction)))),
}


def _sibling(name: str, surface_name: str) -> str:
    """Another quantity of the same model and level as `name`."""
    model, slash, own = name.rpartition("/")
    variable, other = parse(own), parse(surface_name)
    assert variable
    assert other
    return model + slash + other._replace(level=variable.level).name


def _recipes(names: Collection[str]) -> dict[str, tuple[list[str], Callable[[Floats, Floats], Floats]]]:
    recipes = {}
    for name in names:
        if variable := parse(name.rpartition("/")[2]):
            for result, (sources, formula) in _FORMULAS.items():
                if variable._replace(level=None).name == sources[0] and _sibling(name, sources[1]) in names:
                    recipes[_sibling(name, result)] = [name, _sibling(name, sources[1])], formula
    return recipes


class Derived:
    """A `History` whose gaps are filled from other variables of the same station and hour."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._given = set(history.variables)
        self._recipes = _recipes(self._given)

    @property
    def variables(self) -> Collection[str]:
        return self._given | self._recipes.keys()

    def read(self, name: str, cases: Cases, hours: range) -> Floats:
        values = self._history.read(name, cases, hours)
        if name in self._recipes and len(gappy := np.flatnonzero(np.isnan(values).any(axis=1))):
            sources, formula = self._recipes[name]
            first, second = (self._history.read(source, cases.where(gappy), hours) for source in sources)
            values[gappy] = fill(values[gappy], formula(first, second))
        return values
