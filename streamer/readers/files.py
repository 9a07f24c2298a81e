"""Any files that a user names, each given to its reader."""

from collections.abc import Sequence
from pathlib import Path

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.readers.canonical import interpret
from streamer.readers.grids import is_gridded
from streamer.readers.grids.apart import read_grids_apart
from streamer.readers.records import Reading, Refusal, merged
from streamer.readers.sheet import FileError, check_size
from streamer.readers.tables import read_sheets
from streamer.settings.reading import ReadingSettings


def read_files(
    paths: Sequence[Path], stations: Sequence[Station] | None, settings: ReadingSettings
) -> Reading:
    """All that the files hold. One that cannot be read is refused, with the cause, and the rest are read."""
    gridded = [path for path in paths if path.is_file() and is_gridded(path)]
    readings = [_read_file(path, stations, settings) for path in paths if path not in gridded]
    if gridded and not stations:
        cause = "is a grid, which is read at stations; name their list with --stations"
        readings.append(Reading(refused=[Refusal(str(path), None, cause) for path in gridded]))
    elif gridded and stations:
        readings.append(read_grids_apart(gridded, stations))
    return merged(readings)


def _read_file(path: Path, stations: Sequence[Station] | None, settings: ReadingSettings) -> Reading:
    try:
        if path.suffix.lower() == ".json":
            from streamer.feeds.saved import read_saved_reply

            check_size(path, size=path.stat().st_size)
            if (reply := read_saved_reply(path, stations)) is not None:
                return reply
        listed = {station.station for station in stations or ()}
        return merged(interpret(sheet, listed) for sheet in read_sheets(path, settings))
    except FileError as error:
        return Reading(refused=[error.refusal])
    except HazecastError as error:
        return Reading(refused=[Refusal(str(path), None, str(error).removeprefix(f"{path}: "))])
