"""`--set KEY=VALUE`: a model's settings from the command line."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from model_store import learners

if TYPE_CHECKING:
    from streamer.settings import Settings


def _pairs(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for each in given:
        key, equals, value = each.partition("=")
        if not (key and equals):
            raise click.BadParameter(f"{each!r} is not KEY=VALUE")
        pairs[key.strip()] = value.strip()
    return pairs


option = click.option(
    "--set",
    "changes",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="A setting of the model, over hazecast.toml. May be repeated.",
)


def applied(settings: "Settings", model: str, changes: Mapping[str, str]) -> "Settings":
    """Refuses a bad setting now, before the wait for an archive to be read."""
    own = {**settings.model.get(model, {}), **changes}
    learners.settings_for(model, own)
    return settings.model_copy(update={"model": settings.model | {model: own}})
