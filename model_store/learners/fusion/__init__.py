"""The default model: a linear first guess, three members that correct it, and a distribution each hour."""

from collections.abc import Mapping
from typing import Annotated, Self

import msgspec
import numpy as np

from model_store.features import Features, Floats
from model_store.learner import (
    Blend,
    Examples,
    Learner,
    LearnerSettings,
    Prediction,
    Progress,
    quietly,
)
from model_store.learners.fusion import members
from model_store.learners.fusion.baseline import PREDICTORS, Baseline
from model_store.learners.fusion.cuts import Cuts
from model_store.learners.fusion.inputs import Inputs
from model_store.ordinal import GRADES
from model_store.perceptron import Perceptrons
from model_store.tilting import mean_of, tilted
from model_store.trees.boosting import LIBRARIES
from model_store.trees.forest import Forest

PRIORS = (0.22, 0.2, 0.58)
_FITTED, _NETWORKS = "fitted.json", "networks.npy"
_TRIAL_SHARE = 10  # the model that is scored on held-out hours learns from one row in this many
_FEWEST_TRIAL_ROWS = 100


class FusionSettings(LearnerSettings, frozen=True):
    max_rows: Annotated[int, msgspec.Meta(ge=1000)] = 450_000
    bias_strength: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.15
    printed_nmb: bool = False


class _Fitted(msgspec.Struct, frozen=True):
    graded: bool
    baseline: Baseline
    cuts: Cuts
    inputs: Inputs


class Fusion(Learner):
    name = "fusion"
    targets = ("visibility", "pm25", "dust")
    feature_groups = ("recent", "region", "sun", "guidance")
    Settings = FusionSettings
    operational = True
    members = (*LIBRARIES, "network")

    def __init__(
        self, fitted: _Fitted, forest: Forest, networks: Perceptrons, settings: FusionSettings
    ) -> None:
        self._fitted, self._forest, self._networks = fitted, forest, networks
        self.features = forest.features
        self.blend = Blend(
            strength=settings.bias_strength,
            mean_of_ratios=settings.printed_nmb,
            chance_errors=3,
            priors=PRIORS,
        )

    @classmethod
    def fit(cls, examples: Examples, settings: FusionSettings, progress: Progress = quietly) -> Self:
        fitted = cls._fit(examples, settings, progress)
        rest, held_out = examples.hold_out(0.8, 1)
        fitted.scores = {}
        if len(rest.label) >= _TRIAL_SHARE * _FEWEST_TRIAL_ROWS:
            trial = cls._fit(rest.where(np.arange(0, len(rest.label), _TRIAL_SHARE)), settings, quietly)
            errors = _mean(trial.predict(held_out.features).members) - held_out.label
            fitted.scores = {"rmse": float(np.sqrt(np.square(errors).mean()))}
        return fitted

    @classmethod
    def _fit(cls, examples: Examples, settings: FusionSettings, progress: Progress) -> Self:
        baseline = Baseline.fit(examples)
        examples = baseline.tamed(examples)
        guess = baseline.guess(examples.features)
        scale = baseline.scale(examples.features, guess)
        cuts = Cuts.fit(examples, guess, scale)
        errors = members.Errors(
            examples, (examples.label - guess) / scale, np.broadcast_to(baseline.size(guess), guess.shape)
        )
        boosters = {}
        for member in progress(cls.members, f"Training {examples.target}"):
            if member in LIBRARIES:
                boosters[member] = errors.trees(member, settings.seed)
            else:
                inputs, networks = errors.networks(cuts.below(examples, guess, scale), settings.seed)
        fitted = _Fitted(examples.target == "dust", baseline, cuts, inputs)
        return cls(fitted, Forest(boosters, errors.names), networks, settings)

    def predict(self, features: Features) -> Prediction:
        fitted = self._fitted
        guess = fitted.baseline.guess(features)
        scale = fitted.baseline.scale(features, guess)
        outputs = self._networks.outputs(fitted.inputs.columns(features), features.shape)
        margins = self._forest.margins(features)
        distribution = fitted.cuts.distribution(outputs[1:], guess, scale)
        trees = [guess + scale * margins[each] for each in LIBRARIES]
        if fitted.graded:
            values = np.stack([*trees, mean_of(distribution)]).clip(1, GRADES)
            return Prediction(values, grades=np.diff(tilted(distribution, _mean(values)).levels, axis=0))
        ceiling = features.columns.get("ceiling", np.float32("nan"))
        network = mean_of(distribution._replace(knots=np.fmin(distribution.knots, ceiling)))
        return Prediction(np.fmin(np.maximum([*trees, network], 0), ceiling), distribution)

    def contributions(self, features: Features) -> Floats:
        """The first guess's terms, TreeSHAP for the trees, and integrated gradients for the networks.

        Those follow the networks' direct estimate of the mean, which is close to that of their distribution.
        """
        baseline, inputs = self._fitted.baseline, self._fitted.inputs
        total = np.zeros((*features.shape, len(self.features)), np.float32)
        for library, prior in zip(LIBRARIES, PRIORS, strict=False):
            total += prior * self._forest.contributions(library, features)
        matrix = inputs.matrix(features)
        shares = self._networks.attributions(matrix.reshape(-1, matrix.shape[-1]))
        for name, share in zip(inputs.sources, shares.T, strict=True):
            total[..., self.features.index(name)] += PRIORS[-1] * share.reshape(features.shape)
        total *= baseline.scale(features, baseline.guess(features))[..., None]
        for name, part in zip((*PREDICTORS, "lead_h"), baseline.parts(features), strict=True):
            total[..., self.features.index(name)] += part
        return total

    def files(self) -> dict[str, bytes]:
        own = {_FITTED: msgspec.json.encode(self._fitted), _NETWORKS: self._networks.to_bytes()}
        return self._forest.files() | own

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], features: list[str], settings: FusionSettings) -> Self:
        fitted = msgspec.json.decode(files[_FITTED], type=_Fitted)
        forest = Forest.from_files(files, features)
        return cls(fitted, forest, Perceptrons.from_bytes(files[_NETWORKS]), settings)


def _mean(values: Floats) -> Floats:
    """The members as they are fused before any has been verified."""
    mean: Floats = np.einsum("m,m...->...", np.array(PRIORS, np.float32), values)
    return mean


LEARNER = Fusion
