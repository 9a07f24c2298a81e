import shutil

import msgspec
import pytest

from model_store import store as store_module
from model_store.errors import HazecastError
from model_store.store import ModelStore, Version
from tests import simulated


@pytest.fixture
def version():
    return simulated.trained("bfm", "visibility")[0]


@pytest.fixture
def store(tmp_path, version):
    store = ModelStore(tmp_path)
    store.save(version)
    return store


def variant(version, **changes):
    return Version.of(version.learner, msgspec.structs.replace(version.manifest, **changes))


def test_the_manifest_describes_the_version(store, version):
    manifest = store.manifest("visibility", version.name)
    assert manifest == version.manifest
    assert manifest.trained_to < "2024-02-18"
    assert "visibility_m:lag_96h" in manifest.features
    assert {"xgboost-gate.xgboost.json", "lightgbm-j2.lightgbm.txt"} <= manifest.checksums.keys()
    assert manifest.scores["rmse"] > 0


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("xgboost-j0.xgboost.json", lambda path: path.write_bytes(path.read_bytes()[:-1]), "json is damaged"),
        ("lightgbm-j0.lightgbm.txt", lambda path: path.unlink(), "txt is missing"),
        (
            "manifest.json",
            lambda path: path.write_text(path.read_text().replace("lag", "log")),
            "does not match",
        ),
    ],
)
def test_damage_is_refused_by_name(store, version, file, damage, cause):
    damage(store.folder / "visibility" / version.name / file)
    with pytest.raises(HazecastError, match=f"{version.name} is refused: .*{cause}"):
        store.promote("visibility", version.name)
    assert store.serving("visibility") is None


def test_another_target_or_format_is_refused(store, version):
    shutil.copytree(store.folder / "visibility", store.folder / "pm25")
    with pytest.raises(HazecastError, match="it forecasts visibility"):
        store.load("pm25", version.name)
    store.save(newer := variant(version, format=2))
    with pytest.raises(HazecastError, match="format 2"):
        store.load("visibility", newer.name)


def test_a_failed_write_leaves_nothing(store, version, monkeypatch):
    def fail_on_the_manifest(path, content):
        if path.name == "manifest.json":
            raise OSError("no space left")

    monkeypatch.setattr(store_module, "_write", fail_on_the_manifest)
    with pytest.raises(OSError, match="no space"):
        store.save(variant(version, examples=1))
    assert [path.name for path in (store.folder / "visibility").iterdir()] == [version.name]


def test_promotion_and_rollback(store, version):
    store.save(second := variant(version, examples=1))
    for each in (version, second, second):
        store.promote("visibility", each.name)
    assert store.serving("visibility") == second.name
    assert store.roll_back("visibility") == store.serving("visibility") == version.name
    with pytest.raises(HazecastError, match="no earlier"):
        store.roll_back("visibility")
