from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streamer.commands import _options

if TYPE_CHECKING:
    from streamer.client import Client
    from streamer.readers.records import Reading


@click.command("send")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--from", "start", type=_options.DATE, metavar="DATE", help="An archive's first issue time (UTC)."
)
@click.option("--until", type=_options.DATE, metavar="DATE", help="Stop an archive before this (UTC).")
@_options.issue_hours("0,6,12,18")
def command(
    paths: tuple[Path, ...], start: datetime | None, until: datetime | None, issue_hours: frozenset[int]
) -> None:
    """Publish files, or replay an archive in time order.

    An archive is a folder with stations.csv. Its replay causes a cycle at each issue hour; with --from, the
    twelve days before are sent first, to fill the lags. What is left out goes to standard error.
    """
    from streamer.client import Client
    from streamer.messages import tables
    from streamer.readers.archive import read_archive
    from streamer.readers.files import read_files
    from streamer.readers.stations import read_stations

    settings = _options.settings()
    if len(paths) > 1 and any(path.is_dir() for path in paths):
        raise click.UsageError("send one archive, or some files")
    with Client(settings) as client:
        if paths[0].is_dir():
            reading = read_archive(paths[0], settings.reading).reading
            _replay(client, reading, start, until, issue_hours)
        else:
            stations = (
                read_stations(settings.stations, settings.reading) if settings.stations.exists() else None
            )
            reading = read_files(paths, stations, settings.reading)
            client.send(tables.messages(reading))
            click.echo(f"Sent {sum(map(len, reading.tables.values()))} records")
    if remarks := reading.remarks():
        click.echo("\n".join(remarks), err=True)
    raise SystemExit(bool(reading.refused))


def _replay(
    client: "Client",
    reading: "Reading",
    start: datetime | None,
    until: datetime | None,
    issue_hours: frozenset[int],
) -> None:
    from streamer.progress import progress
    from streamer.replaying import Replay
    from streamer.times import hour_of

    replay = Replay.of(reading, client.settings)
    if not replay.tables:
        raise click.ClickException("the archive holds no records")
    first = hour_of(start) if start else min(int(hours[0]) for _, hours in replay.tables.values())
    steps = replay.steps(range(first, min(hour_of(until or datetime.max), replay.hours.stop)), issue_hours)  # noqa: DTZ901
    for step in progress(steps, "Sending"):
        replay.send(client, *step)
    click.echo(f"Sent the archive, with {sum(is_issue for *_, is_issue in steps)} cycles")
