"""A table as a file holds it, before its cells are understood, and the limits on its size."""

from collections.abc import Callable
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
        for column in self.cells.columns:
            cells = self.cells[column] if len(rows) == len(self.kept) else self.cells[column].iloc[rows]
            if len(rows) and cells.dtype.kind != "M":
                cells = cells.astype("str").str.strip().replace("", None)
            rows = rows[cells.isna().to_numpy()]
        self.kept[rows] = False

    def error(self, cause: str, row: int | None = None) -> HazecastError:
        """A fault that leaves the whole table in doubt."""
        return FileError(Refusal(self.source, None if row is None else int(self.cells.index[row]), cause))

    def report(self, rows: Mask, column: str, cause: str | Callable[[int], str]) -> None:
        """Record that a column's cells cannot be read in these rows. A refused row is not reported again."""
        positions = np.flatnonzero(rows & self.kept)
        cells = self.cells[column].iloc[positions]
        for row, line, cell in zip(positions.tolist(), cells.index.tolist(), cells.tolist(), strict=True):
            text = "" if pd.isna(cell) is True else str(cell).strip()
            why = f"{text[:40]!r} {cause if isinstance(cause, str) else cause(row)}" if text else "is empty"
            self.refused.append(Refusal(self.source, line, f"{column} {why}"))

    def refuse(self, rows: Mask, column: str, cause: str | Callable[[int], str]) -> None:
        self.report(rows, column, cause)
        self.kept &= ~rows

    def require(self, *columns: str) -> None:
        if lacking := [column for column in columns if column not in self]:
            raise self.error(f"no column is named {' or '.join(lacking)}; {self.naming_advice}")

    @property
    def naming_advice(self) -> str:
        return f"found {', '.join(self.cells.columns[:20])}. Rename columns, or map them in [reading.columns]"

    def text(self, column: str) -> pd.Series:
        """A column as trimmed text, missing where it is empty."""
        cells = self.cells[column]
        if cells.dtype.kind == "f":  # whole numbers that a gap turned into floats
            cells = cells.astype("str").str.removesuffix(".0")
        text = cells.astype("str").str.strip()
        return text.mask(text == "")

    def ids(self, column: str) -> pd.Series:
        """A column of names. Rows without one are refused."""
        ids = self.text(column)
        if not ids.dropna().str.isascii().all():
            ids = ids.str.normalize("NFC")
        self.refuse(ids.isna().to_numpy(), column, "")
        return ids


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
