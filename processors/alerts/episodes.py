"""The life of an episode: one spell of one rule at one station.

Between two cycles a report can do only one thing, which is to make an episode observed, and all that is kept
of the reports is their earliest and latest time. So the order in which they come changes no id and no later
message. Only where no forecast watches a station do its reports end episodes too.
"""

from math import isnan
from typing import NamedTuple

import msgspec

from processors.alerts.rules import Outlook, Rule
from processors.alerts.words import Reason, Status
from processors.state.records import HOUR_S

# What counts as a real change.
MOVED_S = 4 * HOUR_S
LIKELIER = 0.25
WORSE = {"below": 0.5, "above": 1.5}  # as a multiple of the worst value last given

_REMEMBERED_S = 6 * HOUR_S  # an ended episode outlasts any of its reports that could count if sent again


class Picture(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Times are seconds since 1970, or 0 for none."""

    onset_s: int
    end_s: int = 0
    worst: float | None = None
    probability: float | None = None
    measured: bool = False  # `worst` is a reported value


class Episode(msgspec.Struct, array_like=True, gc=False):
    key: str  # no other episode of this rule and station has it
    sequence: int = -1
    running: bool = True
    silent: bool = False
    supported_s: int = 0  # when a report or a forecast last spoke for it
    first_crossed_s: int = 0  # of the spell now being observed
    last_crossed_s: int = 0
    settled_s: int = 0  # reports up to this time are dealt with
    told: Picture | None = None  # by the last step that a cycle caused


class Step(NamedTuple):
    key: str
    sequence: int
    status: Status
    reason: Reason
    time_s: int
    observed: bool
    picture: Picture


class Watch:
    """One rule's episodes, by station."""

    def __init__(self, rule: Rule, episodes: dict[int, Episode]) -> None:
        self.rule, self.episodes = rule, episodes

    def crossing(self, station: int, time_s: int, value: float, key: str) -> Step | None:
        """A report past the threshold. `key` is for the episode that it may begin."""
        if (before := self.episodes.get(station)) and time_s <= before.settled_s:
            return None
        episode = self._running(station, key)
        if not _note_crossing(episode, time_s):
            return None
        return _step(episode, "observed", time_s, Picture(time_s, 0, value, 1.0, measured=True))

    def unwatched(self, station: int, time_s: int, *, near: bool) -> Step | None:
        """A report short of the threshold, from a station with an episode and no forecast."""
        if not (episode := self.episodes.get(station)):
            return None
        if not episode.running:
            self._forget(station, time_s)
        elif near:
            episode.supported_s = max(episode.supported_s, time_s)
        elif time_s - episode.supported_s >= max(self.rule.hold_s, 1):
            return _end(episode, "passed", time_s)
        return None

    def review(self, station: int, outlook: Outlook, key: str, *, excluded: bool = False) -> Step | None:
        """A cycle's forecast. A station whose sensor is `excluded` is expected to be silent."""
        known = self.episodes.get(station)
        if not (outlook.fires or outlook.crossed_now or (known and known.running)):
            self._forget(station, outlook.issue_s)
            return None
        episode = self._running(station, key)
        began = outlook.crossed_now and _note_crossing(episode, outlook.latest_s)
        episode.supported_s = max(episode.supported_s, outlook.near_s, outlook.issue_s * outlook.holds)
        seen_clear = outlook.latest_s > max(outlook.near_s, episode.last_crossed_s)
        if (seen_clear or excluded) and self._is_over(episode, outlook):
            return _end(episode, "passed" if seen_clear else "withdrawn", outlook.issue_s)

        was_observed, was_silent = bool(episode.first_crossed_s), episode.silent
        episode.silent = not outlook.latest_s
        if seen_clear and outlook.holds and outlook.issue_s - episode.last_crossed_s >= self.rule.hold_s:
            episode.first_crossed_s, episode.settled_s = 0, episode.last_crossed_s
        picture = _picture(episode, outlook)
        reasons: dict[Reason, bool] = {
            "observed": began,
            "silent": episode.silent and not was_silent and episode.sequence >= 0,
            "eased": was_observed and not episode.first_crossed_s,
            "resumed": was_silent and not episode.silent,
            "forecast": episode.told is None,
        }
        if episode.told and (outlook.fires or outlook.crossed_now):
            reasons |= self._changes(episode, episode.told, picture, outlook.issue_s)
        if not (reason := next((reason for reason, applies in reasons.items() if applies), None)):
            return None
        episode.told = picture
        return _step(episode, reason, outlook.issue_s, picture)

    def _running(self, station: int, key: str) -> Episode:
        before = self.episodes.get(station)
        if before is None:
            self.episodes[station] = Episode(key)
        elif not before.running:
            own = f"{before.key}+" if before.key.rstrip("+") == key else key
            self.episodes[station] = Episode(own, settled_s=before.settled_s)
        return self.episodes[station]

    def _forget(self, station: int, time_s: int) -> None:
        if station in self.episodes and time_s - self.episodes[station].supported_s > _REMEMBERED_S:
            del self.episodes[station]

    def _is_over(self, episode: Episode, outlook: Outlook) -> bool:
        """A forecast that lacks a feed cannot call off hours for which a better one warned."""
        warned_until_s = episode.told and (
            episode.told.end_s or episode.supported_s + self.rule.leads[1] * HOUR_S
        )
        if outlook.degraded and outlook.issue_s < (warned_until_s or 0):
            return False
        return not outlook.holds and outlook.issue_s - episode.supported_s >= self.rule.hold_s

    def _changes(self, episode: Episode, told: Picture, picture: Picture, issue_s: int) -> dict[Reason, bool]:
        awaited = not episode.first_crossed_s
        return {
            "earlier": awaited and told.onset_s - picture.onset_s >= MOVED_S,
            "worse": self._is_worse(told.worst, picture.worst),
            "likelier": awaited and (picture.probability or 0) - (told.probability or 1) >= LIKELIER,
            "later": awaited and picture.onset_s - max(told.onset_s, issue_s + HOUR_S) >= MOVED_S,
            "longer": bool(told.end_s) and (not picture.end_s or picture.end_s - told.end_s >= MOVED_S),
        }

    def _is_worse(self, told: float | None, worst: float | None) -> bool:
        if told is None or worst is None or abs(worst - told) < self.rule.threshold / 4:
            return False
        worse = self.rule.target.worse
        return worst <= told * WORSE[worse] if worse == "below" else worst >= told * WORSE[worse]


def withdraw(episode: Episode, time_s: int) -> Step:
    """Ends an episode on a person's word, with no claim that the air has cleared."""
    return _end(episode, "withdrawn", time_s)


def _note_crossing(episode: Episode, time_s: int) -> bool:
    """Whether this begins an observed spell."""
    began = not episode.first_crossed_s
    episode.first_crossed_s = min(episode.first_crossed_s or time_s, time_s)
    episode.last_crossed_s = max(episode.last_crossed_s, time_s)
    episode.supported_s = max(episode.supported_s, time_s)
    return began


def _picture(episode: Episode, outlook: Outlook) -> Picture:
    worst, probability = (None if isnan(each) else each for each in (outlook.worst, outlook.probability))
    if episode.first_crossed_s:
        blind = episode.silent and not outlook.holds
        return Picture(episode.first_crossed_s, 0 if blind else outlook.end_s, worst, 1.0)
    if outlook.holds or not episode.told:
        return Picture(outlook.onset_s, outlook.end_s, worst, probability)
    return episode.told


def _end(episode: Episode, reason: Reason, time_s: int) -> Step:
    onset_s = episode.first_crossed_s or (episode.told.onset_s if episode.told else time_s)
    episode.running, episode.first_crossed_s, episode.settled_s = False, 0, episode.last_crossed_s
    return _step(episode, reason, time_s, Picture(min(onset_s, time_s), time_s))


def _step(episode: Episode, reason: Reason, time_s: int, picture: Picture) -> Step:
    episode.sequence += 1
    status: Status = "cleared" if not episode.running else "updated" if episode.sequence else "raised"
    return Step(episode.key, episode.sequence, status, reason, time_s, bool(episode.first_crossed_s), picture)
