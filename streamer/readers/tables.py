"""A file's tables, by what the file holds: Parquet, a workbook, JSON, delimited text or METARs."""

import gzip
import json
import re
import zlib
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from streamer.readers.bulletins import holds_metars, metar_table
from streamer.readers.delimited import read_delimited
from streamer.readers.records import Refusal
from streamer.readers.sheet import MAX_BYTES, MAX_LINE_BYTES, Sheet, check_size, unreadable
from streamer.readers.workbooks import read_workbook
from streamer.settings.reading import DEFAULTS, ReadingSettings
from streamer.times import as_utc

FORMAT_KEY, FORMAT_VERSION = b"hazecast.format", b"1"  # in the metadata of Parquet files that we write
_JSON_START = re.compile(r"(?:\s*+(?:#|//|```).*+)*+\s*+(?:\[\s*+)?\{")
_NO_HEADER = (
    "no header was found: a table needs columns such as station, time and visibility_m. "
    "Rename its columns, or map them in [reading.columns]"
)


def read_sheets(path: Path, settings: ReadingSettings) -> list[Sheet]:
    check_size(path, size=path.stat().st_size)
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    check_size(path, size=len(data))  # a pipe has no size beforehand
    if data.startswith(b"\x1f\x8b"):
        data = _unzipped(path, data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise unreadable(path, "is an old or encrypted Excel workbook; save it as xlsx or CSV")
    if data.startswith(b"PAR1"):
        sheets = [_parquet(path, data, settings)]
    elif data.startswith(b"PK\x03\x04"):
        sheets = read_workbook(str(path), data, settings)
    else:
        sheets = _text_sheets(path, _utf8(path, data, settings), settings)
    if not sheets:
        raise unreadable(path, _NO_HEADER)
    return sheets


def _parquet(path: Path, data: bytes, settings: ReadingSettings) -> Sheet:
    try:
        with pq.ParquetFile(pa.BufferReader(data)) as file:
            about = file.metadata
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            check_size(path, about.num_rows, about.num_columns, size)
            version = (file.schema_arrow.metadata or {}).get(FORMAT_KEY)
            if version not in (None, FORMAT_VERSION):
                raise unreadable(path, "was written by a newer hazecast; upgrade to read it")
            cells = file.read().to_pandas(ignore_metadata=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise unreadable(path, f"is not a whole Parquet file ({str(error).strip()})") from None
    cells = cells.drop(columns="__index_level_0__", errors="ignore").set_axis(range(1, len(cells) + 1))
    return Sheet(str(path), cells, DEFAULTS if version else settings)


def _unzipped(path: Path, data: bytes) -> bytes:
    blocks: list[bytes] = []
    try:
        with gzip.GzipFile(fileobj=BytesIO(data)) as file:
            while block := file.read(2**22):
                blocks.append(block)
                check_size(path, size=file.tell())
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise unreadable(path, f"is not a whole gzip file ({error})") from None
    return b"".join(blocks)


def _utf8(path: Path, data: bytes, settings: ReadingSettings) -> bytes:
    """Text as UTF-8 with LF line ends."""
    try:
        if not data.isascii():
            data = (
                data.decode(settings.encoding or json.detect_encoding(data)).removeprefix("\ufeff").encode()
            )
    except UnicodeDecodeError as error:
        cause = f"is not {error.encoding} text; save it as UTF-8, or name its encoding (--encoding cp1252)"
        raise unreadable(path, cause, data.count(b"\n", 0, error.start) + 1) from None
    if b"\0" in data:
        data = data.replace(b"\0", b"")
    if b"\r" in data:  # bulletins end their lines in CR CR LF
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def _text_sheets(path: Path, data: bytes, settings: ReadingSettings) -> list[Sheet]:
    if not data or data.isspace():
        raise unreadable(path, "is empty")
    head = data[:MAX_LINE_BYTES].decode(errors="ignore")
    if _JSON_START.match(head):
        return _json_sheets(str(path), data.decode(), settings)
    _check_lines(path, data)
    if sheet := read_delimited(str(path), data, settings):
        return [sheet]
    if holds_metars(head):
        received = settings.received or datetime.fromtimestamp(path.stat().st_mtime, UTC)
        return [Sheet(str(path), metar_table(data.decode(), as_utc(received).astimezone(UTC)), DEFAULTS)]
    return []


def _check_lines(path: Path, data: bytes) -> None:
    start = 0
    while len(data) - start > MAX_LINE_BYTES:
        end = data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            cause = f"the line is longer than {MAX_LINE_BYTES:,} bytes, the limit"
            raise unreadable(path, cause, data.count(b"\n", 0, start) + 1)
        start = end + 1


def _json_sheets(source: str, text: str, settings: ReadingSettings) -> list[Sheet]:
    """JSON Lines, or one array, whose items are numbered in place of lines. Runs and reports may be mixed."""
    whole = _json(text)
    if isinstance(whole, list | dict):
        items = dict(enumerate(whole if isinstance(whole, list) else [whole], 1))
    else:
        items = {number: _json(line) for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    refused = []
    groups: dict[bool, dict[int, dict[str, Any]]] = {}
    for number, item in items.items():
        if isinstance(item, dict):
            groups.setdefault("run_time" in item, {})[number] = item
        else:
            refused.append(Refusal(source, number, f"is not a JSON object ({str(item)[:80]})"))
    if not groups:
        raise unreadable(source, f"is not JSON Lines or an array of JSON objects ({str(whole)[:80]})")
    sheets = []
    for group in groups.values():
        check_size(source, len(group), len(set().union(*group.values())))
        sheets.append(Sheet(source, pd.DataFrame(list(group.values()), list(group), dtype=object), settings))
    sheets[0].refused += refused
    return sheets


def _json(text: str) -> object:
    try:
        value = json.loads(text)
        if "\\u" in text:
            json.dumps(value, ensure_ascii=False).encode()  # fails on half a surrogate pair, as Arrow would
    except (ValueError, RecursionError) as error:
        return str(error)
    return value
