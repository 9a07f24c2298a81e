"""Excel workbooks. Every worksheet that has a header is a table."""

import re
import zipfile
import zlib
from io import BytesIO
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from streamer.readers.names import likeness
from streamer.readers.sheet import HEADER_WITHIN, Sheet, check_size, unreadable
from streamer.settings.reading import ReadingSettings

_CELL_COLUMN = re.compile(rb""" r=["']([A-Z]+)\d""")
_CELL_ROW = re.compile(rb""" r=["'][A-Z]*(\d{1,12})""")
_BYTES_A_CELL = 40  # what calamine and Python hold for each cell of the bounding box, empty or not


def read_workbook(source: str, data: bytes, settings: ReadingSettings) -> list[Sheet]:
    try:
        _check_size(source, data)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        pages = {name: _rows(book, name) for name in book.sheet_names}
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        RuntimeError,
        ValueError,
    ) as error:
        raise unreadable(source, f"is not a whole xlsx workbook ({error})") from None
    sheets = []
    for name, rows in pages.items():
        scores = [likeness(row, settings.columns) for row in rows[:HEADER_WITHIN]]
        if max(scores, default=0) >= 2:
            line = scores.index(max(scores)) + 1
            body = [[_cell(cell) for cell in row] for row in rows[line:]]
            cells = pd.DataFrame(body, range(line + 1, len(rows) + 1), rows[line - 1], object)
            sheets.append(Sheet(f"{source}[{name}]" if len(pages) > 1 else source, cells, settings))
    return sheets


def _rows(book: CalamineWorkbook, name: str) -> list[list[Any]]:
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _cell(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)  # so that station 47108 is not 47108.0
    return None if cell == "" else cell


def _check_size(source: str, data: bytes) -> None:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        check_size(source, size=sum(member.file_size for member in archive.infolist()))
        cells = 0
        for name in archive.namelist():
            xml = archive.read(name)
            letters = max(set(_CELL_COLUMN.findall(xml)), key=lambda found: (len(found), found), default=b"")
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[:4][::-1]))
            cells += columns * max(map(int, set(_CELL_ROW.findall(xml))), default=0)
            check_size(source, columns=columns, size=cells * _BYTES_A_CELL)
