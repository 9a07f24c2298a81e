"""A table as a file holds it, before its cells are understood, and the limits on its size."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from model_store.errors import HazecastError
from processors.arrays import Mask
from streamer.readers.names import our_names
from streamer.readers.records import Refusal
from streamer.settings.reading import ReadingSettings

MAX_BYTES = 2**30  # after decompression
MAX_CELLS = 200_000_000
MAX_COLUMNS = 2000
MAX_LINE_BYTES = 2**17
HEADER_WITHIN = 100  # lines
_STRAY_SHARE = 0.01
_FORMATTED_NUMBER = re.compile(r"\d\.\d+E\+\d+|\d{1,3}(?:[,\xa0\u202f]\d{3})+")
_WHOLE_NUMBER = re.compile(r"^(\d+)\.0$")


@dataclass
class Sheet:
    """Cells under our column names, indexed by line, with what has been refused of them so far."""

    source: str
    cells: pd.DataFrame
    settings: ReadingSettings
    refused: list[Refusal] = field(default_factory=list)
    points_may_group: bool = False  # whether 1.234 may mean 1234, as it may where semicolons separate

    def __post_init__(self) -> None:
        self.cells = self.cells.set_axis(our_names(self.cells.columns, self.settings.columns), axis=1)
        self.cells = self.cells.loc[:, self.cells.columns != ""]
        if len(twice := self.cells.columns[self.cells.columns.duplicated()]):
            raise self.error(f"two columns are named {twice[0]}; rename or remove one")
        self.kept: Mask = np.ones(len(self.cells), bool)

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def skip_empty_rows(self) -> None:
        rows = np.flatnonzero(self.kept)
        # Columns of numbers are the cheapest to ask, and leave few rows to ask about.
        for column, _ in sorted(self.cells.dtypes.items(), key=lambda item: item[1].kind != "f"):
            rows = rows[is_empty(self.cells[column].iloc[rows])]
            if not len(rows):
                break
        self.kept[rows] = False

    def error(self, cause: str) -> HazecastError:
        """A fault that leaves the whole table in doubt."""
        return unreadable(self.source, cause)

    def report(self, rows: Mask, column: str, cause: str) -> None:
        """Record that a column's cells cannot be read in these rows. A refused row is not reported again."""
        if not rows.any():
            return
        cells = self.cells[column].iloc[np.flatnonzero(rows & self.kept)]
        for line, cell in zip(cells.index.tolist(), cells.tolist(), strict=True):
            text = "" if pd.isna(cell) is True else str(cell).strip()
            why = f"{text[:40]!r} {cause}" if text else "is empty"
            self.refused.append(Refusal(self.source, line, f"{column} {why}"))

    def refuse(self, rows: Mask, column: str, cause: str) -> None:
        self.report(rows, column, cause)
        self.kept &= ~rows

    def doubt(self, rows: Mask, column: str, cause: str) -> None:
        """Refuse a few stray rows. If there are more, it is the whole table that is in doubt."""
        before = len(self.refused)
        self.refuse(rows, column, cause)
        if len(self.refused) - before > _STRAY_SHARE * len(rows):
            raise FileError(self.refused[before])

    def require(self, *columns: str) -> None:
        if lacking := [column for column in columns if column not in self]:
            raise self.error(f"no column is named {' or '.join(lacking)}; {self.naming_advice}")

    @property
    def naming_advice(self) -> str:
        return f"found {', '.join(self.cells.columns[:20])}. Rename columns, or map them in [reading.columns]"

    def text(self, column: str) -> pd.Series:
        """A column as trimmed text, missing where it is empty."""
        cells = self.cells[column]
        text = cells.astype("str").str.strip()
        if cells.dtype.kind == "f":  # whole numbers that a gap turned into floats
            text = text.str.removesuffix(".0")
        empty = text == ""
        return text.mask(empty) if empty.any() else text

    def ids(self, column: str) -> pd.Series:
        """A column of names. Rows without one are refused."""
        ids = self.cells[column].astype("str")
        tidy = {text: _tidy_id(text) for text in ids.unique().dropna().tolist()}  # type: ignore[attr-defined]
        if any(text != name for text, name in tidy.items()):
            ids = ids.map(tidy).astype("str")
        self.refuse(ids.isna().to_numpy(), column, "")
        if mangled := [name for name in tidy.values() if name and _FORMATTED_NUMBER.fullmatch(name)]:
            self.refuse(ids.isin(mangled).to_numpy(), column, "was formatted as a number; save ids as text")
        return ids


def is_empty(cells: pd.Series) -> Mask:
    if cells.dtype.kind in "fiubM":
        return cells.isna().to_numpy()
    return (cells.astype("str").str.strip().fillna("") == "").to_numpy()


def _tidy_id(text: str) -> str | None:
    return _WHOLE_NUMBER.sub(r"\1", unicodedata.normalize("NFC", text).strip()) or None


class FileError(HazecastError):
    """Nothing of a file can be read, or nothing can be read with certainty."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal)
        self.refusal = refusal


def unreadable(source: object, cause: str, line: int | None = None) -> FileError:
    return FileError(Refusal(str(source), line, cause))


def check_size(source: object, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    limits = (
        (size, MAX_BYTES, "bytes"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    )
    for amount, limit, unit in limits:
        if amount > limit:
            raise unreadable(source, f"holds more than {limit:,} {unit}, the limit for one file; split it")
