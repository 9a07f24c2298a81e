from typing import TYPE_CHECKING

import click

from model_store.errors import HazecastError
from streamer.commands import _options

if TYPE_CHECKING:
    from model_store.store import ModelStore


def _store() -> "ModelStore":
    from model_store.store import ModelStore

    return ModelStore(_options.settings().models_folder)


@click.group("models", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List model versions, promote one, or roll back.

    Running workers take up a change at their next cycle.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_versions)


@command.command("list")
def list_versions() -> None:
    """Show every version, oldest first. A star marks the one that serves."""
    store = _store()
    if not store.targets():
        click.echo(f"No models in {store.folder}. Make one with `hazecast train ARCHIVE`.")
    for target in store.targets():
        for name in store.versions(target):
            try:
                manifest = store.manifest(target, name)
                scores = "".join(f", {score} {value:.4g}" for score, value in manifest.scores.items())
                span = f"{manifest.trained_from[:10]} to {manifest.trained_to[:10]}"
                about = f"{span}, {manifest.horizon} h{scores}"
            except HazecastError as error:
                about = str(error)
            click.echo(f"{'*' if name == store.serving(target) else ' '} {target:10} {name:18} {about}")


@command.command()
@click.argument("version")
def promote(version: str) -> None:
    """Make a version the one that serves its target."""
    store = _store()
    target = next((target for target in store.targets() if version in store.versions(target)), None)
    if target is None:
        raise HazecastError(f"there is no version {version} in {store.folder}; see `hazecast models`")
    store.promote(target, version)
    click.echo(f"{version} now serves {target}")


@command.command()
@click.option("--target", type=_options.TARGET, default="visibility")
def rollback(target: str) -> None:
    """Go back to the version that served before."""
    click.echo(f"{_store().roll_back(target)} now serves {target}")
