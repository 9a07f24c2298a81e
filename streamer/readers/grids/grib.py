"""GRIB 1 and 2. Only the fields that are used get decoded, one at a time."""

from functools import partial
from pathlib import Path
from typing import Any

import eccodes
import numpy as np

from streamer.readers.grids.errors import incomplete
from streamer.readers.grids.grib_codes import identify, may_be_used
from streamer.readers.grids.grib_grid import locate
from streamer.readers.grids.grib_messages import fields
from streamer.readers.grids.samples import Samples

_MASKED = 2.0**120  # ecCodes' own 9999 is a fair visibility


def read(path: Path, samples: Samples) -> None:
    try:
        with path.open("rb") as file:
            for message in fields(file, may_be_used):
                handle = eccodes.codes_new_from_message(message)
                try:
                    _sample(handle, samples)
                finally:
                    eccodes.codes_release(handle)
    except eccodes.CodesInternalError as error:
        raise incomplete(error) from error


def _key(handle: int, key: str, kind: type = int) -> Any:
    if not eccodes.codes_is_defined(handle, key):
        return None
    value = eccodes.codes_get(handle, key, kind)
    return None if value == eccodes.CODES_MISSING_LONG else value


def _sample(handle: int, samples: Samples) -> None:
    keys = partial(_key, handle)
    eccodes.codes_set(handle, "stepUnits", "s")
    field = identify(keys)
    if field is None:
        return
    grid = keys("md5GridSection", str)
    if grid not in samples.grids:
        samples.grids[grid] = locate(keys, samples.places)
    stencil, points = samples.grids[grid]
    if eccodes.codes_get_size(handle, "values") != keys("numberOfDataPoints"):
        raise incomplete("a field has more or fewer values than its grid has points")
    eccodes.codes_set(handle, "missingValue", _MASKED)
    corners = eccodes.codes_get_values(handle)[points]
    samples.add(field, stencil, np.where(corners == _MASKED, np.nan, corners))
