"""`hazecast read`: what files hold, as the daemon would take it."""

import sys
from itertools import islice
from pathlib import Path
from typing import Any

import click

from streamer.commands._options import FILE, settings


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option("--stations", type=FILE, help="The station list, for grids.  [default: that of the settings]")
@click.option("--timezone", metavar="ZONE", help="The zone of times without an offset.  [default: UTC]")
@click.option("--day-first/--month-first", default=None, help="How to read dates such as 03/04/2024.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, for numbers such as 1,234.")
@click.option("--encoding", metavar="NAME", help="The encoding of text that is not Unicode, such as cp1252.")
@click.option(
    "--received",
    type=click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M"]),
    metavar="DATE",
    help="When bare METARs were received, for their month and year.  [default: the file's date]",
)
def command(files: tuple[Path, ...], stations: Path | None, **options: Any) -> None:
    """Print what files hold, as canonical JSON Lines.

    Reads tables, METARs, GRIB, NetCDF, satellite granules and saved replies of the feeds. What is refused
    goes to standard error with its line and cause, and the exit status is then 1.
    """
    import msgspec
    from pydantic import ValidationError

    from streamer.readers.files import read_files
    from streamer.readers.records import rows
    from streamer.readers.stations import read_stations
    from streamer.settings.reading import ReadingSettings

    project = settings()
    given = {name: value for name, value in options.items() if value is not None}
    try:
        how = ReadingSettings(**project.reading.model_dump() | given)
    except ValidationError as error:
        raise click.UsageError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    listed = stations or project.stations
    reading = read_files(files, read_stations(listed, how) if listed.exists() else None, how)

    encode, out = msgspec.json.Encoder().encode_lines, click.get_binary_stream("stdout")
    for kind, table in reading.tables.items():
        records = rows(kind, table)
        while batch := list(islice(records, 1000)):
            out.write(encode(batch))
    out.flush()
    if remarks := reading.remarks():
        click.echo("\n".join(remarks), err=True)
    sys.exit(1 if reading.refused else 0)
