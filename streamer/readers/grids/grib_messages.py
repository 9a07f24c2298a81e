"""Finds the fields of a GRIB file by the lengths of its messages and sections, without decoding any.

ecCodes would parse every message, wanted or not, pass over a cut-off last one, and drop all but the first
field of a message unless a switch is set for the whole process.
"""

import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

from streamer.readers.grids.errors import MAX_FIELDS, MAX_GRID_POINTS, check_limit, incomplete
from streamer.readers.grids.formats import GRIB_START

Code = tuple[int, int, int]  # discipline, category, number
_LONGEST_GAP = 4096  # padding and bulletin headings between messages
_LONGEST_SECTION = 8 * MAX_GRID_POINTS
_END = b"7777"
_SAME_BITMAP, _NEW_BITMAP = 254, 0
_MAY_FOLLOW = {0: (1,), 1: (2, 3), 2: (3,), 3: (4,), 4: (5,), 5: (6,), 6: (7,), 7: (2, 3, 4)}


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    check_limit(length, _LONGEST_SECTION, "bytes in a field")
    file.seek(offset)
    return file.read(length)


def fields(file: BinaryIO, wanted: Callable[[Code, bytes], bool]) -> Iterator[bytes]:
    """Each field as a message of its own. In GRIB 2, only those that `wanted` takes by code and section 4."""
    for start, length, edition in list(_messages(file)):  # a file cut short fails before any decoding
        if edition == 1:
            yield _read(file, start, length)
        else:
            yield from _split(file, start, length, wanted)


def _messages(file: BinaryIO) -> Iterator[tuple[int, int, int]]:
    size, offset, count = os.fstat(file.fileno()).st_size, 0, 0
    while found := GRIB_START.search(ahead := _read(file, offset, _LONGEST_GAP)):
        if _END in ahead[: found.start()]:
            raise incomplete(f"the message at byte {offset} has lost its start")
        start, edition = offset + found.start(), found[0][-1]
        length = _length_1(file, start) if edition == 1 else int.from_bytes(_read(file, start + 8, 8))
        offset, count = start + length, count + 1
        if length < 20 or offset > size or _read(file, offset - 4, 4) != _END:
            raise incomplete(f"the message at byte {start} has no end")
        check_limit(count, MAX_FIELDS, "messages")
        yield start, length, edition
    # A lone G is no sign of a cut: downloads by byte range commonly take one byte too many.
    if b"GR" in ahead or _END in ahead or len(ahead) == _LONGEST_GAP:
        raise incomplete(f"no whole message follows byte {offset}")


def _length_1(file: BinaryIO, start: int) -> int:
    """ECMWF counts a message too long for three bytes in units of 120, less the data section's length."""
    length = int.from_bytes(_read(file, start + 4, 3))
    if length < 2**23:
        return length
    offset, flags = start + 8, int.from_bytes(_read(file, start + 15, 1))
    for _ in range(1 + (flags >> 6).bit_count()):  # the product section, then any of grid and bitmap
        offset += int.from_bytes(_read(file, offset, 3))
    surplus = int.from_bytes(_read(file, offset, 3))
    return (length - 2**23) * 120 - surplus + 4 if surplus < 120 else length


def _split(file: BinaryIO, start: int, length: int, wanted: Callable[[Code, bytes], bool]) -> Iterator[bytes]:
    indicator = _read(file, start, 8)
    offset, end, last = start + 16, start + length - 4, 0
    sections: dict[int, tuple[int, int]] = {}
    bitmap = None
    while offset < end:
        head = _read(file, offset, 6).ljust(6, b"\0")
        size, number = int.from_bytes(head[:4]), head[4]
        if number not in _MAY_FOLLOW[last] or not 5 <= size <= end - offset:
            break
        sections[number] = (offset, size)
        if number == 6 and head[5] == _NEW_BITMAP:
            bitmap = sections[6]
        elif number == 6 and head[5] == _SAME_BITMAP and bitmap:
            sections[6] = bitmap
        elif number == 7:
            product = _read(file, *sections[4])
            if wanted((indicator[6], product[9], product[10]), product):
                parts = [_read(file, *sections[n]) for n in sorted(sections)]
                yield b"".join([indicator, (sum(map(len, parts)) + 20).to_bytes(8), *parts, _END])
        offset, last = offset + size, number
    if offset != end or last != 7:
        raise incomplete(f"the sections of the message at byte {start} do not add up")
