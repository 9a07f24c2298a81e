"""Tells formats by their first bytes, and hands each file to its reader."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from model_store.errors import HazecastError
from streamer.readers.grids.errors import MAX_FILE_BYTES, check_limit, incomplete

if TYPE_CHECKING:
    from streamer.readers.grids.samples import Samples

GRIB_START = re.compile(rb"GRIB...[\x01\x02]", re.DOTALL)
_HEAD_BYTES = 256  # a WMO bulletin heading may stand before the first GRIB message


def _reader_name(head: bytes) -> str | None:
    if head.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF\r\n\x1a\n")):
        return "netcdf"
    if head.startswith(b"\x0e\x03\x13\x01"):
        return "maiac"
    return "grib" if GRIB_START.search(head) else None


def _head(path: Path) -> bytes:
    if not path.is_file():  # reading a pipe would block, or use up its first bytes
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def is_gridded(path: Path) -> bool:
    """Whether the file starts as GRIB, NetCDF or HDF4 does."""
    try:
        return _reader_name(_head(Path(path))) is not None
    except OSError:
        return False


def read_file(path: Path, samples: "Samples") -> None:
    samples.source = str(path)
    offered = samples.offered
    try:
        _read(path, samples)
    except HazecastError as error:
        raise type(error)(f"{path}: {error}") from error
    if samples.offered == offered:
        samples.refuse("holds no variable that hazecast uses")


def _read(path: Path, samples: "Samples") -> None:
    try:
        head = _head(path)
        name = _reader_name(head)
        if name is None and (len(head) < 8 or not any(head)):
            raise incomplete("it is empty" if path.is_file() else "there is no such file")
        if name is None:
            raise HazecastError("not a GRIB, NetCDF or HDF4 file; unpack it if it is compressed")
        check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
        # An absolute path, because the NetCDF library takes a name such as `http:/host` for an address.
        import_module(f"{__package__}.{name}").read(path.absolute(), samples)
    except ImportError as error:
        raise HazecastError(
            f'reading it needs the extra `grids` ({error}); in a clone, run: pip install ".[grids]"'
        ) from error
    except PermissionError as error:
        raise HazecastError("may not be read; check its permissions") from error
    except (OSError, RuntimeError) as error:
        raise incomplete(error) from error
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise HazecastError(f"not laid out as its format requires ({error})") from error
