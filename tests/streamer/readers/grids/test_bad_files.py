import os
import subprocess
import sys
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest

from model_store.errors import HazecastError
from streamer.readers.files import read_files
from streamer.readers.grids import IncompleteFileError, is_gridded, read_grids
from streamer.settings.reading import DEFAULTS
from tests.gridfiles import FIELDS
from tests.streamer.readers.grids import made
from tests.streamer.readers.grids.made import (
    CLEAR,
    HERE,
    SMALL,
    cf_axes,
    cf_field,
    message,
    write,
    write_netcdf,
)

VISIBILITY, RAMP = FIELDS["visibility_m"], np.add(*SMALL.points())
CF = cf_axes(range(20)) | {"vis": cf_field(np.arange(20), units="km")}
WRITERS = {
    "grib2": lambda path: write(path, message(VISIBILITY, RAMP)),
    "grib1": lambda path: write(
        path, message({"centre": 98, "shortName": "2t"}, 230 + RAMP, sample="regular_ll_sfc_grib1")
    ),
    "classic": lambda path: write_netcdf(path, CF, form="NETCDF3_CLASSIC"),
    "netcdf4": lambda path: write_netcdf(path, CF),
    "wrf": made.write_wrf,
    "hdf4": lambda path: made.write_granule(path, np.full((2, 4, 4), 100), CLEAR, (18, 3)),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_cut_anywhere_is_incomplete(path, kind):
    whole = WRITERS[kind](path).read_bytes()
    assert is_gridded(path)
    assert read_grids([path], [HERE]).tables
    for length in (0, 3, 9, *np.linspace(20, len(whole) - 3, 12, dtype=int)):
        with pytest.raises(IncompleteFileError, match=f"{path}: incomplete"):
            read_grids([write(path, whole[:length])], [HERE])


@pytest.mark.parametrize("tail", [b"GR", b"GRIB\0\0\0\x02\0\0", bytes(5000)])
def test_a_grib_file_whose_next_message_is_unwritten(path, tail):
    with pytest.raises(IncompleteFileError):
        read_grids([write(path, message(VISIBILITY, 1), tail)], [HERE])


def test_a_wrf_time_that_is_not_written_yet(path):
    with netCDF4.Dataset(made.write_wrf(path), "a") as file:
        file["T2"][2] = 280
    with pytest.raises(IncompleteFileError, match="not written yet"):
        read_grids([path], [HERE])


def test_other_files_are_not_gridded(path):
    assert not is_gridded(path)
    with pytest.raises(IncompleteFileError, match="no such file"):
        read_grids([path], [HERE])
    assert not is_gridded(write(path, b"GRIB,time,visibility_m\n"))
    with pytest.raises(HazecastError, match="not a GRIB, NetCDF or HDF4 file"):
        read_grids([path], [HERE])
    os.mkfifo(pipe := path.with_name("pipe"))
    assert not is_gridded(pipe)


@pytest.mark.parametrize("way", ["link", "storage", "virtual", "hdf4"])
def test_a_file_cannot_point_to_another(path, way):
    other = write_netcdf(path.with_name("other"), CF)
    if way == "hdf4":
        made.write_granule(path, np.ones((2, 4, 4)), CLEAR, external=path.with_name("values"))
    else:
        with h5py.File(write_netcdf(path, cf_axes()), "a") as file:
            if way == "link":
                file["vis"] = h5py.ExternalLink(other, "vis")
            elif way == "storage":
                file.create_dataset("vis", (20, 5, 6), "u1", external=[(other, 0, 600)])
            else:
                layout = h5py.VirtualLayout((20, 5, 6), "f8")
                layout[:] = h5py.VirtualSource(other, "vis", (20, 5, 6))
                file.create_virtual_dataset("vis", layout)
    with pytest.raises(HazecastError, match="refers to other files"):
        read_grids([path], [HERE])


def test_limits(path):
    def refused(what):
        with pytest.raises(HazecastError, match=f"{what} is past the limit") as caught:
            read_grids([path], [HERE])
        return not isinstance(caught.value, IncompleteFileError)

    write(path, message(VISIBILITY, 1, 2401))
    assert refused("hours of lead")
    write(path, message(VISIBILITY, 1).replace((6).to_bytes(4) + (5).to_bytes(4), (60_000).to_bytes(4) * 2))
    assert refused("grid points")
    os.truncate(path, 65 * 2**30)
    assert refused("bytes")
    for sizes, what in (((1, 10**5, 10**5), "grid points"), ((10**9, 2, 2), "fields")):
        with netCDF4.Dataset(path, "w") as file:
            for name, size in zip(("time", "lat", "lon"), sizes, strict=True):
                file.createDimension(name, size)
                file.createVariable(name, "f4", [name], chunksizes=[1])[: 2 if size > 1 else 1] = [0, 1][
                    :size
                ]
            file["time"].units = "hours since 2026-01-01"
            file.createVariable("vis", "f4", ["time", "lat", "lon"], chunksizes=[1, 1, 1])
        assert refused(what)


def test_a_missing_library_names_the_extra(path, monkeypatch):
    WRITERS["grib2"](path)
    monkeypatch.setitem(sys.modules, "eccodes", None)
    monkeypatch.delitem(sys.modules, "streamer.readers.grids.grib", raising=False)
    with pytest.raises(HazecastError, match=r'pip install ".\[grids\]"'):
        read_grids([path], [HERE])


def python(code):
    root = Path(__file__).parents[4]
    done = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_telling_the_format_loads_nothing_heavy():
    assert (
        python("import sys, streamer.readers.grids; print({'numpy', 'pandas'} & {*sys.modules})") == "set()"
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_libraries_share_a_process_and_exit_cleanly(tmp_path, order):
    paths = [str(writer(tmp_path / kind)) for kind, writer in WRITERS.items()]
    names = ["eccodes", "pyproj", "h5py", "netCDF4", "pyhdf.SD", "pyarrow", "pandas", "lightgbm"][::order]
    code = f"""import {", ".join(names)}
from processors.stations import Station
from streamer.readers.grids import read_grids
print(*read_grids({paths}, [Station("A", 51.25, 0.5)]).tables, pyproj.CRS(4326).name)"""
    assert python(code) == "nwp aod WGS 84"


def test_damaged_files_are_read_or_refused(tmp_path, monkeypatch):
    """In a process of its own, since the formats' C libraries trust much of what they read."""
    monkeypatch.chdir(tmp_path)  # HDF4 stores the file's name, which would move the seeded damage
    wholes = [str(writer(Path(kind)).absolute()) for kind, writer in WRITERS.items()]
    monkeypatch.undo()
    code = f"from tests.streamer.readers.grids.fuzz import refusals; print(min(map(refusals, {wholes})))"
    assert int(python(code)) > 0


def test_a_file_that_crashes_its_decoder_is_refused_by_name(tmp_path, monkeypatch):
    """Which damage crashes ecCodes depends on its build, so one that always crashes stands in for it."""
    paths = [WRITERS[kind](tmp_path / kind) for kind in ("classic", "grib2", "netcdf4")]
    whole = read_files(paths, [HERE], DEFAULTS)
    pd.testing.assert_frame_equal(whole.tables["nwp"], read_grids(paths, [HERE]).tables["nwp"])
    (tmp_path / "eccodes.py").write_text("import os; os.abort()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    reading = read_files(paths, [HERE], DEFAULTS)
    assert not reading.tables
    assert f"{paths[1]}: is damaged" in str(*reading.refused)
