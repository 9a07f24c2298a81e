from typing import Annotated

from msgspec import Meta

from model_store.learner import LearnerSettings

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(gt=0, le=1)]
Penalty = Annotated[float, Meta(ge=0)]


class PgmlSettings(LearnerSettings, frozen=True):
    """The paper's values, but for `rounds` and `learning_rate`, which it does not give."""

    light: bool = False  # refit on the features that hold 70 % of the attribution
    resample: bool = True
    rounds: Count = 400
    patience: Count = 80
    learning_rate: Share = 0.05
    leaves: Annotated[int, Meta(ge=2, le=1024)] = 63
    min_rows_a_leaf: Count = 80
    l1: Penalty = 0.3
    l2: Penalty = 0.5
    row_share: Share = 0.8
    feature_share: Share = 0.8
