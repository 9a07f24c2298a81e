"""The rules in the settings, applied to a network."""

from dataclasses import dataclass

import numpy as np

from processors.alerts.rules import Rule
from processors.arrays import Mask
from processors.state.records import HOUR_S
from processors.stations import Network
from processors.targets import TARGETS
from streamer.settings.alerts import AlertSettings, RuleSettings


@dataclass(frozen=True)
class Entry:
    settings: RuleSettings
    rule: Rule
    covers: Mask  # by station


def rulebook(settings: AlertSettings, dust_stations: list[str], network: Network) -> dict[str, Entry]:
    def among(stations: frozenset[str] | list[str] | None) -> Mask:
        chosen = np.zeros(len(network), bool)
        names = network.index if stations is None or "*" in stations else stations
        chosen[[network.index[name] for name in names if name in network.index]] = True
        return chosen

    entries = {}
    for each in settings.rules:
        target, hold_s = TARGETS[each.target], int(each.clear_after_hours * HOUR_S)
        covers = among(each.stations) & target.can_serve(network)
        if target.name == "dust":
            covers &= among(dust_stations)
        rule = Rule(each.name, target, each.threshold, each.probability, each.leads, hold_s)
        entries[each.name] = Entry(each, rule, covers)
    return entries
