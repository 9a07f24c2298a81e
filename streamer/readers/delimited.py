"""CSV and its kin: any usual separator, with or without lines above the header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from io import BytesIO
from itertools import compress, islice
from typing import Any, NamedTuple
from zoneinfo import available_timezones

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from processors.variables import to_canonical
from streamer.readers.names import likeness, our_names
from streamer.readers.records import Refusal
from streamer.readers.sheet import HEADER_WITHIN, Sheet, check_size, unreadable
from streamer.settings.reading import ReadingSettings

_SEPARATORS = ",;\t|"
_LINES_IN_A_CELL = 20
_USUAL_GAPS = ["", "NA", "N/A", "#N/A", "M", "null"]
_DECIMAL = re.compile(r"-?\d+([.,])\d\d?")
_IEM_ZONE = re.compile(r"#DEBUG: Time Zone +-> (\S+)")


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    first_rows: Sequence[list[str]] = ()


def read_delimited(source: str, data: bytes, settings: ReadingSettings) -> Sheet | None:
    """The table in UTF-8 text whose lines end in LF, or None if none of its first lines is a header."""
    lines = list(islice(BytesIO(data), 2 * HEADER_WITHIN))
    head = [line.decode().rstrip("\n") for line in lines]
    header = _find_header(head, settings)
    if header is None:
        return None
    start = sum(map(len, lines[: header.line]))
    count = data.count(b"\n", start) + (not data.endswith(b"\n"))
    check_size(source, count, len(header.names))
    body = memoryview(data)[start:]
    table, skipped = _parse_clean(body, header, settings), dict[int, str | None]()
    if table is None or len(table) != count:
        table, skipped = _parse_untidy(str(body, "utf-8"), header)
    cells = table.to_pandas(split_blocks=True).set_axis(header.names, axis=1)
    cells.index = pd.RangeIndex(1, len(cells) + len(skipped) + 1).drop(list(skipped)) + header.line
    refused = [Refusal(source, header.line + row, cause) for row, cause in skipped.items() if cause]
    if zone := _IEM_ZONE.search("\n".join(head[: header.line])):
        if zone[1] not in available_timezones():
            raise unreadable(source, f"its heading names the time zone {zone[1]!r}, which is unknown")
        settings = settings.model_copy(update={"timezone": zone[1]})
    return Sheet(source, cells, settings, refused, points_may_group=header.separator != ",")


def _split(line: str, separator: str) -> list[str] | None:
    """A line's cells, or None if it leaves a quote open."""
    try:
        cells = next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return None
    return None if cells and cells[-1].endswith("\n") else cells


def _find_header(head: list[str], settings: ReadingSettings) -> _Header | None:
    candidates = (
        _Header(number, separator, _split(line, separator) or [])
        for number, line in enumerate(head[:HEADER_WITHIN], 1)
        for separator in _SEPARATORS
        if separator in line
    )
    best = max(candidates, key=lambda header: likeness(header.names, settings.columns), default=None)
    if best is None or likeness(best.names, settings.columns) < 2:
        return None
    # A separator may trail the header and not the rows, or the rows and not the header.
    rows = [row for line in head[best.line :] if (row := _split(line, best.separator))]
    best = best._replace(first_rows=rows)
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(best.names)
    shared = min(width, len(best.names))
    if any(cell.strip() for row in (best.names, *rows) for cell in row[shared:]):
        return best
    return best._replace(names=best.names[:shared] + [""] * (width - shared))


def _parse_clean(body: memoryview, header: _Header, settings: ReadingSettings) -> pa.Table | None:
    """The table with its variables as floats, if every row is whole and every number plain."""
    is_variable = [bool(to_canonical(name)) for name in our_names(header.names, settings.columns)]
    mark = settings.decimal or ("." if header.separator == "," else _first_decimal_mark(header, is_variable))
    if mark is None:
        return None
    types = {
        str(place): pa.float64() if typed else pa.large_string() for place, typed in enumerate(is_variable)
    }
    try:
        return pa.csv.read_csv(
            pa.BufferReader(body),
            pa.csv.ReadOptions(column_names=list(types)),
            pa.csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False),
            pa.csv.ConvertOptions(column_types=types, null_values=_USUAL_GAPS, decimal_point=mark),
        )
    except pa.ArrowInvalid:
        return None


def _first_decimal_mark(header: _Header, is_variable: list[bool]) -> str | None:
    cells = (cell for row in header.first_rows for cell in compress(row, is_variable))
    return next((match[1] for cell in cells if (match := _DECIMAL.fullmatch(cell))), None)


def _parse_untidy(body: str, header: _Header) -> tuple[pa.Table, dict[int, str | None]]:
    """The rows that are whole, all as text, and for each other line its fault, if it has one."""
    skipped: dict[int, str | None] = {}
    unclosed: list[int] = []

    def set_aside(row: Any) -> str:
        blank = not row.text.strip(f'{_SEPARATORS} "\x1a') or row.text.startswith(("#", "```"))
        cause = f"the row has {row.actual_columns} cells, and the header {row.expected_columns}"
        skipped[row.number] = None if blank else cause
        return "skip"

    if '"' in body:
        # Arrow takes a quote only at the very start of a cell.
        body = re.sub(f'(?m)(^|[{header.separator}]) +"', r'\1"', body)
        body, unclosed = _one_row_a_line(body, header)
    names = [str(position) for position in range(len(header.names))]
    table = pa.csv.read_csv(
        pa.BufferReader(f"{body}\n".encode()),
        # Only a single thread numbers the rows.
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        pa.csv.ParseOptions(
            delimiter=header.separator, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table, skipped | dict.fromkeys(unclosed, "a quote is opened and never closed")


def _one_row_a_line(body: str, header: _Header) -> tuple[str, list[int]]:
    """The text with each row on its first line, and the lines left out for a quote that never closes."""
    lines = body.split("\n")
    unclosed = []
    for first, line in enumerate(lines):
        if '"' not in line or _split(line, header.separator) is not None:
            continue
        for end in range(first + 2, min(first + _LINES_IN_A_CELL, len(lines)) + 1):
            joined = " ".join(lines[first:end])
            if '"' in lines[end - 1] and (cells := _split(joined, header.separator)) is not None:
                if len(cells) == len(header.names) and joined.count(header.separator) < 2 * len(cells) - 2:
                    lines[first:end] = [joined] + [""] * (end - first - 1)
                break
        if lines[first] is line:
            lines[first] = "#"  # set aside as a comment
            unclosed.append(first + 1)
    return "\n".join(lines), unclosed
