"""Drawing training examples from a timeline, and fitting a version to them."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from model_store.errors import HazecastError
from model_store.features import Features
from model_store.learner import Examples, Learner, LearnerSettings, Progress
from model_store.store import Manifest, Version
from processors import features
from processors.arrays import Floats, Ints, Mask
from processors.features.view import View
from processors.outages import Outages
from processors.state.derived import Derived
from processors.state.history import Cases, History
from processors.state.records import RUN_HOUR
from processors.state.timeline import Timeline
from processors.stations import Network
from processors.targets import Target

MIN_EXAMPLES = 200
_FEWEST_LEADS_A_CASE = 4
_CASES_A_CHUNK = 8192


@dataclass(frozen=True)
class Task:
    """What to learn, and from what. Nothing at or after the hour `until` is used."""

    timeline: Timeline
    network: Network
    target: Target
    horizon: int
    until: int
    issue_hours: Collection[int] = range(24)

    def observed(self) -> Cases:
        """The stations and hours before `until` with a value of the target."""
        stations = self.network.active[self.target.can_serve(self.network)[self.network.active]]
        station, hour = np.nonzero(self.known(self.target.variable, stations))
        return Cases(stations[station], hour + self.timeline.hours.start)

    def known(self, name: str, stations: Ints) -> Mask:
        first = self.timeline.hours.start
        hours = range(max(min(self.until, self.timeline.hours.stop) - first, 1))
        cases = Cases.product(stations, np.array([first]))
        return ~np.isnan(self.labels.read(name, cases, hours)) & (first < self.until)

    @property
    def labels(self) -> History:
        return Derived(self.timeline.hindsight(self.until - 1))

    def inputs(self) -> list[str]:
        return [name for name in sorted(self.labels.variables) if self.known(name, self.network.active).any()]


def draw(
    task: Task,
    groups: Collection[str],
    rows: int,
    seed: int,
    history: History | None = None,
    *,
    short_lead_bias: float = 0,
) -> Examples:
    """A seeded sample of at most about `rows` triples of station, issue and lead, ordered by issue.

    Features come from `history` if it is given: the timeline with some of it withheld.
    A lead's chance of being drawn is in proportion to lead ** -`short_lead_bias`.
    """
    random = np.random.default_rng(seed)
    cases = task.observed()
    cases = cases.where(np.isin(cases.issue % 24, list(task.issue_hours)))
    leads_a_case = min(task.horizon, max(_FEWEST_LEADS_A_CASE, rows // max(cases.size, 1)))
    cases = cases.where(random.permutation(cases.size)[: rows // leads_a_case])
    cases = cases.where(np.lexsort(cases))
    inputs, seen, labels = task.inputs(), Derived(history or task.timeline), task.labels
    rarity = np.arange(1, task.horizon + 1) ** short_lead_bias
    parts = []
    for start in range(0, cases.size, _CASES_A_CHUNK):
        chunk = cases.where(slice(start, start + _CASES_A_CHUNK))
        truth = task.target.truth(labels, task.network, chunk, range(task.horizon + 1))
        unusable = np.isnan(truth) | (chunk.issue[:, None] + np.arange(task.horizon + 1) >= task.until)
        truth[unusable] = np.nan
        wait = -np.log1p(-random.random((chunk.size, task.horizon))) * rarity
        leads = 1 + np.argsort(np.where(unusable[:, 1:], np.inf, wait))[:, :leads_a_case]
        view = View(seen, task.network, task.target, inputs, chunk, leads)
        parts.append(_examples(view, features.build(view, groups), view.at_leads(truth)))
    if sum(len(part.label) for part in parts) < MIN_EXAMPLES:
        raise HazecastError(
            f"too few values of {task.target.variable} before {np.datetime64(task.until, 'h')}:00Z to train "
            f"{task.target.name} on (under {MIN_EXAMPLES} examples); use a longer archive or a later date"
        )
    return Examples.joined(parts)


def examples_for(task: Task, kind: type[Learner], settings: LearnerSettings) -> Examples:
    sample = kind.groups(physics=settings.physics), settings.max_rows, settings.seed
    if not kind.operational:
        return draw(task, *sample)
    # An hour more of lead changes much at first and little later, so short leads need more of the rows.
    outages = Outages(task.timeline, settings.seed)
    return draw(replace(task, issue_hours=range(24)), *sample, outages, short_lead_bias=1)


def _examples(view: View, inputs: Features, label: Floats) -> Examples:
    known = ~np.isnan(label)
    station, issue = (np.broadcast_to(each[:, None], label.shape)[known] for each in view.cases)
    return Examples(
        view.target.name, inputs.where(known), label[known], station, issue, view.valid_hour[known]
    )


def train(
    task: Task, kind: type[Learner], settings: LearnerSettings, progress: Progress
) -> tuple[Version, Examples]:
    if task.target.name not in kind.targets:
        raise HazecastError(
            f"the model {kind.name} forecasts {' and '.join(kind.targets)}, not {task.target.name}"
        )
    examples = examples_for(task, kind, settings)
    learner = kind.fit(examples, settings, progress)
    manifest = Manifest(
        target=task.target.name,
        model=kind.name,
        horizon=task.horizon,
        inputs=task.inputs(),
        features=learner.features,
        stations=[task.network.ids[station] for station in np.unique(examples.station)],
        trained_from=f"{np.datetime64(int(examples.issue.min()), 'h')}:00:00Z",
        trained_to=f"{np.datetime64(int(examples.valid.max()), 'h')}:00:00Z",
        examples=len(examples.label),
        usual_run_age_h=_usual_run_ages(task),
        settings=msgspec.to_builtins(settings),
        scores=learner.scores,
    )
    return Version.of(learner, manifest), examples


def _usual_run_ages(task: Task) -> dict[str, int]:
    """For each NWP model, the age past which its newest run counts as late."""
    cases = task.observed()
    cases = cases.where(slice(None, None, max(1, cases.size // 5000) | 1))
    ages = {}
    for name in task.inputs():
        if name.endswith(f"/{RUN_HOUR}"):
            age = cases.issue - np.fmax.reduce(
                task.timeline.read(name, cases, range(task.horizon + 1)), axis=1
            )
            ages[name.partition("/")[0]] = int(np.percentile(np.nan_to_num(age), 98)) + 1
    return ages
