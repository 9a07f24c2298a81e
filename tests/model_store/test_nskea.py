import json
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import AdaBoostRegressor

from model_store.features import Features
from model_store.learners.nskea import Nskea, NskeaSettings
from model_store.learners.nskea.elm import Committee, Elm
from tests.made_rows import examples

QUICK = {"generations": 30, "population": 20, "rounds": 3, "map_side": 5}
NEIGHBOURS = "pm25_ugm3:all_neighbours"


def made(seed, count=3000):
    """Stagnation adds 20 µg/m³ a unit. `echo` tells the same, less well."""
    random = np.random.default_rng(seed)
    now, (stagnation, blur, error) = random.uniform(100, 200, count), random.normal(size=(3, count))
    columns = {"now": now, "stagnation": stagnation, "echo": stagnation + blur, NEIGHBOURS: now + blur}
    return examples("pm25", now + 20 * stagnation + 2 * error, **columns)


@cache
def fitted(**changes):
    return Nskea.fit(made(0), NskeaSettings(**QUICK | changes))


def rmse(learner, rows):
    return np.sqrt(np.mean((learner.predict(rows.features).members[0] - rows.label) ** 2))


def test_the_defaults_are_the_papers():
    settings = NskeaSettings()
    assert (settings.generations, settings.population, settings.threshold) == (400, 100, 0.4)
    assert (settings.clusters, settings.hidden_units, settings.rounds, settings.learning_rate) == (
        4,
        20,
        50,
        1,
    )


@pytest.mark.parametrize(
    ("variant", "added", "clusters"),
    [
        ("nskea", ["stagnation"], 4),
        ("nea", ["stagnation"], 1),
        ("sfea", [], 1),
        ("afea", ["stagnation", "echo"], 1),
    ],
)
def test_variants_differ_in_features_and_clusters(variant, added, clusters):
    learner = fitted(variant=variant)
    assert learner.features == learner.details["chosen_features"] == ["now", NEIGHBOURS, *added]
    assert learner.details["clusters"] == clusters
    assert (rmse(learner, made(1)) < 3) == bool(added)


def test_the_front_is_plain_json_with_no_solution_dominated():
    front = json.loads(json.dumps(fitted().details))["pareto_front"]
    assert [each["chosen"] for each in front].count(True) == 1
    errors = np.array([[each["mae"], each["mse"], each["sd"]] for each in front])
    assert not (errors[:, None] < errors).all(axis=2).any()


def test_tuning_is_no_worse_on_held_out_hours_than_four_clusters():
    assert fitted(tune=True).scores["rmse"] <= fitted().scores["rmse"]
    assert 2 <= fitted(tune=True).details["clusters"] <= 6


def test_a_committee_predicts_as_scikit_learn_does():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(5000, 3))
    boosted = AdaBoostRegressor(Elm(20), n_estimators=6, random_state=0).fit(
        inputs, np.abs(inputs).sum(axis=1)
    )
    assert len(boosted.estimators_) > 2
    assert_allclose(Committee.of(boosted).predict(inputs), boosted.predict(inputs))


def test_each_span_of_leads_learns_its_own_change():
    lead = np.tile([1, 2, 12, 48], 1000)
    now = np.random.default_rng(0).uniform(50, 100, 4000)
    rows = examples("pm25", now + np.tile([0, 40, -30, 60], 1000), now=now, lead_h=lead)
    learner = Nskea.fit(rows, NskeaSettings(variant="sfea", rounds=2))
    assert rmse(Nskea.from_files(learner.files(), learner.features, NskeaSettings()), rows) < 1


def test_without_a_reading_it_starts_from_the_neighbours_or_the_mean():
    features = Features({"lead_h": np.ones(2), NEIGHBOURS: np.array([190, np.nan])}, (2,))
    assert_allclose(fitted().predict(features).members[0], [190, 150], atol=3)


def test_a_contribution_is_the_distance_from_the_usual_value():
    row = Features({"now": np.array([150]), "stagnation": np.array([1.5]), "lead_h": np.ones(1)}, (1,))
    assert_allclose(fitted().contributions(row)[0], [0, 0, 30], atol=3)
