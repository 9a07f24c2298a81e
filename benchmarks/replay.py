"""Features and prediction for a year of `korea`, models already trained, against mlforecast.

Both sides forecast visibility for the same stations, issue times and leads, with as many trees of each
library, of the same mean size. The peer gets the default model's lags and rolling windows of the target. It
is spared our features of other variables and of neighbours, our fusion, and our probabilities.
"""

import json
import re
import subprocess
import tempfile
import timeit
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from model_store import learners
from model_store.learner import Learner
from model_store.trees.formats import Tree, read_lightgbm, read_xgboost
from processors.state.history import Cases
from processors.training import Task
from streamer.backtest.replay import issues_after, replay
from streamer.settings import Settings
from streamer.times import hour_of
from streamer.training import Trainer

KOREA = Path(__file__).resolve().parents[2] / "shared" / "archives" / "korea"
PEER = Path(__file__).parent / "peers" / "mlforecast_replay.py"
SPLIT, ISSUE_HOURS, HORIZON = datetime(2021, 1, 1, tzinfo=UTC), (0, 6, 12, 18), 48
REPEATS = 2
PEER_TRAINING_H = 180 * 24  # enough for trees of full size; the peer's skill is not measured


def measure(archive: Path = KOREA) -> dict[str, float]:
    """The peer's time over ours, each the best of two. The aim is 2 or more. Needs `uv`."""
    settings = Settings()
    trainer = Trainer.reading(archive, settings)
    task = trainer.task("visibility", HORIZON, hour_of(SPLIT), ISSUE_HOURS)
    version, _ = trainer.train(task, learners.DEFAULT)
    forecaster, issues = settings.forecaster(version, task.network), issues_after(task)

    def ours() -> list[tuple[Cases, int]]:
        made = replay(forecaster, task.timeline, issues)
        return [(each.view.cases, int(np.isfinite(each.value).sum())) for each in made]

    parts, counts = zip(*ours(), strict=True)
    ours_s = min(timeit.repeat(ours, number=1, repeat=REPEATS))
    peer = with_mlforecast(task, version.learner, Cases(*map(np.concatenate, zip(*parts, strict=True))))
    assert peer["forecasts"] == sum(counts), (peer, sum(counts))
    return {"replay_vs_mlforecast": peer["seconds"] / ours_s}


def with_mlforecast(task: Task, learner: Learner, cases: Cases) -> dict[str, Any]:
    lags, windows = _looks_back(learner, task.target.variable)
    job = {"horizon": HORIZON, "repeats": REPEATS, "trees": _trees(learner), "lags": lags, "windows": windows}
    training = Cases.product(np.unique(cases.station), np.array([task.until - 1]))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.json").write_text(json.dumps(job))
        _series(task, training, PEER_TRAINING_H).to_parquet(Path(folder, "training.parquet"))
        back = max([*lags, *(hours for _, hours in windows)])
        _series(task, cases, back).to_parquet(Path(folder, "cases.parquet"))
        command = ["uv", "run", "--quiet", "--script", str(PEER), folder]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _looks_back(learner: Learner, variable: str) -> tuple[list[int], list[tuple[str, int]]]:
    """The model's lags and rolling windows of the target. To mlforecast, the newest value is lag 1."""
    lags, windows = {1}, set()
    for name in learner.features:
        if match := re.fullmatch(rf"(?:{variable}:)?(lag|change|mean|lowest|highest)_(\d+)h(_ago)?", name):
            kind, hours = match[1], int(match[2])
            if kind in ("lag", "change"):
                lags.add(hours + 1)
            else:
                windows.add((kind, hours))
    return sorted(lags), sorted(windows)


def _trees(learner: Learner) -> dict[str, dict[str, int]]:
    found = {}
    for library, read in (("lightgbm", read_lightgbm), ("xgboost", read_xgboost)):
        files = [content for name, content in learner.files().items() if f".{library}." in name]
        if trees := [tree for content in files for tree in read(content).trees]:
            leaves = round(np.mean([len(tree.values) for tree in trees]))
            found[library] = {"count": len(trees), "leaves": leaves, "depth": max(map(_depth, trees))}
    return found


def _depth(tree: Tree) -> int:
    depths = [0]
    for leaf in tree.source:
        depths[leaf] += 1
        depths.append(depths[leaf])
    return max(depths)


def _series(task: Task, cases: Cases, hours: int) -> pd.DataFrame:
    """The hours up to each case's issue, as a series of its own. Gaps are filled for mlforecast."""
    back = range(1 - hours, 1)
    values = pd.DataFrame(task.target.series(task.timeline.hindsight(), task.network, cases, back))
    filled = values.ffill(axis=1).fillna(float(values.mean(axis=None))).to_numpy()
    times = (cases.issue[:, None] + np.array(back)).astype("datetime64[h]").astype("datetime64[ns]")
    ids = np.repeat(np.arange(cases.size), hours)
    return pd.DataFrame({"unique_id": ids, "ds": times.ravel(), "y": filled.ravel()})
