"""A forest's margins are those of the libraries' own predict calls."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st

from model_store.errors import HazecastError
from model_store.features import Features
from model_store.trees import forest as forest_module
from model_store.trees.forest import Forest
from model_store.trees.formats import ZERO
from model_store.trees.kernel import BLOCK, CUTS_A_LADDER

NAMES = ["smooth", "gappy", "whole", "sparse", "huge"]
ODD_VALUES = np.array([np.nan, np.inf, -np.inf, 0, -0.0, ZERO, -ZERO, 1e-40, 3.4e38], np.float32)


def table(seed, rows=400):
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(rows, len(NAMES)))
    matrix[:, 2] = matrix[:, 2].round()
    matrix[random.random(rows) < 0.4, 3] = 0
    gaps = random.random(rows) < 0.3
    label = np.sin(3 * matrix).sum(axis=1) + gaps * random.normal(scale=3) + (matrix[:, 3] == 0)
    matrix[gaps, 1] = np.nan
    matrix[:, 4] *= 1e20
    return matrix.astype(np.float32), label


def from_lightgbm(matrix, label, rounds=6, **settings):
    settings = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 2, "min_data_in_bin": 1} | settings
    return lightgbm.train(settings, lightgbm.Dataset(matrix, label), rounds)


def from_xgboost(matrix, label, rounds=6, **settings):
    return xgboost.train({"nthread": 1} | settings, xgboost.DMatrix(matrix, label), rounds)


def flat(matrix):
    return Features(dict(zip(NAMES, matrix.T, strict=True)), (len(matrix),))


def thresholds(booster):
    if isinstance(booster, lightgbm.Booster):
        return booster.trees_to_dataframe()["threshold"].dropna().to_numpy(float)
    return booster.trees_to_dataframe()["Split"].dropna().to_numpy(float)


def assert_agrees(booster, matrix, seed=0):
    """On rows seen in training, with many values swapped for odd ones or ones at or beside a threshold."""
    random = np.random.default_rng(seed)
    cuts = thresholds(booster).clip(-3e38, 3e38).astype(np.float32)
    beside = [
        np.nextafter(each, np.float32(way)) for each in (cuts, ODD_VALUES[3:]) for way in (-np.inf, np.inf)
    ]
    probes = np.tile(matrix, (3, 1))
    for values in (np.concatenate([cuts, *beside]), ODD_VALUES):
        swapped = random.random(probes.shape) < 0.2
        probes[swapped] = random.choice(values, swapped.sum())
    expected = (
        booster.predict(probes, raw_score=True, num_threads=1)
        if isinstance(booster, lightgbm.Booster)
        else booster.inplace_predict(probes, predict_type="margin")
    )
    found = Forest({"one": booster}, NAMES).margins(flat(probes))["one"]
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


@given(
    seed=st.integers(0, 10_000),
    rounds=st.integers(1, 9),
    leaves=st.integers(2, 70),
    missing=st.sampled_from([{}, {"use_missing": False}, {"zero_as_missing": True}]),
    objective=st.sampled_from(["l2", "binary", "quantile"]),
)
def test_it_equals_lightgbm(seed, rounds, leaves, missing, objective):
    matrix, label = table(seed)
    booster = from_lightgbm(matrix, label, rounds, num_leaves=leaves, objective=objective, **missing)
    assert_agrees(booster, matrix, seed)


@given(
    seed=st.integers(0, 10_000),
    rounds=st.integers(1, 9),
    depth=st.integers(1, 8),
    method=st.sampled_from([{}, {"grow_policy": "lossguide"}, {"tree_method": "exact", "gamma": 1}]),
    objective=st.sampled_from(["reg:squarederror", "reg:absoluteerror", "binary:logistic", "reg:tweedie"]),
)
def test_it_equals_xgboost(seed, rounds, depth, method, objective):
    matrix, label = table(seed)
    label = label > 1 if objective == "binary:logistic" else np.abs(label)
    booster = from_xgboost(matrix, label, rounds, max_depth=depth, objective=objective, **method)
    assert_agrees(booster, matrix, seed)


@pytest.mark.parametrize("leaves", [255, 256, 257, 700])
def test_a_tree_may_have_more_leaves_and_cuts_than_a_byte_counts(leaves):
    matrix, label = table(1, rows=3000)
    booster = from_lightgbm(matrix, label, num_leaves=leaves, max_bin=1000)
    assert booster.dump_model()["tree_info"][0]["num_leaves"] == leaves
    assert len(set(thresholds(booster))) > len(NAMES) * CUTS_A_LADDER
    assert_agrees(booster, matrix)


@pytest.mark.parametrize("grow", [from_lightgbm, from_xgboost])
def test_trees_of_one_leaf(grow):
    matrix, label = table(2)
    booster = grow(matrix, np.full_like(label, 7))
    assert Forest({"one": booster}, NAMES).margins(flat(matrix))["one"] == pytest.approx(7)


@cache
def forest():
    matrix, label = table(3)
    return Forest({"l": from_lightgbm(matrix, label, 7), "x": from_xgboost(matrix, label, 5)}, NAMES)


def by_lead(cases, leads):
    random = np.random.default_rng(cases)
    shapes = {"smooth": (cases, leads), "gappy": (cases, 1), "whole": (1, leads), "sparse": (cases, leads)}
    columns = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    columns["gappy"][::3] = np.nan
    columns["sparse"] = np.asfortranarray(columns["sparse"])
    return Features(columns, (cases, leads))


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize(("cases", "leads"), [(0, 4), (1, 1), (3, 48), (BLOCK, 1), (2 * BLOCK + 1, 7)])
def test_shapes_blocks_and_threads_change_no_bit(cases, leads, threads, monkeypatch):
    features = by_lead(cases, leads)
    backwards = forest().margins(flat(features.matrix(NAMES)[::-1]))
    monkeypatch.setattr(forest_module, "_CORES", threads)
    monkeypatch.setattr(forest_module, "_SPLITS_A_THREAD", 1)
    for name, found in forest().margins(features).items():
        np.testing.assert_array_equal(found, backwards[name][::-1].reshape(cases, leads), strict=True)


def test_several_callers_at_once():
    inputs = [by_lead(cases, 24) for cases in range(500, 508)]
    with ThreadPoolExecutor(4) as pool:
        for features, found in zip(inputs, pool.map(forest().margins, inputs), strict=True):
            np.testing.assert_array_equal(found["x"], forest().margins(features)["x"])


def test_stored_files_load_in_the_libraries_and_contributions_add_up():
    loaded = Forest.from_files(forest().files() | {"other.json": b"{}"}, NAMES)
    assert loaded.files() == forest().files()
    features = by_lead(4, 3)
    for name, margins in loaded.margins(features).items():
        np.testing.assert_array_equal(margins, forest().margins(features)[name])
        base = margins - loaded.contributions(name, features).sum(axis=-1)
        assert np.ptp(base) < 1e-4 < np.ptp(margins)


@pytest.mark.parametrize(
    "grow",
    [
        lambda matrix, label: from_lightgbm(matrix, label > 0, objective="multiclass", num_class=2),
        lambda matrix, label: from_lightgbm(matrix, label, linear_tree=True),
        lambda matrix, label: from_lightgbm(matrix, label, boosting="rf", feature_fraction=0.5),
        lambda matrix, label: from_lightgbm(np.c_[label > 0].astype(int), label, categorical_column=[0]),
        lambda matrix, label: from_xgboost(matrix, label > 0, objective="multi:softprob", num_class=2),
        lambda matrix, label: from_xgboost(matrix, np.c_[label, label]),
        lambda matrix, label: from_xgboost(matrix, label, booster="gblinear"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(grow):
    with pytest.raises(HazecastError, match="cannot be served"):
        Forest({"one": grow(*table(4))}, NAMES)


SERVE = """
import pathlib, sys
from model_store.features import Features
from model_store.trees.forest import Forest
files = {path.name: path.read_bytes() for path in pathlib.Path(sys.argv[1]).iterdir()}
print(Forest.from_files(files, sys.argv[2:]).margins(Features({}, (1,)))["x"].item())
assert not {"lightgbm", "xgboost"} & set(sys.modules)
"""


def test_serving_needs_neither_library_nor_anywhere_to_cache(tmp_path):
    for name, content in forest().files().items():
        (tmp_path / name).write_bytes(content)
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", SERVE, tmp_path, *NAMES]
    printed = subprocess.run(command, env=os.environ | nowhere, check=True, stdout=subprocess.PIPE).stdout
    assert float(printed) == forest().margins(Features({}, (1,)))["x"].item()
