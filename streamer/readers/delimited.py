"""CSV and its kin: any usual separator, with or without lines above the header."""

import csv
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from streamer.readers.names import likeness
from streamer.readers.records import Refusal
from streamer.readers.sheet import HEADER_WITHIN, MAX_LINE_BYTES, Sheet, check_size
from streamer.settings.reading import ReadingSettings

_SEPARATORS = ",;\t|"
_LINES_IN_A_CELL = 20
_IEM_ZONE = re.compile(r"#DEBUG: Time Zone +-> (\S+)")


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_delimited(source: str, text: str, settings: ReadingSettings) -> Sheet | None:
    """The table in a text whose lines end in LF, or None if none of its first lines is a header."""
    head = text[: 8 * MAX_LINE_BYTES].split("\n", 2 * HEADER_WITHIN)[: 2 * HEADER_WITHIN]
    header = _find_header(head, settings)
    if header is None:
        return None
    above = "\n".join(head[: header.line])
    body = text[len(above) + 1 :].rstrip("\n") + "\n"
    count = body.count("\n")
    check_size(source, count, len(header.names))
    table, irregular = _parse(body, header)
    refused = []
    if len(table) + len(irregular) != count:
        body, unclosed = _one_row_a_line(body, header)
        refused = [
            Refusal(source, header.line + row, "a quote is opened and never closed") for row in unclosed
        ]
        table, irregular = _parse(body, header)
    for row in irregular:
        if row.text.strip(f'{_SEPARATORS} "\x1a') and not row.text.startswith(("#", "```")):
            cause = f"the row has {row.actual_columns} cells, and the header {row.expected_columns}"
            refused.append(Refusal(source, header.line + row.number, cause))
    cells = table.to_pandas().set_axis(header.names, axis=1)
    skipped = [row.number - 1 for row in irregular]
    cells.index = np.delete(np.arange(len(cells) + len(skipped)), skipped) + header.line + 1
    if zone := _IEM_ZONE.search(above):
        settings = ReadingSettings(**settings.model_dump() | {"timezone": zone[1]})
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
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else len(best.names)
    shared = min(width, len(best.names))
    if any(cell.strip() for row in (best.names, *rows) for cell in row[shared:]):
        return best
    return best._replace(names=best.names[:shared] + [""] * (width - shared))


def _parse(body: str, header: _Header) -> tuple[pa.Table, list[Any]]:
    """The rows that have as many cells as the header, all as text, and the others."""
    irregular = []

    def set_aside(row: Any) -> str:
        irregular.append(row)
        return "skip"

    if f'{header.separator} "' in body:  # Arrow takes a quote only at the very start of a cell
        body = body.replace(f'{header.separator} "', f'{header.separator}"')
    data = body.encode()
    names = [str(position) for position in range(len(header.names))]
    table = pa.csv.read_csv(
        pa.BufferReader(data),
        # Only one thread can number the rows, and only one block holds whatever a stray quote swallows.
        pa.csv.ReadOptions(
            column_names=names, use_threads=False, block_size=len(data) + 1 if b'"' in data else 2**20
        ),
        pa.csv.ParseOptions(
            delimiter=header.separator, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
        ),
    )
    return table, irregular


def _one_row_a_line(body: str, header: _Header) -> tuple[str, list[int]]:
    """The text with each row on its first line, and the lines blanked for a quote that never closes."""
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
            lines[first] = ""
            unclosed.append(first + 1)
    return "\n".join(lines), unclosed
