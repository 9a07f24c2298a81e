"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from model_store import learners

if TYPE_CHECKING:
    from streamer.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])
TARGET = click.Choice(["visibility", "pm25", "dust"])
DATE = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"])
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def settings() -> "Settings":
    """The settings that this invocation names."""
    from streamer.settings import load

    return load(click.get_current_context().find_root().obj)


def _hours(context: click.Context, parameter: click.Parameter, text: str | None) -> frozenset[int] | None:
    if text is None:
        return None
    hours: set[int] = set()
    for span in text.replace("all", "0-23").split(","):
        first, _, last = span.partition("-")
        ends = [click.IntRange(0, 23).convert(end, parameter, context) for end in (first, last or first)]
        hours.update(range(min(ends), max(ends) + 1))
    return frozenset(hours)


def issue_hours(default: str | None) -> Callable[[Command], Command]:
    explanation = "UTC hours to issue at: a list such as 0,12, a span such as 6-18, or all."
    return click.option("--issue-hours", default=default, callback=_hours, metavar="HOURS", help=explanation)


model = click.option(
    "--model", type=click.Choice(learners.NAMES), default=learners.DEFAULT, help="What to fit."
)
horizon = click.option(
    "--horizon", type=click.IntRange(1, 96), help="The last lead, in hours.  [default: 48]"
)
