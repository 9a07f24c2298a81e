"""What a forecast had to do without."""

import enum
from functools import cache

import numpy as np

from processors.arrays import Ints, Mask, mean_of_known
from processors.features.view import View
from processors.state.records import RUN_HOUR
from processors.variables import AOD, POLLUTANTS, WEATHER

LATE = "late"  # said of a whole cycle, by the worker, which has the clock


class Flag(enum.IntFlag):
    NO_REPORT = enum.auto()
    NO_WEATHER = enum.auto()
    NO_POLLUTANTS = enum.auto()
    BORROWED_POLLUTANTS = enum.auto()
    NO_AOD = enum.auto()
    NO_NEIGHBOURS = enum.auto()
    NO_NWP = enum.auto()
    PARTIAL_NWP = enum.auto()
    LATE_NWP = enum.auto()
    NO_MEMBER = enum.auto()
    EQUAL_WEIGHTS = enum.auto()
    UNSCREENED = enum.auto()


@cache
def names(flags: int, *, late: bool = False) -> tuple[str, ...]:
    return *(str(flag.name).lower() for flag in Flag(flags)), *[LATE] * late


def missing_inputs(view: View, usual_run_age_h: dict[str, int]) -> Ints:
    """Flags [case] for the inputs that the model was trained with and that are not there."""
    found = dict(_report_flags(view)) | _run_flags(view, usual_run_age_h)
    flags = np.zeros(view.cases.size, np.int64)
    for flag, where in found.items():
        flags[where] |= flag
    return flags


def _report_flags(view: View) -> list[tuple[Flag, Mask]]:
    found = [(Flag.NO_REPORT, np.isnan(view.now))]
    for flag, family in ((Flag.NO_WEATHER, WEATHER), (Flag.NO_POLLUTANTS, POLLUTANTS), (Flag.NO_AOD, (AOD,))):
        if trained_with := [name for name in family if name in view.inputs]:
            found.append((flag, np.all([np.isnan(view.current(name)) for name in trained_with], axis=0)))
    if borrowed := [view.borrows(name) for name in POLLUTANTS if name in view.inputs]:
        found.append((Flag.BORROWED_POLLUTANTS, np.any(borrowed, axis=0)))
    if view.neighbours.size:
        found.append((Flag.NO_NEIGHBOURS, np.isnan(mean_of_known(view.nearby(view.target.variable)))))
    return found


def _run_flags(view: View, usual_run_age_h: dict[str, int]) -> dict[Flag, Mask]:
    if not view.models:
        return {Flag.NO_NWP: np.ones(view.cases.size, bool)}
    run_hour = np.stack([view.nwp(RUN_HOUR, model) for model in view.models])
    uncovered = np.isnan(run_hour)
    age = view.cases.issue - np.fmax.reduce(run_hour, axis=2)
    usual = np.array([usual_run_age_h[model] for model in view.models])[:, None]
    nothing = uncovered.all(axis=(0, 2))
    return {
        Flag.NO_NWP: nothing,
        Flag.PARTIAL_NWP: uncovered.any(axis=(0, 2)) & ~nothing,
        Flag.LATE_NWP: (age > usual).any(axis=0),
    }
