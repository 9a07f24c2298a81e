from datetime import datetime
from pathlib import Path

import click

from streamer.commands import _model_settings, _options


@click.command("train")
@click.argument("archive", type=_options.FOLDER)
@click.option("--target", type=_options.TARGET, default="visibility", help="What to forecast.")
@_options.model
@_model_settings.option
@_options.horizon
@_options.issue_hours("all")
@click.option("--until", type=_options.DATE, metavar="DATE", help="Use only the hours before this (UTC).")
@click.option("--promote/--no-promote", default=True, help="Whether the new version serves at once.")
def command(
    archive: Path,
    target: str,
    model: str,
    changes: dict[str, str],
    horizon: int | None,
    issue_hours: frozenset[int],
    until: datetime | None,
    promote: bool,
) -> None:
    """Fit a model to an archive, and store it as a new version."""
    from model_store.store import ModelStore
    from streamer.readers.archive import write_stations
    from streamer.times import hour_of
    from streamer.training import Trainer

    settings = _model_settings.applied(_options.settings(), model, changes)
    trainer = Trainer.reading(archive, settings)
    version, _ = trainer.train(
        trainer.task(target, horizon, hour_of(until) if until else None, issue_hours), model
    )
    store = ModelStore(settings.models_folder)
    store.save(version)
    if promote:
        store.promote(target, version.name)
    click.echo(f"Stored {version.name} in {store.folder}" + (f"; it now serves {target}" if promote else ""))
    if not settings.stations.exists():
        write_stations(settings.stations, trainer.network.stations)
        click.echo(f"Wrote the station list that `hazecast run` needs to {settings.stations}")
