from datetime import datetime
from pathlib import Path

import click

from streamer.commands import _options


@click.command("backtest")
@click.argument("archive", type=_options.FOLDER)
@click.option("--target", type=_options.TARGET, default="visibility", help="What to forecast.")
@click.option("--split", type=_options.DATE, metavar="DATE", required=True, help="Where training ends (UTC).")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="backtest", help="For results."
)
@_options.model
@_options.issue_hours("0,6,12,18")
@_options.horizon
def command(
    archive: Path,
    target: str,
    split: datetime,
    out: Path,
    model: str,
    issue_hours: frozenset[int],
    horizon: int | None,
) -> None:
    """Train before a date, replay after it, and score the forecasts.

    Writes forecasts.parquet, scores.json, report.html and the trained model.
    """
    import rich

    from streamer.backtest import outputs, replay, scoring
    from streamer.times import hour_of
    from streamer.training import Trainer

    settings = _options.settings()
    trainer = Trainer.reading(archive, settings)
    task = trainer.task(target, horizon, hour_of(split), issue_hours)
    replay.issues_after(task)  # refuses a split past the data before the wait for training
    version, examples = trainer.train(task, model)
    result = replay.backtest(task, settings.forecast.forecaster(version, trainer.network), examples)
    scores = scoring.score(result)
    outputs.write(result, scores, out)
    rich.print(outputs.summary(scores))
    click.echo(f"Results are in {out}")
