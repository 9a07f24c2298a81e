"""The interface that every model stands behind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from model_store.features import Features, Floats, Ints, Mask

Progress = Callable[[Sequence[Any], str], Iterable[Any]]  # wraps the steps of some long work


def quietly(steps: Sequence[Any], description: str) -> Iterable[Any]:
    return steps


@dataclass(frozen=True)
class Examples:
    """Training rows, ordered by issue hour.

    The features always include `lead_h`, `now` (the target's current value) and `ceiling`.
    """

    target: str
    features: Features
    label: Floats
    station: Ints
    issue: Ints
    valid: Ints

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        label, station, issue, valid = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("label", "station", "issue", "valid")
        )
        columns = {
            name: np.concatenate([p.features[name] for p in parts]) for name in parts[0].features.names
        }
        return cls(parts[0].target, Features(columns, label.shape), label, station, issue, valid)

    def where(self, rows: Mask | Ints) -> "Examples":
        per_row = self.station[rows], self.issue[rows], self.valid[rows]
        return Examples(self.target, self.features.where(rows), self.label[rows], *per_row)

    def hold_out(self, start: float, stop: float) -> tuple["Examples", "Examples"]:
        """The rest, and a block of time between two fractions of the rows. They share no hour."""
        first, last = np.quantile(self.issue, [start, stop])
        inside = (self.issue >= first) & ((self.issue < last) | (stop == 1))
        apart = (self.valid < first) | (self.issue > self.valid[inside].max(initial=0))
        return self.where(apart), self.where(inside)


class LearnerSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    seed: int = 0
    max_rows: Annotated[int, msgspec.Meta(ge=1000)] = 150_000
    physics: bool = False  # adds the dust physics features to a model that does not have them already


class Blend(msgspec.Struct, frozen=True):
    """How a model's members are corrected and weighed."""

    strength: float = 1.0  # the share of the NMB that is corrected
    min_hours: int = 24  # verified hours needed before a member's record counts
    mean_of_ratios: bool = False  # NMB as the BFM paper prints it
    # The members see the same weather, so they share most of their NMB, and most of that is chance. If this
    # is set, `strength` applies to the shared part up to this many standard errors. What lies beyond is
    # removed, and so is a member's clear departure from the others.
    chance_errors: float | None = None
    priors: tuple[float, ...] | None = None  # the members' weights when their errors are equal


class Distribution(NamedTuple):
    """A distribution function: `levels`, from 0 to 1, at `knots` that never fall.

    Both broadcast to [knot, ...]. Two knots in one place make a point mass. Between two knots the function
    rises as a power of the distance: linearly if that piece's power is 1, mostly at the start if it is less.
    """

    knots: Floats
    levels: Floats
    powers: Floats  # [piece]


class Prediction(NamedTuple):
    """Trailing axes have the features' shape."""

    members: Floats  # [member, ...] in the target's unit; NaN where a member has nothing to say
    distribution: Distribution | None = None
    grades: Floats | None = None  # probabilities [grade, ...]


class Learner(ABC):
    """A module in `model_store.learners` that sets `LEARNER` to a subclass is a model of that name."""

    name: ClassVar[str]
    targets: ClassVar[tuple[str, ...]]
    feature_groups: ClassVar[tuple[str, ...]]  # modules of `processors.features`
    Settings: ClassVar[type[LearnerSettings]]
    operational: ClassVar[bool] = False  # trains at every issue hour, through made-up outages

    features: list[str]
    members: tuple[str, ...]
    blend: Blend
    scores: dict[str, float]  # on held-out training hours; set by `fit`
    details: Mapping[str, Any] = {}  # what `fit` found, for the backtest's report; plain JSON

    @classmethod
    def groups(cls, *, physics: bool) -> list[str]:
        return list(dict.fromkeys([*cls.feature_groups, *["physics"] * physics]))

    @classmethod
    @abstractmethod
    def fit(cls, examples: Examples, settings: Any, progress: Progress = quietly) -> Self: ...

    @abstractmethod
    def predict(self, features: Features) -> Prediction: ...

    @abstractmethod
    def files(self) -> dict[str, bytes]:
        """The fitted model, in formats that run no code when loaded."""

    @classmethod
    @abstractmethod
    def from_files(cls, files: Mapping[str, bytes], features: list[str], settings: Any) -> Self: ...

    def contributions(self, features: Features) -> Floats | None:
        """How far each of `self.features` moves the forecast [..., feature], if the model can say."""
        return None
