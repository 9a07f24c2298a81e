"""`hazecast fetch`: history from the services, into an archive."""

import shlex
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from model_store.errors import HazecastError
from streamer.commands._options import settings

if TYPE_CHECKING:
    from processors.stations import Station


@click.command()
@click.argument("archive", default="archive", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--days", default=365, type=click.IntRange(1, 20_000), help="How far back to go, counting today."
)
@click.option("--again", is_flag=True, help="Ask once more for days that were not served before.")
def command(archive: Path, days: int, again: bool) -> None:
    """Download history for the stations into ARCHIVE, by default ./archive.

    Uses the feeds that the settings turn on. Stop it at any time: it resumes, and later extends the archive.
    """
    from streamer.feeds.client import Patience
    from streamer.feeds.history import Download
    from streamer.feeds.ledger import Ledger
    from streamer.feeds.sources import history_sources
    from streamer.progress import console
    from streamer.readers.stations import read_stations

    project, now = settings(), datetime.now(UTC)
    patience = Patience(
        attempts=5,
        longest_wait_s=3700,  # an hourly quota is worth waiting for; a daily one is not
        timeout_s=180,
        announce=lambda text: console.print(text, markup=False, highlight=False, soft_wrap=True),
    )
    sources = history_sources(project.feeds, patience, now)
    if not sources:
        raise HazecastError(
            "no source of history is turned on in [feeds]; start with `hazecast init KSFO KOAK`"
        )
    stations = read_stations(project.stations, project.reading)
    _list_stations(archive / "stations.csv", stations)

    span = [now.date() - timedelta(days=back) for back in reversed(range(days))]
    download = Download(archive, Ledger(archive), span, now, again)
    errors: list[str] = []
    for source in sources:
        outcome = download.run(source, stations)
        click.echo("\n".join(download.report(source, stations, outcome)))
        errors += dict.fromkeys(outcome.errors)
    if errors:
        raise HazecastError(
            "\n".join([*errors, "What was fetched is kept. Run `hazecast fetch` again to resume."])
        )
    if not any(archive.glob("*/*.parquet")):
        raise HazecastError("the services had nothing for these stations and days")
    click.echo(f"\nNext: hazecast train {shlex.quote(str(archive))}")


def _list_stations(path: Path, stations: Sequence["Station"]) -> None:
    """Bring the archive's list up to date. Stations that only it has stay, since their records do."""
    from streamer.readers.archive import write_stations
    from streamer.readers.stations import read_stations

    listed = {station.station: station for station in read_stations(path)} if path.exists() else {}
    updated = listed | {station.station: station for station in stations}
    if updated != listed:
        write_stations(path, list(updated.values()))
