"""What a backtest leaves in its folder and on the screen."""

from pathlib import Path

import msgspec
from rich.table import Table

from model_store.store import ModelStore
from streamer.backtest.replay import Backtest
from streamer.backtest.scoring import Scores


def write(result: Backtest, scores: Scores, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    result.forecasts.astype({"station": "str"}).to_parquet(folder / "forecasts.parquet", index=False)
    (folder / "scores.json").write_bytes(msgspec.json.format(msgspec.json.encode(scores)))
    store = ModelStore(folder / "models")
    store.save(result.version)
    store.promote(result.task.target.name, result.version.name)


def summary(scores: Scores) -> Table:
    systems = list(scores["overall"])
    table = Table("leads", *systems, title=f"RMSE of {scores['target']} ({scores['unit']})", box=None)
    for band, row in {**scores["by_band"], "all": scores["overall"]}.items():
        table.add_row(band, *(f"{row[system]['rmse']:.4g}" for system in systems))
    return table
