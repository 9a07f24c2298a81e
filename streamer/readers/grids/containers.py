"""Checks on NetCDF and HDF files before their libraries read them: whole, and pointing to no other file."""

import mmap
import struct
from pathlib import Path

from model_store.errors import HazecastError
from streamer.readers.grids.errors import MAX_FIELDS, check_limit, incomplete

_POINTS_OUTSIDE = "refers to other files, which are never followed; save it as one self-contained file"
_HDF4_UNUSED, _HDF4_EXTERNAL = 1, b"\x00\x02"


def check_classic(path: Path) -> None:
    """On disk, the NetCDF library reads zeros past the end of a cut file. In memory it fails."""
    import netCDF4

    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        with netCDF4.Dataset("mapped", memory=mapped) as dataset:
            dataset.set_auto_maskandscale(False)
            dataset.set_auto_chartostring(False)
            for variable in dataset.variables.values():
                if variable.size:
                    variable[(-1,) * variable.ndim]
    except (OSError, RuntimeError) as error:
        raise incomplete("it is shorter than its header says") from error


def check_hdf5(path: Path) -> None:
    import h5py  # type: ignore[import-untyped]

    names: list[bytes] = []
    with h5py.File(path, "r") as file:
        try:
            file.id.links.visit(names.append)
            for name in names:
                if file.id.links.get_info(name).type != h5py.h5l.TYPE_HARD:  # NetCDF writes no other kind
                    raise HazecastError(_POINTS_OUTSIDE)
                if isinstance(item := file[name], h5py.Dataset) and (item.is_virtual or item.external):
                    raise HazecastError(_POINTS_OUTSIDE)
        except KeyError as error:  # h5py's word for an object that it cannot open
            raise incomplete(error) from error


def check_hdf4(path: Path) -> None:
    """Walks the chain of blocks that lists the tag, offset and length of every element."""
    size, block, count = path.stat().st_size, 4, 0
    with path.open("rb") as file:
        try:
            while block:
                file.seek(block)
                entries, block = struct.unpack(">HI", file.read(6))
                count += entries + 1
                check_limit(count, MAX_FIELDS, "elements")
                for tag, _, offset, length in struct.iter_unpack(">HHii", file.read(12 * entries)):
                    if tag == _HDF4_UNUSED or offset == length == -1:
                        continue
                    if offset < 0 or length < 0 or offset + length > size:
                        raise incomplete("it is shorter than its index says")
                    if tag & 0xC000 == 0x4000:  # a special element, which starts with its kind
                        file.seek(offset)
                        if file.read(2) == _HDF4_EXTERNAL:
                            raise HazecastError(_POINTS_OUTSIDE)
        except struct.error as error:
            raise incomplete("its index is cut short") from error
