"""Model files and satellite rasters, sampled at stations. Importing this loads nothing heavy."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from streamer.readers.grids.errors import IncompleteFileError
from streamer.readers.grids.formats import is_gridded

if TYPE_CHECKING:
    from processors.stations import Station
    from streamer.readers.records import Reading

__all__ = ["IncompleteFileError", "is_gridded", "read_grids"]


def read_grids(paths: Sequence[Path], stations: Sequence["Station"], model: str | None = None) -> "Reading":
    """The `nwp` and `aod` tables that the files hold at the stations.

    Give all the files of a run in one call: hours between steps and rain by the hour need their neighbours.
    """
    from streamer.readers.grids.formats import read_file
    from streamer.readers.grids.samples import Samples
    from streamer.readers.grids.tables import to_reading

    samples = Samples(stations, model)
    ordered = sorted(set(map(Path, paths)))
    for path in ordered:
        read_file(path, samples)
    more = f" and {len(ordered) - 1} more" if len(ordered) > 1 else ""
    return to_reading(samples, f"{ordered[0]}{more}" if ordered else "")
