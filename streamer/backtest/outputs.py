"""What a backtest leaves in its folder and on the screen."""

from pathlib import Path

import msgspec
from rich.table import Table

from model_store.store import ModelStore
from streamer.backtest import report
from streamer.backtest.replay import Backtest
from streamer.backtest.scoring import Scores, headline


def write(result: Backtest, scores: Scores, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    result.forecasts.astype({"station": "str"}).to_parquet(folder / "forecasts.parquet", index=False)
    (folder / "scores.json").write_bytes(msgspec.json.format(msgspec.json.encode(scores)))
    store = ModelStore(folder / "models")
    store.save(result.version)
    store.promote(result.task.target.name, result.version.name)
    (folder / "report.html").write_text(report.render(result, scores), encoding="utf-8")


def summary(scores: Scores) -> Table:
    title, spans = headline(scores)
    table = Table("leads", title=title, box=None)
    for system in scores["overall"]:
        table.add_column(system, justify="right")
    for span, row in spans.items():
        table.add_row(span, *row.values())
    return table
