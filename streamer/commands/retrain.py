from pathlib import Path

import click

from model_store.errors import HazecastError
from streamer.commands import _options


@click.command("retrain")
@click.argument("archive", type=_options.FOLDER, required=False)
@click.option("--target", type=_options.TARGET, help="Only this one.  [default: all that are served]")
@click.option(
    "--trial-days", type=click.IntRange(3), default=14, help="The newest days, kept back to judge on."
)
def command(archive: Path | None, target: str | None, trial_days: int) -> None:
    """Train again, and promote the result only if it is better.

    ARCHIVE is by default the one that the daemon appends to.
    """
    from model_store.store import ModelStore
    from streamer.retraining import retrain
    from streamer.training import Trainer

    settings = _options.settings()
    store = ModelStore(settings.models_folder)
    serving = {
        each: name for each in ([target] if target else store.targets()) if (name := store.serving(each))
    }
    if not serving:
        raise HazecastError("there is no serving model to improve on; use `hazecast train ARCHIVE`")
    trainer = Trainer.reading(archive or settings.archive, settings)
    for each, name in serving.items():
        click.echo(f"{each}: {retrain(trainer, store, store.load(each, name), trial_days)}")
