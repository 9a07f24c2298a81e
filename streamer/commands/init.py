"""`hazecast init`: a new project, from the ids of its stations."""

import json
from importlib.resources import files
from pathlib import Path
from string import Template

import click

from model_store.errors import HazecastError
from streamer.commands._options import settings

_NEXT = """
Next:
  hazecast fetch           download history into ./archive
  hazecast train archive   fit the models
  hazecast run             forecast live"""
_NO_KEY = """
For PM2.5 forecasts, first set HAZECAST_FEEDS__OPENAQ__API_KEY and turn on [feeds.openaq] in hazecast.toml."""


@click.command()
@click.argument("ids", metavar="STATION...", nargs=-1, required=True)
@click.option("--force", is_flag=True, help="Replace hazecast.toml and stations.csv if they exist.")
def command(ids: tuple[str, ...], force: bool) -> None:
    """Start a project in this folder, for airports named by ICAO id.

    Looks them up at AviationWeather, and writes hazecast.toml and stations.csv.

    \b
    Example: hazecast init KSFO KOAK
    """
    from streamer.feeds.aviationweather import AviationWeather, is_icao
    from streamer.feeds.client import Patience
    from streamer.readers.archive import write_stations
    from streamer.settings import FILE_NAME

    settings_file, station_list = Path(FILE_NAME), Path("stations.csv")
    if not force and (existing := [path.name for path in (settings_file, station_list) if path.exists()]):
        raise HazecastError(f"this folder already has {' and '.join(existing)}; use another, or pass --force")
    wanted = list(dict.fromkeys(" ".join(ids).upper().replace(",", " ").split()))
    if faulty := [station for station in wanted or [""] if not is_icao(station)]:
        raise HazecastError(f"{faulty[0]!r} is not an ICAO id, which has four characters, as in KSFO or EGLL")

    feeds = settings().feeds
    found = AviationWeather(feeds.aviationweather, Patience()).locate(wanted)
    if unknown := [station for station in wanted if station not in found]:
        raise HazecastError(f"AviationWeather knows no station {', '.join(unknown)}; nothing was written")

    template = Template(files("streamer.feeds").joinpath("hazecast.toml.template").read_text("utf-8"))
    has_key = feeds.openaq.api_key is not None
    text = template.substitute(
        first=wanted[0], openaq=json.dumps(has_key), models=json.dumps(feeds.open_meteo.models)
    )
    write_stations(station_list, [found[station] for station in wanted])
    settings_file.write_text(text, "utf-8")
    click.echo(f"Wrote {settings_file} and {station_list}:")
    for station in wanted:
        click.echo(f"  {station}  {found[station].name or ''}")
    click.echo(_NEXT if has_key else f"{_NO_KEY}\n{_NEXT}")
