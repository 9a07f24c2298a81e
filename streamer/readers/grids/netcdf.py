"""Opens a NetCDF file and hands it to the reader for WRF or for CF."""

from pathlib import Path

import netCDF4

from streamer.readers.grids import cf, wrf
from streamer.readers.grids.containers import check_classic, check_hdf5
from streamer.readers.grids.samples import Samples


def read(path: Path, samples: Samples) -> None:
    with path.open("rb") as file:
        (check_classic if file.read(3) == b"CDF" else check_hdf5)(path)
    with netCDF4.Dataset(path) as dataset:
        if {"Times", "XLAT", "XLONG"} <= dataset.variables.keys():
            wrf.read(dataset, samples)
        else:
            cf.read(dataset, path.name, samples)
