from datetime import datetime
from pathlib import Path

import click

from streamer.commands import _model_settings, _options


@click.command("backtest")
@click.argument("archive", type=_options.FOLDER)
@click.option("--target", type=_options.TARGET, default="visibility", help="What to forecast.")
@click.option("--split", type=_options.DATE, metavar="DATE", required=True, help="Where training ends (UTC).")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), default="backtest", help="For results."
)
@_options.model
@_model_settings.option
@_options.issue_hours("0,6,12,18")
@_options.horizon
@click.option(
    "--attribution", is_flag=True, help="Also rank the features and mechanisms behind the forecasts."
)
@click.option("--ablation", is_flag=True, help="Also refit without physics, and on the top features alone.")
@click.option("--perturbation", is_flag=True, help="Also score the model with noise on its physical inputs.")
def command(
    archive: Path,
    target: str,
    split: datetime,
    out: Path,
    model: str,
    changes: dict[str, str],
    issue_hours: frozenset[int],
    horizon: int | None,
    **wanted: bool,
) -> None:
    """Train before a date, replay after it, and score the forecasts.

    Writes forecasts.parquet, scores.json, report.html and the trained model, and a JSON file for each study.
    """
    import rich

    from model_store import learners
    from streamer.backtest import outputs, replay, scoring, studies
    from streamer.backtest.alerts import score_alerts
    from streamer.backtest.studies.trial import Trial
    from streamer.times import hour_of
    from streamer.training import Trainer

    settings = _model_settings.applied(_options.settings(), model, changes)
    trainer = Trainer.reading(archive, settings)
    task = trainer.task(target, horizon, hour_of(split), issue_hours)
    replay.issues_after(task)  # refuses a split past the data before the wait for training
    version, examples = trainer.train(task, model)
    result = replay.backtest(task, settings.forecaster(version, trainer.network), examples)
    scores = scoring.score(result) | {"alerts": score_alerts(result, settings)}
    rich.print(outputs.summary(scores))
    out.mkdir(parents=True, exist_ok=True)
    trial = Trial(task, version.learner, learners.settings_for(model, version.manifest.settings), examples)
    for study in (name for name, is_wanted in wanted.items() if is_wanted):
        scores[study], summary = studies.conduct(study, trial, version.name, out)
        rich.print(summary)
    outputs.write(result, scores, out)
    click.echo(f"Results are in {out}")
