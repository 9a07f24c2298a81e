"""A file's tables, by what the file holds: Parquet, a workbook, JSON, delimited text or METARs."""

import gzip
import json
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from streamer.readers.bulletins import holds_metars, metar_table
from streamer.readers.delimited import read_delimited
from streamer.readers.records import Refusal
from streamer.readers.sheet import MAX_LINE_BYTES, Sheet, check_size, unreadable
from streamer.readers.workbooks import read_workbook
from streamer.settings.reading import DEFAULTS, ReadingSettings

FORMAT_KEY, FORMAT_VERSION = b"hazecast.format", b"1"  # in the metadata of Parquet files that we write
_NO_HEADER = (
    "no header was found: a table needs columns such as station, time and visibility_m. "
    "Rename its columns, or map them in [reading.columns]"
)


def read_sheets(path: Path, settings: ReadingSettings) -> list[Sheet]:
    check_size(path, size=path.stat().st_size)
    with path.open("rb") as file:
        start = file.peek(4)[:4]
        if start == b"PAR1":
            return [_parquet(path, settings)]
        if start == b"\xd0\xcf\x11\xe0":
            raise unreadable(path, "is an old or encrypted Excel workbook; save it as xlsx or CSV")
        if start == b"PK\x03\x04":
            sheets = read_workbook(path, settings)
        else:
            text = _text(path, gzip.GzipFile(fileobj=file) if start[:2] == b"\x1f\x8b" else file, settings)
            sheets = _text_sheets(path, text, settings)
    if not sheets:
        raise unreadable(path, _NO_HEADER)
    return sheets


def _parquet(path: Path, settings: ReadingSettings) -> Sheet:
    try:
        with pq.ParquetFile(path) as file:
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


def _text(path: Path, file: Any, settings: ReadingSettings) -> str:
    data = bytearray()
    try:
        while block := file.read(2**24):
            data += block
            check_size(path, size=len(data))
        text = data.decode(settings.encoding or json.detect_encoding(data))  # type: ignore[arg-type]
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise unreadable(path, f"is not a whole gzip file ({error})") from None
    except UnicodeDecodeError as error:
        cause = f"is not {error.encoding} text; save it as UTF-8, or name its encoding (--encoding cp1252)"
        raise unreadable(path, cause, data.count(b"\n", 0, error.start) + 1) from None
    if "\r" in text:  # bulletins end their lines in CR CR LF
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\0", "")


def _text_sheets(path: Path, text: str, settings: ReadingSettings) -> list[Sheet]:
    start = text[:1000].lstrip()
    if not text or text.isspace():
        raise unreadable(path, "is empty")
    if start.startswith("{") or start.replace("[", " ", 1).lstrip().startswith("{"):
        return _json_sheets(str(path), text, settings)
    _check_lines(path, text)
    if sheet := read_delimited(str(path), text, settings):
        return [sheet]
    if holds_metars(text[:MAX_LINE_BYTES]):
        received = settings.received or datetime.fromtimestamp(path.stat().st_mtime, UTC)
        received = received if received.tzinfo else received.replace(tzinfo=UTC)
        return [Sheet(str(path), metar_table(text, received), DEFAULTS)]
    return []


def _check_lines(path: Path, text: str) -> None:
    start = 0
    while len(text) - start > MAX_LINE_BYTES:
        end = text.rfind("\n", start, start + MAX_LINE_BYTES + 1)
        if end < 0:
            cause = f"the line is longer than {MAX_LINE_BYTES:,} characters, the limit"
            raise unreadable(path, cause, text.count("\n", 0, start) + 1)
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
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return error
