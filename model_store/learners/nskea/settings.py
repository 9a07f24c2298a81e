from typing import Annotated, Literal

from msgspec import Meta

from model_store.learner import LearnerSettings

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0)]


class NskeaSettings(LearnerSettings, frozen=True):
    """The paper's values (its Table 5), but for `map_side`, which it does not give."""

    variant: Literal["nskea", "nea", "sfea", "afea"] = "nskea"

    generations: Annotated[int, Meta(ge=1)] = 400
    population: Annotated[int, Meta(ge=4, le=2000)] = 100
    crossover_share: Share = 0.5
    mutation_share: Share = 0.5
    mutation_rate: Share = 0.03
    crossover_eta: Positive = 20
    mutation_eta: Positive = 20
    threshold: Share = 0.4

    map_side: Annotated[int, Meta(ge=4, le=50)] = 10
    clusters: Annotated[int, Meta(ge=1, le=16)] = 4
    tune: bool = False  # choose the number of clusters, from 2 to 6, on held-out hours

    hidden_units: Annotated[int, Meta(ge=1, le=500)] = 20
    rounds: Annotated[int, Meta(ge=1, le=500)] = 50
    learning_rate: Positive = 1
